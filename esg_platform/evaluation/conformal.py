"""Online conformal intervals: each bound tracks a quantile of past out-of-sample errors."""

import numpy as np
import polars as pl

from esg_platform.features.arrays import Array

TAILS = np.array([0.05, 0.95])


def tracked_quantiles(
    symbols: pl.Series, errors: Array, delay: int, start: Array, step: Array
) -> Array:
    """The 5% and 95% quantiles in force at each row, for rows sorted by symbol and date.

    A row's error is known `delay` rows later. Then each bound moves by `step` × (its tail's
    probability − whether the error fell below it), so its long-run miss rate is 5% whatever the
    errors' distribution, and it follows that distribution as it drifts.
    """
    lengths = symbols.rle().struct.field("len").to_numpy().astype(int)
    has_row = np.arange(lengths.max(initial=0)) < lengths[:, None]
    grid = np.full(has_row.shape[::-1], np.nan)
    grid.T[has_row] = errors
    tails, step = TAILS[:, None], step[:, None]
    bounds = np.empty((len(grid), 2, len(lengths)))
    bounds[:delay] = start[:, None]
    for row, (error, is_known) in enumerate(zip(grid[:-delay], np.isfinite(grid), strict=False)):
        moves = is_known * step * (tails - (error < bounds[row]))
        np.add(bounds[row + delay - 1], moves, out=bounds[row + delay])
    low, high = bounds[:, 0], bounds[:, 1]
    return np.array([np.minimum(low, high).T[has_row], np.maximum(low, high).T[has_row]]).T
