"""Volatility forecasts for every origin."""

import datetime as dt
from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from esg_platform.evaluation.blocks import Panel, refit_dates
from esg_platform.evaluation.league import League
from esg_platform.evaluation.volatility import score_volatility, variance_interval
from esg_platform.evaluation.walk_forward import Forecasts
from esg_platform.features.arrays import Array
from esg_platform.features.daily import VARIANCE_FLOOR, annualised, future_variance
from esg_platform.features.indicators import MONTH, SESSIONS_PER_YEAR
from esg_platform.forecasts import plugins
from esg_platform.forecasts.daily import daily_panel, read_days
from esg_platform.forecasts.drivers import drivers, rows_to_explain
from esg_platform.forecasts.fitting import chosen_models, walk_forward
from esg_platform.forecasts.records import (
    ENSEMBLE,
    Output,
    forecasts_of,
    metrics_rows,
    scored_cases,
    store_forecasts,
)
from esg_platform.models.volatility import HORIZONS, ensemble, registry
from esg_platform.warehouse.steps import Run, step
from esg_platform.warehouse.tables import features, forecasts, metrics

# Forecasts start this long before backtest_start, so that intervals and tails have errors to
# learn from.
WARM_UP_YEARS = 5
EXPECTED = [column.name for column in features.EXPECTED_VARIANCE.values]
# No price levels: a dividend rescales them, and would refit everything.
READ = """
select symbol, date, market, log_return, realised_variance, garman_klass_variance, overnight_return,
    log_volume, vix
from features.daily where log_return is not null
"""


def volatility_panel(days: pl.DataFrame) -> Panel:
    return daily_panel("volatility", days, future_variance, HORIZONS)


@step(
    reads=[features.DAILY],
    writes=[
        forecasts.VOLATILITY,
        forecasts.VOLATILITY_LEDGER,
        forecasts.DRIVERS,
        features.EXPECTED_VARIANCE,
        metrics.VOLATILITY,
    ],
    watches=lambda: plugins.fingerprint("volatility"),
)
def forecast_volatility(run: Run) -> None:
    settings, start = run.settings.volatility, run.settings.backtest_start
    models = chosen_models("volatility", settings.extra_models, registry.DEFAULT, registry.EXTRA)
    panel = volatility_panel(read_days(run.store, READ))
    refits = refit_dates(
        dt.date(start.year - WARM_UP_YEARS, 1, 1), panel.last_date or start, settings.refit
    )
    explained = rows_to_explain(panel.rows)
    results = walk_forward(run, panel, refits, models, explained)

    variances = _usable(panel, results)
    variances[ENSEMBLE] = ensemble.combine(variances, results["regression"].training_years())
    run.store.replace(forecasts.DRIVERS, drivers(panel.rows, explained, results, variances))
    expected = pl.DataFrame(dict(zip(EXPECTED, variances[ENSEMBLE].T, strict=True)))
    run.store.replace(
        features.EXPECTED_VARIANCE, panel.rows.select("symbol", "date").hstack(expected).drop_nans()
    )
    learners = {name for name, model in models.items() if model.pooled and model.min_rows}
    _report_gaps(run, panel.rows, variances, learners)

    outputs = list(_outputs(panel, variances, results))
    origins = panel.rows.select("symbol", origin_date="date")
    store_forecasts(
        run, forecasts.VOLATILITY, forecasts.VOLATILITY_LEDGER, origins, ["symbol"], outputs
    )
    run.store.replace(metrics.VOLATILITY, _metrics(panel, outputs, start))


def _usable(panel: Panel, results: Mapping[str, Forecasts]) -> dict[str, Array]:
    # A price that has not moved for a month is no longer quoted; it is not free of risk.
    is_frozen = panel.rows.select(
        pl.col("log_return").abs().rolling_max(MONTH, min_samples=1).over("symbol") == 0
    ).to_numpy()
    variances = {name: result.values for name, result in results.items()}
    for variance in variances.values():
        is_unusable = (variance <= 2 * VARIANCE_FLOOR) | np.isinf(variance)
        np.copyto(variance, np.nan, where=is_unusable | is_frozen)
    return variances


def _outputs(
    panel: Panel, variances: Mapping[str, Array], results: Mapping[str, Forecasts]
) -> Iterator[Output]:
    """Turns the variances into annualised volatility in place: a copy is large."""
    for name, by_horizon in variances.items():
        members = [results[member] for member in (ensemble.MEMBERS if name == ENSEMBLE else [name])]
        for horizon, variance, realised in zip(
            HORIZONS, by_horizon.T, panel.targets.T, strict=True
        ):
            columns = {"volatility": variance}
            if name == ENSEMBLE:
                bounds = variance_interval(panel.rows["symbol"], realised, variance, horizon)
                columns |= {"lower": bounds[:, 0], "upper": bounds[:, 1]}
            for values in columns.values():
                np.sqrt(values * SESSIONS_PER_YEAR, out=values)
            yield Output({"model": name, "horizon_days": horizon}, pl.DataFrame(columns), members)


def _metrics(panel: Panel, outputs: list[Output], start: dt.date) -> pl.DataFrame:
    scores = []
    for target, horizon in enumerate(HORIZONS):
        cases = scored_cases(panel, target, start)
        realised = cases.select(annualised(pl.col("outcome"))).to_series().to_numpy()
        case = {"horizon_days": horizon}
        by_model = forecasts_of(outputs, case, cases["row"])
        found = score_volatility(League(cases, horizon), realised, by_model, registry.BASELINE)
        scores += [case | score for score in found]
    return metrics_rows(metrics.VOLATILITY, scores)


def _report_gaps(
    run: Run, rows: pl.DataFrame, variances: Mapping[str, Array], pooled: set[str]
) -> None:
    newest = rows.with_row_index().group_by("symbol").agg(pl.last("index", "date"), pl.len())
    idle = {name for name in pooled if rows.height and np.isnan(variances[name]).all()}
    for name in idle:
        run.report("not forecast", name, f"{name} needs more symbols or years to learn from")
    for symbol, row, date, count in newest.iter_rows():
        missing = [
            name
            for name, variance in variances.items()
            if np.isnan(variance[row, 0]) and name not in idle
        ]
        if date < run.settings.backtest_start:
            run.report("not forecast", symbol, "its prices end before backtest_start", date)
        elif missing:
            reason = f"no {', '.join(missing)}: its {count:,} returns are too few or too flat"
            if ENSEMBLE not in missing:
                reason += "; the ensemble uses the models that remain"
            run.report("not forecast", symbol, reason, date)
    priced = run.store.execute("select symbol, min(frequency) from core.prices group by symbol")
    forecast = set(newest["symbol"])
    reasons = {
        "daily": "it has no daily return yet",
        "monthly": "volatility and risk need daily bars",
    }
    run.report_all(
        pl.DataFrame(
            [
                {"kind": "not forecast", "subject": symbol, "reason": reasons[frequency]}
                for symbol, frequency in priced
                if symbol not in forecast
            ]
        )
    )
