"""GARCH(1,1) paths."""

import numpy as np

from esg_platform.features.arrays import Array


def garch_variances(
    shocks: Array, omega: float | Array, alpha: float, beta: float, start: float | Array
) -> Array:
    """Each day's variance, for unit-variance shocks with a row a day and a column a path."""
    variances = np.empty_like(shocks)
    variances[0] = start
    for day in range(1, len(shocks)):
        variances[day] = omega + (alpha * shocks[day - 1] ** 2 + beta) * variances[day - 1]
    return variances
