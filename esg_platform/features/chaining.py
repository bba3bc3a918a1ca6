"""Joins overlapping sources of one series on their returns, since their levels may differ."""

import numpy as np
import polars as pl

from esg_platform.features.ordering import day_numbers, ranks

SERIES = ["symbol", "frequency"]
BAR = [*SERIES, "date"]
# Between two close-only sources that share no date, a larger move may be a change of basis.
LARGEST_BLIND_MOVE = 0.1
LARGEST_DIVIDEND = 0.05
ROUNDING = 1e-5


def chain(bars: pl.DataFrame) -> pl.DataFrame:
    """One bar per date: the valid one of lowest `precedence`, which identifies a source.
    Within a source, the highest `import_id` holds.

    Adds `series` (a number), `level` (the log adjusted close, NULL unless positive), `offset`
    (added to the level, it makes the sources continuous) and `is_unlinked` (it could not).
    """
    price = pl.coalesce("adjusted_close", "close")
    bars = bars.with_columns(level=pl.when(price > 0, pl.col("close") > 0).then(price.log()))
    series = 2 * ranks(bars["symbol"]) + (bars["frequency"] != "daily").to_numpy()
    ties = (-bars["import_id"], bars["precedence"], bars["level"].is_null())
    order = pl.Series(np.lexsort([*map(np.asarray, ties), day_numbers(series, bars["date"])]))
    winners = (
        (bars if order.is_sorted() else bars[order])
        .with_columns(series=pl.col("symbol").rle_id() + pl.col("frequency").rle_id())
        .filter(pl.col("series").diff().ne_missing(0) | (pl.col("date") != pl.col("date").shift()))
        .with_row_index("row")
    )
    seams = _seams(winners, bars)
    nothing = pl.zeros(winners.height, eager=True)
    return (
        winners.drop("row")
        .with_columns(
            offset=nothing.clone().scatter(seams["row"], seams["gap"].fill_null(0)),
            is_unlinked=nothing.cast(pl.Boolean).scatter(seams["row"], seams["gap"].is_null()),
        )
        .with_columns(pl.col("offset").cum_sum().over("series"))
    )


def _seams(winners: pl.DataFrame, bars: pl.DataFrame) -> pl.DataFrame:
    """Each row at which the source changes, with the gap between the two sources' levels."""
    compared = ["series", "date", "precedence", "level", "close", "adjusted_close"]
    seams = (
        winners.lazy()
        .select("row", *SERIES, *compared)
        .drop_nulls("level")
        .with_columns(pl.col(compared).shift().name.prefix("last_"))
        .filter(pl.col("series") == pl.col("last_series"))
        .filter(pl.col("precedence") != pl.col("last_precedence"))
        .collect()
    )
    levels = bars.filter(
        pl.col("date").is_in(pl.concat([seams["date"], seams["last_date"]]).implode())
    )
    levels = levels.sort("import_id").unique([*BAR, "precedence"], keep="last")
    for name, date, source in [
        ("new_source_before", "last_date", "precedence"),
        ("old_source_now", "date", "last_precedence"),
    ]:
        other = levels.select(*SERIES, **{date: "date", source: "precedence", name: "level"})
        seams = seams.join(other, on=[*SERIES, date, source], how="left")

    level_move = pl.col("level") - pl.col("last_level")
    close_move = (pl.col("close") / pl.col("last_close")).log()
    has_true_closes = pl.all_horizontal(
        pl.col("adjusted_close", "last_adjusted_close").is_not_null()
    )
    gap_without_overlap = (
        pl.when(has_true_closes & (level_move - close_move).is_between(-ROUNDING, LARGEST_DIVIDEND))
        .then(0.0)
        .when(has_true_closes | (close_move.abs() < LARGEST_BLIND_MOVE))
        .then(close_move - level_move)
    )
    return seams.select(
        "row",
        gap=pl.coalesce(
            pl.col("last_level") - pl.col("new_source_before"),
            pl.col("old_source_now") - pl.col("level"),
            gap_without_overlap,
        ),
    )
