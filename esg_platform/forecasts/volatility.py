"""Volatility forecasts for every origin, and their track record."""

import datetime as dt
from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from esg_platform.evaluation.cache import open_cache
from esg_platform.evaluation.volatility import score_volatility, variance_interval
from esg_platform.evaluation.walk_forward import Forecasts, Panel, WalkForward, refit_dates
from esg_platform.features.daily import VARIANCE_FLOOR, ahead, annualised, future_variance
from esg_platform.features.markets import SIMULATED
from esg_platform.forecasts.records import ENSEMBLE, chosen_models, issue, record_fits
from esg_platform.models.base import Array
from esg_platform.models.volatility import HORIZONS, registry
from esg_platform.models.volatility.ensemble import MEMBERS, combine
from esg_platform.warehouse.steps import Run, step
from esg_platform.warehouse.store import Part
from esg_platform.warehouse.tables import features, forecasts, metrics

# Forecasts start this long before backtest_start, so that intervals have errors to learn from.
WARM_UP_YEARS = 2
# No price levels: a dividend rescales them, and would refit everything.
READ = (
    "symbol, date, market, log_return, realised_variance, garman_klass_variance, "
    "overnight_return, log_volume, vix"
)


def volatility_panel(days: pl.DataFrame) -> Panel:
    is_simulated = pl.col("market") == SIMULATED
    rows = days.drop_nulls("log_return").with_columns(
        pool=pl.when(is_simulated).then(pl.lit(SIMULATED)).otherwise(pl.lit("real"))
    )
    targets = rows.select(future_variance(h).alias(str(h)) for h in HORIZONS)
    known_on = [rows.select(ahead(pl.col("date"), h)).to_series().to_numpy() for h in HORIZONS]
    return Panel("volatility", rows, targets.to_numpy(), np.column_stack(known_on))


@step(reads=[features.DAILY], writes=[forecasts.VOLATILITY, forecasts.VOLATILITY_LEDGER])
def forecast_volatility(run: Run) -> None:
    settings, start = run.settings.volatility, run.settings.backtest_start
    models = chosen_models(
        "volatility.extra_models", settings.extra_models, registry.DEFAULT, registry.EXTRA
    )
    panel = volatility_panel(run.store.read(features.DAILY, READ))
    end = panel.rows.select(pl.max("date")).item() or start
    refits = refit_dates(dt.date(start.year - WARM_UP_YEARS, 1, 1), end, settings.refit)
    with open_cache(run.project.cache) as cache:
        results = WalkForward(panel, refits, cache, run.settings.workers).run(models)
    record_fits(run, results)

    variances = {name: _positive(result.values) for name, result in results.items()}
    variances[ENSEMBLE] = combine(variances)
    newest = panel.rows.with_row_index().filter(pl.col("symbol").is_last_distinct())
    current = []

    def parts() -> Iterator[tuple[Part, pl.DataFrame]]:
        for name, variance in variances.items():
            fit_ids = _fit_ids(results, MEMBERS if name == ENSEMBLE else [name], newest["index"])
            for horizon, rows in _published(panel, variance, with_interval=name == ENSEMBLE):
                wanted = pl.col("volatility").is_not_null() & (pl.col("origin_date") >= start)
                last = rows[newest["index"]].with_columns(
                    model=pl.lit(name), horizon_days=horizon, fit_ids=fit_ids
                )
                current.append(last.filter(wanted))
                yield {"model": name, "horizon_days": horizon}, rows.filter(wanted)

    run.store.replace_parts(forecasts.VOLATILITY, parts())
    issue(run, forecasts.VOLATILITY_LEDGER, pl.concat(current, how="diagonal"))
    _report_gaps(run, newest, variances)


def _positive(variance: Array) -> Array:
    return np.where(np.isfinite(variance) & (variance > VARIANCE_FLOOR / 100), variance, np.nan)


def _published(
    panel: Panel, variances: Array, with_interval: bool
) -> Iterator[tuple[int, pl.DataFrame]]:
    origins = panel.rows.select("symbol", origin_date="date")
    for horizon, variance, realised in zip(HORIZONS, variances.T, panel.targets.T, strict=True):
        columns = {"volatility": variance}
        if with_interval:
            bounds = variance_interval(origins["symbol"], realised, variance, horizon)
            columns |= {"lower": bounds[:, 0], "upper": bounds[:, 1]}
        yield (
            horizon,
            origins.hstack(pl.DataFrame(columns, nan_to_null=True).select(annualised(pl.all()))),
        )


def _fit_ids(results: Mapping[str, Forecasts], names: list[str], rows: pl.Series) -> pl.Series:
    used = [results[name] for name in names]
    ids = (
        ",".join(r.fits[r.fit_of_row[row]].fit_id for r in used if r.fit_of_row[row] >= 0)
        for row in rows
    )
    return pl.Series(list(ids), dtype=pl.String)


def _report_gaps(run: Run, newest: pl.DataFrame, variances: Mapping[str, Array]) -> None:
    counts = dict(
        run.store.execute("select symbol, count(log_return) from features.daily group by symbol")
    )
    for row, symbol, date in newest.select("index", "symbol", "date").iter_rows():
        missing = [name for name, variance in variances.items() if np.isnan(variance[row, 0])]
        if date < run.settings.backtest_start:
            run.report("not forecast", symbol, "its prices end before backtest_start", date)
        elif missing:
            reason = (
                f"no {', '.join(missing)}: its {counts[symbol]} returns are too few or too flat"
            )
            if ENSEMBLE not in missing:
                reason += "; the ensemble uses the models that remain"
            run.report("not forecast", symbol, reason, date)
    for symbol in counts.keys() - set(newest["symbol"]):
        run.report("not forecast", symbol, "it has no daily return yet")


SCORED = """
select symbol, origin_date, realised_volatility as realised, own.volatility, own.lower, own.upper,
    baseline.volatility as baseline
from (from forecasts.volatility where model = $model and horizon_days = $horizon) as own
join (from forecasts.volatility where model = $baseline and horizon_days = $horizon) as baseline
    using (symbol, origin_date)
join (from features.outcomes where horizon_days = $horizon) using (symbol, origin_date)
"""


@step(reads=[forecasts.VOLATILITY, features.OUTCOMES], writes=[metrics.VOLATILITY])
def score_volatility_models(run: Run) -> None:
    scores = []
    for model, horizon in run.store.execute(
        "select distinct model, horizon_days from forecasts.volatility"
    ):
        rows = run.store.query(SCORED, model=model, horizon=horizon, baseline=registry.BASELINE)
        label = {"model": model, "horizon_days": horizon}
        if model == registry.BASELINE:
            label |= {"verdict": "baseline", "dm_statistic": None, "p_value": None}
        if rows.height:
            found = score_volatility(rows.sort("symbol", "origin_date"), horizon, metrics.POOLED)
            scores += [score | label for score in found]
    run.store.replace(metrics.VOLATILITY, pl.DataFrame(scores, schema=metrics.VOLATILITY.schema))
