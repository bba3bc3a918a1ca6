"""The daily features that every price-based forecast starts from."""

from collections.abc import Callable

import numpy as np
import polars as pl

from esg_platform.evaluation.blocks import Panel
from esg_platform.features.daily import (
    ahead,
    annualised,
    daily_features,
    future_return,
    future_variance,
)
from esg_platform.features.markets import SIMULATED, market, session_after
from esg_platform.features.ordering import by_symbol_and_date
from esg_platform.models import risk, volatility
from esg_platform.warehouse.steps import Run, step
from esg_platform.warehouse.store import Store
from esg_platform.warehouse.tables import core, features, forecasts

HORIZONS = sorted({*volatility.HORIZONS, *risk.HORIZONS})
DAILY_BARS = """
select returns.* exclude (frequency), adjusted_close, is_simulated,
    coalesce(prices.currency, securities.currency) as currency, macro.* exclude (date)
from core.returns as returns
join core.prices as prices using (symbol, frequency, date)
join core.securities as securities using (symbol)
left join features.macro as macro using (date)
where frequency = 'daily'
"""
RETURNS_SINCE = """
select symbol, date, log_return from features.daily where date >= $start and log_return is not null
"""


def read_days(store: Store, query: str, **parameters: object) -> pl.DataFrame:
    return by_symbol_and_date(store.query(query, **parameters))


def daily_panel(
    task: str, days: pl.DataFrame, target: Callable[[int], pl.Expr], horizons: tuple[int, ...]
) -> Panel:
    """Real securities form one pool, unless a row names its own."""
    pool = (
        pl.when(market=SIMULATED)
        .then(pl.lit(SIMULATED))
        .when(pl.col("symbol").str.ends_with("=X"))
        .then(pl.lit("exchange rates"))
        .otherwise(pl.lit("real"))
    )
    if "pool" in days.columns:
        pool = pl.coalesce("pool", pool)
    rows = days.drop_nulls("log_return").with_columns(pool=pool)
    targets = rows.select(target(h).alias(str(h)) for h in horizons)
    known_on = [rows.select(ahead(pl.col("date"), h)).to_series().to_numpy() for h in horizons]
    return Panel(task, rows, targets.to_numpy(), np.column_stack(known_on))


@step(reads=[core.RETURNS, core.PRICES, core.SECURITIES, "features.macro"], writes=[features.DAILY])
def build_daily_features(run: Run) -> None:
    bars = read_days(run.store, DAILY_BARS).with_columns(market=market())
    run.store.replace(features.DAILY, daily_features(bars))


@step(reads=[features.DAILY], writes=[features.OUTCOMES])
def measure_outcomes(run: Run) -> None:
    days = read_days(run.store, RETURNS_SINCE, start=run.settings.backtest_start)

    def outcomes(horizon: int) -> pl.DataFrame:
        return days.select(
            "symbol",
            origin_date="date",
            end_date=ahead(pl.col("date"), horizon),
            realised_volatility=annualised(future_variance(horizon)),
            realised_return=future_return(horizon),
        ).drop_nulls("end_date")

    run.store.replace_parts(
        features.OUTCOMES, (({"horizon_days": h}, outcomes(h)) for h in HORIZONS)
    )


@step(reads=[features.DAILY], writes=[forecasts.ORIGINS])
def date_origins(run: Run) -> None:
    newest = run.store.execute(
        "select symbol, arg_max(market, date), max(date) from features.daily "
        "where log_return is not null group by symbol"
    )
    rows = [
        {
            "symbol": symbol,
            "horizon_days": h,
            "origin_date": date,
            "target_date": session_after(exchange, date, h),
        }
        for symbol, exchange, date in newest
        for h in HORIZONS
    ]
    origins = forecasts.ORIGINS.conform(pl.DataFrame(rows))
    fresh_until = pl.col("origin_date") + pl.duration(days=run.settings.stale_after_days)
    run.store.replace(forecasts.ORIGINS, origins.with_columns(fresh_until=fresh_until))
