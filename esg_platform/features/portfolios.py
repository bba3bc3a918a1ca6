"""A portfolio's weights, returns and variance on each date. Arrays have a row a date."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from esg_platform.features.arrays import Array

LEAST_PRICED_SHARE = 0.5
WINDOW = 500
HALF_LIFE = 90
DECAY = 0.5 ** (np.arange(WINDOW)[::-1] / HALF_LIFE)
# Markets that close at different times show part of their correlation a day late.
DAYS_SUMMED = 3


def fill_in_unpriced(
    weights: Array, is_priced: NDArray[np.bool_], is_cash: NDArray[np.bool_]
) -> tuple[Array, Array]:
    """Holdings without prices are taken to move like the priced ones, never like cash.

    A weight is NaN if its holding could not be valued. Returns the weights to use, NaN on a date
    that can have no forecast, and the invested share that is priced, NaN if that is unknown.
    """
    is_unknown, known = np.isnan(weights).any(axis=1), np.nan_to_num(weights)
    invested = np.abs(known) * ~is_cash
    total, priced = invested.sum(axis=1), (invested * is_priced).sum(axis=1)
    # Cash alone is wholly priced, unless it is merely all that could be valued.
    share = np.divide(priced, total, out=np.where(is_unknown, 0.0, 1.0), where=total > 0)
    growth = 1 / share.clip(LEAST_PRICED_SHARE)
    filled = known * is_priced * np.where(is_cash, 1, growth[:, None])
    filled[(share < LEAST_PRICED_SHARE) | ~filled.any(axis=1)] = np.nan
    return filled, np.where(is_unknown, np.nan, share)


def covariances_with_portfolio(shocks: Array, risks: Array, horizon: int) -> Array:
    """Each factor's correlation-weighted sum of `risks`, which are exposure × deviation.

    Times `risks`, a row adds up to the portfolio's variance. Correlations are exponentially
    weighted, from returns over their forecast deviations; the matrix itself is never formed.
    """
    days = min(horizon, DAYS_SUMMED)
    padded = np.vstack([np.zeros((WINDOW + days - 2, shocks.shape[1])), shocks])
    summed = sliding_window_view(padded, days, axis=0).sum(axis=-1)
    result = np.empty_like(risks)
    for date, risk in enumerate(risks):
        past = summed[date : date + WINDOW]
        # One day's worth of perfect correlation keeps a factor without history at full risk.
        norms = np.sqrt(DECAY @ (past * past) + days)
        loadings = risk / norms
        result[date] = ((DECAY * (past @ loadings)) @ past + days * loadings.sum()) / norms
    return result
