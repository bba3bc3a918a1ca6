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

    Returns the weights to use, NaN if too little is priced, and the invested share that is.
    """
    invested = np.abs(weights) * ~is_cash
    total, priced = invested.sum(axis=1), (invested * is_priced).sum(axis=1)
    share = np.divide(priced, total, out=np.ones_like(total), where=total > 0)
    growth = np.divide(1, share, out=np.full_like(share, np.nan), where=share >= LEAST_PRICED_SHARE)
    return weights * is_priced * np.where(is_cash, 1, growth[:, None]), share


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
