"""Intervals and scores for variance forecasts."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from scipy.special import gammainccinv

from esg_platform.evaluation.comparison import qlike
from esg_platform.evaluation.conformal import TAILS, tracked_quantiles
from esg_platform.evaluation.league import Columns, League, Scores, coverage, mean_of, ratio
from esg_platform.features.arrays import Array


def variance_interval(symbols: pl.Series, realised: Array, forecast: Array, horizon: int) -> Array:
    """Lower and upper 90% bounds on the realised variance."""
    # Before any error is known: a gamma law, as if fat tails left fewer independent days.
    shape = horizon**0.72 * 0.42
    start = np.log(gammainccinv(shape, 1 - TAILS) / shape)
    # Overlapping horizons repeat each miss, so they take smaller steps.
    step = np.abs(start) * 0.03 / np.sqrt(horizon)
    errors = np.log(realised / forecast)
    return forecast[:, None] * np.exp(tracked_quantiles(symbols, errors, horizon, start, step))


def score_volatility(
    league: League, realised: Array, forecasts: Mapping[str, pl.DataFrame], baseline: str
) -> list[Scores]:
    """The frames have `volatility`, and may have `lower` and `upper`."""

    def measures(rows: pl.DataFrame) -> Columns:
        forecast = rows["volatility"].to_numpy()
        losses = {"loss": qlike(realised**2, forecast**2), "square": (forecast - realised) ** 2}
        return {**losses, **coverage(realised, rows)}

    def summarise(rows: Columns, is_pool: bool) -> Scores:
        return {
            "qlike": rows["loss"].mean(),
            "rmse": rows["square"].mean() ** 0.5,
            "qlike_ratio": ratio(rows, "loss", "loss_baseline"),
            "rmse_ratio": ratio(rows, "square", "square_baseline") ** 0.5,
            "coverage": mean_of(rows, "is_covered"),
        }

    by_model = {name: measures(rows) for name, rows in forecasts.items()}
    return league.scores(by_model, baseline, summarise, ("loss", "square"))
