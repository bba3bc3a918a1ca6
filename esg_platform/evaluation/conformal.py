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
    series = symbols.rle_id().to_numpy()
    age = np.arange(len(series)) - series.searchsorted(series)
    grid = np.full((age.max(initial=0) + 1, series.max(initial=0) + 1, 1), np.nan)
    grid[age, series, 0] = errors
    gains = np.isfinite(grid) * step
    bounds = np.tile(start, grid.shape)
    for row in range(delay, len(grid)):
        due = row - delay
        bounds[row] = bounds[row - 1] + gains[due] * (TAILS - (grid[due] < bounds[due]))
    return bounds[age, series]
