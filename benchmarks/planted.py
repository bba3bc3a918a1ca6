"""Firms whose scores are useless, or carry an effect of a known size."""

import datetime as dt
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from esg_platform.evaluation.esg_value import judge
from esg_platform.features.arrays import Array
from esg_platform.forecasts.esg_value import ALL_PILLARS, provider_trials

FIRST_YEAR, YEARS, START = 2005, 18, dt.date(2015, 1, 1)
LASTING_ERROR = 0.1  # in log variance: a firm's own; its sector's and a drifting one come on top


def planted_panel(seed: int, effect: float, firms: int = 200) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Returns have a market, sectors with lasting premia, and fat tails. Scores persist and
    follow the sector, so useless ones still seem to predict. `effect` is E's share of the
    variance between firms, in returns and in the errors of the volatility forecast."""
    random, count = np.random.default_rng(seed), 12 * YEARS
    sector = random.integers(0, 10, firms)
    own = random.normal(size=(YEARS + 2, 3, firms))
    for year in range(1, YEARS + 2):
        own[year] = 0.9 * own[year - 1] + 0.19**0.5 * own[year]
    scores = own + 0.7 * random.normal(size=(3, 10))[:, sector]
    by_sector = random.normal(random.normal(0, 0.003, 10), 0.03, (count, 10))[:, sector]
    noise = by_sector + random.standard_t(5, (count, firms)) * random.uniform(0.03, 0.08, firms)
    # Year Y's score is known on 30 June of Y + 1, and acts from August.
    acting = own[(np.arange(count) + 5) // 12, 0]
    market = random.normal(0.007, 0.045, (count, 1))
    simple = market + noise + noise.std() * (effect / (1 - effect)) ** 0.5 * acting
    realised, expected = _variances(random, sector, (effect / (1 - effect)) ** 0.5 * acting)
    symbols = np.array([f"F{number:03}" for number in range(firms)])
    ends = pl.date_range(
        dt.date(FIRST_YEAR, 1, 1), dt.date(FIRST_YEAR + YEARS - 1, 12, 1), "1mo", eager=True
    )
    months = pl.DataFrame(
        {
            "symbol": symbols.repeat(count),
            "sector": sector.astype(str).repeat(count),
            "month": np.tile(ends.dt.month_end(), firms),
            "log_return": np.log1p(simple.clip(-0.9)).T.ravel(),
            "realised_variance": realised.T.ravel(),
            "variance_21": expected.T.ravel(),
        }
    ).with_columns(date="month")
    rated = pl.DataFrame(
        {
            "year": np.arange(FIRST_YEAR - 2, FIRST_YEAR + YEARS).repeat(3 * firms),
            "pillar": np.tile(np.array(["e", "s", "g"]).repeat(firms), YEARS + 2),
            "symbol": np.tile(symbols, 3 * (YEARS + 2)),
            "score": scores.ravel(),
        }
    ).with_columns(
        period_end=pl.date("year", 12, 31),
        available_date=pl.date(pl.col("year") + 1, 6, 30),
        provider=pl.lit("planted"),
        scale=pl.lit("score"),
        higher_is_better=True,
    )
    return months, rated


def _variances(
    random: np.random.Generator, sector: NDArray[np.int64], signal: Array
) -> tuple[Array, Array]:
    """Each month's realised variance, and the forecast made at its end. The forecast misses
    `signal`, and has lasting errors, which a slowly moving score can match by chance."""
    count, firms = signal.shape

    def persistent(memory: float, width: int) -> Array:
        values = random.normal(size=(count + 1, width))
        for month in range(1, count + 1):
            values[month] = memory * values[month - 1] + (1 - memory**2) ** 0.5 * values[month]
        return values

    level = random.normal(-8.3, 0.5, firms) + 0.5 * persistent(0.85, 1)
    level = level + 0.35 * persistent(0.9, firms)
    bias = random.normal(size=firms) + 0.7 * random.normal(size=10)[sector]
    bias = LASTING_ERROR * (bias + 0.7 * persistent(0.97, firms))
    surprise = random.normal(0, 0.15, (count, 10))[:, sector]
    surprise += 0.4 * random.standard_t(8, (count, firms))
    missed = random.normal(0, 0.4, (count, 1)) + surprise + (surprise - bias[:-1]).std() * signal
    return np.exp(level[:-1] + missed), np.exp(level + bias)[1:]


def planted_verdict(
    seed: int, effect: float, firms: int = 200, target: str = "return"
) -> dict[str, Any]:
    trials = provider_trials(*planted_panel(seed, effect, firms), {target: seed}, START)
    return judge([trials[target][ALL_PILLARS]])[0]
