"""Intervals and scores for forecasts of monthly returns."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from esg_platform.evaluation.conformal import tracked_quantiles
from esg_platform.evaluation.league import Columns, League, Scores, coverage, mean_of, ratio
from esg_platform.features.arrays import Array

# In standard deviations. Fat tails put the 5% and 95% points inside the normal's 1.645.
START, STEP = np.array([-1.55, 1.55]), np.array([0.1, 0.1])
FEWEST_TO_RANK = 5


def return_interval(symbols: pl.Series, realised: Array, forecast: Array, spread: Array) -> Array:
    """Lower and upper 90% bounds on a simple return, whose log has the deviation `spread`."""
    errors = (np.log1p(realised) - np.log1p(forecast)) / spread
    bounds = tracked_quantiles(symbols, errors, 1, START, STEP)
    return (1 + forecast[:, None]) * np.exp(bounds * spread[:, None]) - 1


def score_returns(
    league: League, outcome: Array, forecasts: Mapping[str, pl.DataFrame], baseline: str, mean: str
) -> list[Scores]:
    """The frames have `expected_return`, and may have `lower` and `upper`."""
    loss_of_mean = (forecasts[mean]["expected_return"].to_numpy() - outcome) ** 2

    def measures(rows: pl.DataFrame) -> Columns:
        forecast = rows["expected_return"].to_numpy()
        losses = {"loss": (forecast - outcome) ** 2, "loss_of_mean": loss_of_mean}
        return {"forecast": forecast, "outcome": outcome, **losses, **coverage(outcome, rows)}

    def summarise(rows: Columns, is_pool: bool) -> Scores:
        ranked = pl.DataFrame({name: rows[name] for name in ("period", "forecast", "outcome")})
        rho = pl.when(pl.len() >= FEWEST_TO_RANK).then(
            pl.corr("forecast", "outcome", method="spearman").fill_nan(None)
        )
        ranks = ranked.group_by("period").agg(rho=rho) if is_pool else ranked.select(rho=rho)
        return {
            "rmse": rows["loss"].mean() ** 0.5,
            "r2": 1 - ratio(rows, "loss", "loss_baseline"),
            "r2_against_mean": 1 - ratio(rows, "loss", "loss_of_mean"),
            "rank_correlation": ranks["rho"].sort().mean(),
            "coverage": mean_of(rows, "is_covered"),
        }

    by_model = {name: measures(rows) for name, rows in forecasts.items()}
    return league.scores(by_model, baseline, summarise)
