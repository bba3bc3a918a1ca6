"""Yearly scores and fundamentals of invented firms, from an invented provider."""

import datetime as dt

import numpy as np
import polars as pl

from esg_platform.digest import seed_of


def simulate_ratings(
    symbols: pl.Series, first_year: int, last_year: int, seed: int = 0
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Scores drift up and revert to a level that rises with size. The last firm is unrated."""
    random, firms = np.random.default_rng(seed_of(seed, "ratings")), len(symbols)
    size = random.normal(22, 1, firms)
    norm = 50 + 8 * (size - 22) + random.normal(0, 6, (3, firms))
    pillars = norm + random.normal(0, 8, norm.shape)
    scores, fundamentals = [], []
    for year in range(first_year, last_year + 1):
        growth = random.normal(0.03, 0.1, firms)
        size, norm = size + growth, norm + 0.8 + 8 * growth
        pillars = (pillars + 0.3 * (norm - pillars) + random.normal(0, 5, norm.shape)).clip(0, 100)
        label = {"symbol": symbols, "period_end": dt.date(year, 12, 31)}
        rated = dict(zip("esg", pillars, strict=True)) | {"esg": pillars.mean(axis=0)}
        facts = {"total_assets": np.exp(size), "net_income": np.exp(size) * (0.04 + growth / 4)}
        scores.append(
            pl.DataFrame(label | rated)[:-1].unpivot(
                index=list(label), variable_name="pillar", value_name="score"
            )
        )
        fundamentals.append(
            pl.DataFrame(label | facts).unpivot(index=list(label), variable_name="field")
        )
    return pl.concat(scores).with_columns(pl.col("score").round(2)), pl.concat(fundamentals)
