"""Intervals and scores for variance forecasts."""

from typing import Any

import numpy as np
import polars as pl
from scipy.special import gammainccinv

from esg_platform.evaluation.comparison import diebold_mariano, qlike
from esg_platform.evaluation.conformal import TAILS, tracked_quantiles
from esg_platform.models.base import Array


def variance_interval(symbols: pl.Series, realised: Array, forecast: Array, horizon: int) -> Array:
    """Lower and upper 90% bounds on the realised variance."""
    # Before any error is known: a gamma law, as if fat tails left fewer independent days.
    shape = horizon**0.72 * 0.42
    start = np.log(gammainccinv(shape, 1 - TAILS) / shape)
    # Overlapping horizons repeat each miss, so they take smaller steps.
    step = np.abs(start) * 0.03 / np.sqrt(horizon)
    errors = np.log(realised / forecast)
    bounds = np.sort(tracked_quantiles(symbols, errors, horizon, start, step), axis=1)
    return forecast[:, None] * np.exp(bounds)


def score_volatility(rows: pl.DataFrame, horizon: int, pooled_name: str) -> list[dict[str, Any]]:
    """`rows` has annualised realised, volatility, baseline, lower and upper, by symbol and date."""

    def loss(name: str) -> Array:
        return qlike(rows["realised"].to_numpy() ** 2, rows[name].to_numpy() ** 2)

    def rmse(name: str) -> pl.Expr:
        return ((pl.col(name) - pl.col("realised")) ** 2).mean().sqrt()

    rows = rows.with_columns(loss=loss("volatility"), baseline_loss=loss("baseline"))
    difference = (pl.col("loss") - pl.col("baseline_loss")).alias("difference")
    summary = {
        "origins": pl.len(),
        "qlike": pl.mean("loss"),
        "rmse": rmse("volatility"),
        "qlike_ratio": pl.mean("loss") / pl.mean("baseline_loss"),
        "rmse_ratio": rmse("volatility") / rmse("baseline"),
        "coverage": pl.col("realised").is_between("lower", "upper").mean(),
    }
    each = rows.group_by("symbol").agg(difference, **summary)
    # Securities move together, so the pooled test has one observation a date.
    by_date = rows.group_by("origin_date").agg(difference.mean()).sort("origin_date")
    scores = [
        *each.drop("difference").to_dicts(),
        rows.select(symbol=pl.lit(pooled_name), **summary).row(0, named=True),
    ]
    for score, differences in zip(
        scores, [*each["difference"], by_date["difference"]], strict=True
    ):
        test = diebold_mariano(differences.to_numpy(), horizon)
        score |= {"dm_statistic": test.statistic, "p_value": test.p_value, "verdict": test.verdict}
    return scores
