"""A market of invented firms. A later end date adds days and changes none."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import polars as pl

from esg_platform.digest import seed_of
from esg_platform.features.arrays import Array
from esg_platform.features.indicators import SESSIONS_PER_YEAR
from esg_platform.models.skew_t import SkewT
from esg_platform.sources.simulated.paths import Process

PLACES = ["Aldermoor", "Brindlecove", "Corvenna", "Dunmarrow", "Elsenvale", "Fennowick", "Galdrith"]
TRADES = {
    "Solar": "Energy",
    "Waterworks": "Utilities",
    "Railways": "Industrials",
    "Foods": "Consumer",
    "Circuits": "Technology",
}
OVERNIGHT_SHARE = 0.15


@dataclass(frozen=True)
class Market:
    securities: pl.DataFrame
    prices: pl.DataFrame  # `true_variance` is that of the bar's return, given the days before
    macro: pl.DataFrame


def simulate_market(firms: int, start: dt.date, end: dt.date, seed: int = 0) -> Market:
    """Log returns are beta × a common factor + the firm's own, each GARCH with fat tails."""

    def random(*purpose: object) -> np.random.Generator:
        # A stream for each purpose keeps a longer simulation's early days the same.
        return np.random.default_rng(seed_of(seed, *purpose))

    days = pl.date_range(start, end, eager=True)
    days = days.filter(days.dt.weekday() <= 5)
    shape = (len(days), firms)
    traits = random("traits").uniform(size=(3, firms))
    betas, own_volatility, first_price = (
        0.6 + traits[0],
        0.008 + 0.01 * traits[1],
        20 + 80 * traits[2],
    )
    factor, factor_variance = _garch(
        random("factor"), (len(days), 1), 0.009, 0.10, 0.88, SkewT(-0.7, 7)
    )
    own, own_variance = _garch(random("own"), shape, own_volatility, 0.06, 0.92, SkewT(0.5, 6))
    returns = 0.0003 + betas * factor + own
    variance = betas**2 * factor_variance + own_variance

    overnight = OVERNIGHT_SHARE * returns + random("open").normal(size=shape) * np.sqrt(
        OVERNIGHT_SHARE * (1 - OVERNIGHT_SHARE) * variance
    )
    close = np.log(first_price) + returns.cumsum(axis=0)
    session = returns - overnight

    def reach(side: str) -> Array:
        """How far a Brownian bridge from the open to the close strays from their midpoint."""
        spread = 2 * (1 - OVERNIGHT_SHARE) * variance * random(side).exponential(size=shape)
        return np.sqrt(session**2 + spread) / 2

    activity = 0.3 * np.log(variance) + 0.2 * np.abs(returns) / np.sqrt(variance)
    columns = {
        "open": np.exp(close - session),
        "high": np.exp(close - session / 2 + reach("high")),
        "low": np.exp(close - session / 2 - reach("low")),
        "close": np.exp(close),
        "adjusted_close": np.exp(close),
        "volume": np.exp(16 + activity + 0.25 * random("volume").normal(size=shape)).round(),
        "true_variance": variance,
    }
    securities = invented_securities(firms)
    prices = (
        securities.select("symbol", "currency", frequency=pl.lit("daily"))
        .join(days.to_frame("date"), how="cross", maintain_order="left_right")
        .hstack(pl.DataFrame({name: values.T.ravel() for name, values in columns.items()}))
    )
    noise = random("macro").normal(size=(len(days), 5))
    return Market(securities, prices, _macro(days, factor_variance[:, 0], noise))


def _garch(
    random: np.random.Generator,
    shape: tuple[int, int],
    volatility: float | Array,
    alpha: float,
    beta: float,
    shocks: SkewT,
) -> tuple[Array, Array]:
    unit = Process(0, 1 - alpha - beta, alpha, beta, shocks)
    returns, variances = unit.simulate(random, *shape)
    return returns * volatility, variances * volatility**2


def invented_securities(firms: int) -> pl.DataFrame:
    rows = []
    for number in range(firms):
        trade, sector = list(TRADES.items())[number % len(TRADES)]
        series = number // (len(PLACES) * len(TRADES))
        place, mark = PLACES[number % len(PLACES)], str(series + 1) if series else ""
        symbol = f"{place[:3]}{trade[:2]}{mark}.SIM".upper()
        rows.append(
            {
                "symbol": symbol,
                "name": f"{place} {trade} {mark}".strip(),
                "sector": sector,
                "currency": "USD",
            }
        )
    return pl.DataFrame(rows)


def _macro(days: pl.Series, factor_variance: Array, noise: Array) -> pl.DataFrame:
    slow = 0.03 * noise.cumsum(axis=0)
    wide = pl.DataFrame(
        {
            "date": days,
            "VIXCLS": 115
            * np.sqrt(SESSIONS_PER_YEAR * factor_variance)
            * np.exp(0.04 * noise[:, 0]),
            "EFFR": 2.5 + 2 * np.sin(slow[:, 1]),
            "DTWEXBGS": 110 + 10 * np.sin(slow[:, 2]),
            "UNRATE": 5.5 + 2 * np.sin(slow[:, 3]),
            "UMCSENT": 80 + 15 * np.sin(slow[:, 4]),
        }
    )
    month = pl.col("date").dt.month_start()
    is_monthly = pl.col("series").is_in(["UNRATE", "UMCSENT"])
    return (
        wide.unpivot(index="date", variable_name="series")
        .with_columns(
            pl.col("value").round(2), date=pl.when(is_monthly).then(month).otherwise("date")
        )
        .unique(["series", "date"], keep="first", maintain_order=True)
    )
