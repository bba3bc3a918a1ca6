"""Forecasts of tomorrow's 21-day volatility that use what it shares with today's: 20 returns."""

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from esg_platform.evaluation.errors import error_measures
from esg_platform.features.arrays import Array
from esg_platform.features.daily import VARIANCE_FLOOR
from esg_platform.features.indicators import MONTH, SESSIONS_PER_YEAR
from esg_platform.models.volatility.ewma import Ewma
from esg_platform.models.volatility.garch import fit_garch

GRID = (np.arange(400) + 0.5) / 400
CANDIDATES = np.linspace(0, 1, 21)


def outcomes(returns: Array, unknown: Array) -> Array:
    """Tomorrow's volatility in percent, for each origin and each value of its unknown return."""
    known = sliding_window_view(np.append(np.full(MONTH - 2, np.nan), returns), MONTH - 1)
    mean = known.mean(axis=1, keepdims=True)
    added = (unknown - mean) ** 2 * (MONTH - 1) / MONTH
    squares = ((known - mean) ** 2).sum(axis=1, keepdims=True) + added
    return 100 * np.sqrt(SESSIONS_PER_YEAR * squares / (MONTH - 1))


def window_forecasts(days: pl.DataFrame, known: int) -> dict[str, Array]:
    """For each row of features.daily. The first `known` origins may be learned from."""
    past = slice(0, known)
    returns, today = days["simple_return"].to_numpy(), 100 * days["volatility_21d"].to_numpy()
    log_returns = days["log_return"].to_numpy()
    gjr = fit_garch(log_returns[past], asymmetric=True).forecast(log_returns)[:, 0]
    blend = np.sqrt(gjr * days["variance_1"].fill_null(pl.Series(gjr)).to_numpy())

    def draws(variance: Array) -> Array:
        shocks = returns[1:][past] / np.sqrt(variance[past].clip(VARIANCE_FLOOR))
        return outcomes(returns, np.outer(np.sqrt(variance), np.nanquantile(shocks, GRID)))

    by_ewma = draws(Ewma.inputs(days).to_numpy()[:, 0])
    return {
        "persistence": today,
        "window_ewma_mean": by_ewma.mean(axis=1),
        "window_ewma_median": np.median(by_ewma, axis=1),
        "window_gjr": _balanced(draws(gjr), today[1:][past]),
        "window_ensemble": _balanced(draws(blend), today[1:][past]),
    }


def _balanced(draws: Array, known_outcomes: Array) -> Array:
    """The mean is best for RMSE and the median for MAPE. Between them, each day takes the value
    that costs least when 1% of either measure, at its past level, weighs the same."""
    mean, median = draws.mean(axis=1), np.median(draws, axis=1)
    earlier = mean[: len(known_outcomes)]
    usable = np.isfinite(earlier) & (known_outcomes > 0)
    level = error_measures(known_outcomes[usable], earlier[usable])
    price_of_mape = 2 * level["rmse"] ** 2 / level["mape"]
    choices = median + np.outer(CANDIDATES, mean - median)
    costs = [
        (choice - mean) ** 2 + price_of_mape * np.abs(choice[:, None] / draws - 1).mean(axis=1)
        for choice in choices
    ]
    return choices[np.argmin(costs, axis=0), np.arange(len(mean))]
