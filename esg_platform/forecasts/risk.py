"""Value at risk and expected shortfall of each security and portfolio."""

import datetime as dt

import numpy as np
import polars as pl

from esg_platform.evaluation.blocks import Panel, refit_dates
from esg_platform.evaluation.league import League
from esg_platform.evaluation.risk import score_risk, separate_windows
from esg_platform.features.daily import future_return
from esg_platform.features.ordering import by_symbol_and_date
from esg_platform.forecasts import plugins
from esg_platform.forecasts.daily import daily_panel
from esg_platform.forecasts.fitting import walk_forward
from esg_platform.forecasts.portfolios import PREFIX, deviations
from esg_platform.forecasts.records import (
    Output,
    forecasts_of,
    metrics_rows,
    scored_cases,
    store_forecasts,
)
from esg_platform.forecasts.volatility import WARM_UP_YEARS
from esg_platform.models.risk import CASES, HORIZONS, LEVELS, registry
from esg_platform.warehouse.steps import Run, step
from esg_platform.warehouse.tables import features, forecasts, metrics

SECURITIES = """
select symbol, date, market, log_return, expected_variance.* exclude (symbol, date)
from features.daily left join features.expected_variance using (symbol, date)
where year(date) >= $first_year
"""
MEASURES = ("value_at_risk", "expected_shortfall")
# Nothing bought for cash loses more than its price. The least keeps the loss function finite.
LEAST_LOSS, TOTAL_LOSS = 1e-6, 1.0


@step(
    reads=[features.DAILY, features.EXPECTED_VARIANCE, features.PORTFOLIOS],
    writes=[forecasts.RISK, forecasts.RISK_LEDGER, metrics.RISK],
    watches=lambda: plugins.fingerprint("risk"),
)
def forecast_risk(run: Run) -> None:
    start = run.settings.backtest_start
    panel = _panel(run)
    refits = refit_dates(start, panel.last_date or start, run.settings.volatility.refit)
    results = walk_forward(run, panel, refits, registry.DEFAULT)

    is_portfolio = panel.rows["symbol"].str.starts_with(PREFIX)
    most = np.where(is_portfolio, np.inf, TOTAL_LOSS)[:, None]
    for result in results.values():
        result.values.clip(LEAST_LOSS, most, out=result.values)
    outputs = [
        Output(
            {"model": name, "horizon_days": horizon, "level": level},
            pl.DataFrame(dict(zip(MEASURES, result.values.T[case :: len(CASES)], strict=True))),
            [result],
        )
        for name, result in results.items()
        for case, (horizon, level) in enumerate(CASES)
    ]
    origins = panel.rows.select("symbol", origin_date="date")
    store_forecasts(run, forecasts.RISK, forecasts.RISK_LEDGER, origins, ["symbol"], outputs)
    run.store.replace(metrics.RISK, _metrics(panel, outputs, start))


def _panel(run: Run) -> Panel:
    first_year = run.settings.backtest_start.year - WARM_UP_YEARS
    securities = run.store.query(SECURITIES, first_year=first_year).with_columns(deviations())
    portfolios = run.store.read(features.PORTFOLIOS).select(
        "date", "log_return", "^deviation_.*$", symbol=PREFIX + pl.col("portfolio")
    )
    days = pl.concat([securities, portfolios.with_columns(pool=pl.col("symbol"))], how="diagonal")
    days = by_symbol_and_date(days).with_columns(realised_variance=pl.col("log_return") ** 2)
    return daily_panel("risk", days, future_return, HORIZONS)


def _metrics(panel: Panel, outputs: list[Output], start: dt.date) -> pl.DataFrame:
    scores = []
    for target, horizon in enumerate(HORIZONS):
        cases = separate_windows(scored_cases(panel, target, start), horizon)
        league = League(cases.with_columns(in_pool=~pl.col("symbol").str.starts_with(PREFIX)), 1)
        lost = -cases["outcome"].to_numpy()
        for level in LEVELS:
            case = {"horizon_days": horizon, "level": level}
            by_model = forecasts_of(outputs, case, cases["row"])
            found = score_risk(league, lost, by_model, registry.BASELINE, horizon, level)
            scores += [case | score for score in found]
    return metrics_rows(metrics.RISK, scores)
