"""Intervals and scores for variance forecasts."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy.special import gammainccinv

from esg_platform.evaluation.comparison import qlike
from esg_platform.evaluation.conformal import TAILS, tracked_quantiles
from esg_platform.evaluation.league import Scores, league
from esg_platform.features.arrays import Array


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


def score_volatility(
    forecasts: Mapping[str, pl.DataFrame], baseline: str, horizon: int
) -> list[Scores]:
    """The frames have `realised_volatility`, `volatility`, `lower` and `upper`."""
    realised = pl.col("realised_volatility")

    def with_losses(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.select(
            "symbol",
            "period",
            "in_pool",
            loss=qlike(
                *(rows[name].to_numpy() ** 2 for name in ("realised_volatility", "volatility"))
            ),
            square=(pl.col("volatility") - realised) ** 2,
            is_covered=realised.is_between("lower", "upper"),
        )

    def summarise(rows: pl.DataFrame, is_pool: bool) -> Scores:
        loss, square, baseline_loss, baseline_square = (
            rows[name].to_numpy().mean()
            for name in ("loss", "square", "loss_baseline", "square_baseline")
        )
        return {
            "qlike": loss,
            "rmse": np.sqrt(square),
            "qlike_ratio": loss / baseline_loss,
            "rmse_ratio": np.sqrt(square / baseline_square),
            "coverage": rows["is_covered"].mean(),
        }

    return league(
        {name: with_losses(rows) for name, rows in forecasts.items()}, baseline, horizon, summarise
    )
