"""Yearly scores that a vendor repeats every month, as one row at the fiscal year's end."""

import polars as pl

from esg_platform.providers import Provider
from esg_platform.sources.files.table import Table

QUARTER = 3
_SERIES = ("symbol", "pillar")


def collapse_repeats(table: Table, provider: Provider) -> None:
    """Each run lasts twelve months from the month in which the firm's scores change.

    So equal scores in two years stay two rows. The rows must be sorted by series and date.
    """
    is_own = (pl.col("provider") == provider.name) & pl.col("release_date").is_null()
    day, month = pl.col("date"), pl.col("month")
    rows = (
        table.rows.filter(is_own)
        .with_columns(month=day.dt.year() * 12 + day.dt.month().cast(pl.Int32) - 1)
        .unique([*_SERIES, "month"], keep="last", maintain_order=True)
        .with_columns(gap=month.diff().over(_SERIES))
    )
    usual_gap = rows.select(pl.col("gap").quantile(0.5, "lower")).item()
    is_repeated = usual_gap is not None and usual_gap <= QUARTER
    # Datastream's yearly dates are days of the request, not ends of fiscal years.
    if not is_repeated and not (rows["is_coded"] & (rows["date"].dt.month() != 12)).any():
        return
    # Datastream, the source of LSEG's monthly rows, shows each year one month late.
    delay = int(provider.name == "lseg")
    start = _start_month(usual_gap) if is_repeated else pl.lit(None, pl.Int32)
    rows = rows.sort("symbol", "month").with_columns(
        is_change=(pl.col("value").diff().over(_SERIES) != 0) & (pl.col("gap") <= (usual_gap or 0))
    )
    rows = rows.with_columns(start=start)
    if unsure := rows.filter(pl.col("start").is_null())["symbol"].n_unique():
        table.notes.append(f"{unsure:,} firms show no fiscal year; theirs ends in December.")
    start = pl.col("start").fill_null(delay)
    last_shown = month + (start - month - 1) % 12
    # Month-end rows that change in January are calendar years, with no delay.
    is_calendar_year = (start % 12 == 0) & (day.dt.day() > 25)
    end = last_shown - pl.when(is_calendar_year).then(0).otherwise(delay)
    years = rows.with_columns(date=pl.date(end // 12, end % 12 + 1, 1).dt.month_end()).unique(
        [*_SERIES, "date"], keep="last", maintain_order=True
    )
    table.notes.append(
        f"{provider.name} repeats yearly scores: {rows.height:,} values are {years.height:,} "
        "scores, each dated at the end of the firm's fiscal year."
    )
    table.rows = pl.concat([table.rows.filter(~is_own), years.select(table.rows.columns)])


def _start_month(usual_gap: int) -> pl.Expr:
    """A month in which the firm's runs start: its latest change, since fiscal years can move."""
    month = pl.col("month")
    changes = pl.when(pl.col("is_change").any().over("symbol", "month")).then(month)
    first, last = month.min().over("symbol"), month.max().over("symbol")
    return pl.coalesce(
        changes.forward_fill().backward_fill().over("symbol"),
        pl.when(first > month.min()).then(first),
        pl.when(last < month.max()).then(last + usual_gap),
    )
