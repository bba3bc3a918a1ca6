"""Firms whose scores are useless, or carry an effect of a known size."""

import datetime as dt
from typing import Any

import numpy as np
import polars as pl

from esg_platform.evaluation.esg_value import judge
from esg_platform.forecasts.esg_value import ALL_PILLARS, provider_trials

FIRST_YEAR, YEARS, START = 2005, 18, dt.date(2015, 1, 1)


def planted_panel(seed: int, effect: float, firms: int = 200) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Returns have a market, sectors with lasting premia, and fat tails. Scores persist and
    follow the sector, so useless ones still seem to predict. `effect` is E's share of the
    variance between firms."""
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


def planted_verdict(seed: int, effect: float, firms: int = 200) -> dict[str, Any]:
    trials = provider_trials(*planted_panel(seed, effect, firms), {"return": seed}, START)
    return judge([trials["return"][ALL_PILLARS]])[0]
