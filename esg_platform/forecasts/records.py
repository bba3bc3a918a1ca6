"""What a forecasting step leaves behind: forecasts, fits, failures and ledger entries."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from esg_platform.evaluation.blocks import Panel
from esg_platform.evaluation.league import Scores
from esg_platform.evaluation.walk_forward import Forecasts
from esg_platform.warehouse.steps import Run
from esg_platform.warehouse.store import Part
from esg_platform.warehouse.table import Table

ENSEMBLE = "ensemble"


@dataclass(frozen=True)
class Output:
    """One part of a forecast table, with a row of `values` for each of the panel's."""

    part: Part
    values: pl.DataFrame
    made_from: Sequence[Forecasts]


def scored_cases(panel: Panel, target: int, start: dt.date) -> pl.DataFrame:
    """The origins since `start` whose outcome is in. `row` is the position in the panel."""
    return (
        panel.rows.select("symbol", origin_date="date", period="date", in_pool=True)
        .with_columns(outcome=panel.targets[:, target], end_date=panel.known_on[:, target])
        .with_row_index("row")
        .filter(pl.col("origin_date") >= start, pl.col("outcome").is_not_nan())
    )


def forecasts_of(outputs: Iterable[Output], case: Part, rows: pl.Series) -> dict[str, pl.DataFrame]:
    """Each model's forecasts of one case, such as a horizon."""
    chosen = (output for output in outputs if case.items() <= output.part.items())
    return {str(output.part["model"]): output.values[rows] for output in chosen}


def metrics_rows(table: Table, scores: list[Scores]) -> pl.DataFrame:
    columns = {name: [score.get(name) for score in scores] for name in table.schema}
    return pl.DataFrame(columns, schema=table.schema).fill_nan(None)


def store_forecasts(
    run: Run,
    table: Table,
    ledger: Table,
    origins: pl.DataFrame,
    series: list[str],
    outputs: Iterable[Output],
) -> None:
    """Replaces the history since backtest_start, and issues each series' newest forecast."""
    is_newest = pl.col("origin_date") == pl.max("origin_date").over(series)
    newest = origins.select(is_newest.arg_true()).to_series()
    is_published = origins["origin_date"] >= run.settings.backtest_start
    published, newest = origins.filter(is_published), newest.filter(is_published[newest])
    forecast = table.values[0].name
    current = []

    def parts() -> Iterator[tuple[Part, pl.DataFrame]]:
        for output in outputs:
            stamp = {name: pl.lit(value) for name, value in output.part.items()}
            latest = origins[newest].hstack(output.values[newest].fill_nan(None))
            latest = latest.with_columns(fit_ids=_fit_ids(output.made_from, newest), **stamp)
            current.append(ledger.conform(latest.drop_nulls(forecast)))
            rows = published.hstack(output.values.filter(is_published).fill_nan(None))
            yield output.part, rows.drop_nulls(forecast)

    run.store.replace_parts(table, parts())
    _issue(run, ledger, pl.concat(current))


def _fit_ids(results: Sequence[Forecasts], rows: pl.Series) -> pl.Series:
    by_result = (
        [result.fits[at].fit_id if at >= 0 else "" for at in result.fit_of_row[rows].tolist()]
        for result in results
    )
    joined = [",".join(filter(None, ids)) for ids in zip(*by_result, strict=True)]
    return pl.Series(joined, dtype=pl.String)


def _issue(run: Run, ledger: Table, current: pl.DataFrame) -> None:
    """Appends the forecasts that differ from those last issued for the same key."""
    if current.is_empty():
        return
    key = ledger.key_names[1:]
    last = run.store.query(
        f"from {ledger.name} where origin_date in (select unnest($origins)) "
        f"qualify issued_at = max(issued_at) over (partition by {', '.join(key)})",
        origins=current["origin_date"].unique().to_list(),
    )
    is_repeat = pl.all_horizontal(
        pl.col(name)
        .is_close(pl.col(f"{name}_right"), rel_tol=1e-7)
        .fill_null(pl.col(name).eq_missing(pl.col(f"{name}_right")))
        for name in (column.name for column in ledger.values if column.type == "DOUBLE")
    )
    news = current.join(last, on=key, how="left").filter(~is_repeat)
    [(last_import,)] = run.store.execute("select max(import_id) from ops.imports")
    stamp = {"run_id": run.id, "issued_at": run.started_at, "last_import_id": last_import}
    run.store.append(
        ledger, news.with_columns(**{name: pl.lit(value) for name, value in stamp.items()})
    )
