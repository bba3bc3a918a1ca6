"""Daily log returns from GARCH(1,1) with skew-t shocks.

return[t] - mean = autocorrelation * (return[t-1] - mean) + error[t]
error[t] = sqrt(variance[t]) * shock[t]
variance[t] = omega + alpha * error[t-1]² + beta * variance[t-1]
"""

import math
from dataclasses import dataclass

import numpy as np

from esg_platform.errors import UserError
from esg_platform.features.arrays import Array
from esg_platform.models.skew_t import SkewT

MOST_VALUES = 20_000_000
# Past this, squares and fourth powers of the returns would overflow.
LARGEST_VARIANCE = 1e100


@dataclass(frozen=True)
class Process:
    mean: float
    omega: float
    alpha: float
    beta: float
    shocks: SkewT
    autocorrelation: float = 0.0
    start_variance: float | None = None  # the long-run variance, if None

    def __post_init__(self) -> None:
        numbers = (self.mean, self.omega, self.alpha, self.beta, self.start_variance or 0)
        if (
            not all(map(math.isfinite, numbers))
            or min(self.alpha, self.beta) < 0
            or self.omega <= 0
        ):
            raise UserError(
                "All parameters must be finite, omega positive, and alpha and beta not negative."
            )
        if not abs(self.autocorrelation) < 1:
            raise UserError("The autocorrelation must lie between -1 and 1.")
        if self.start_variance is None and self.alpha + self.beta >= 1:
            raise UserError(
                f"alpha + beta is {self.alpha + self.beta:g}, so there is no long-run variance to "
                "start from. Give --start-variance."
            )
        if self.start_variance is not None and self.start_variance <= 0:
            raise UserError("The starting variance must be positive.")

    def simulate(self, random: np.random.Generator, days: int, paths: int) -> tuple[Array, Array]:
        """Returns and their variances given the days before: a row a day, a column a path."""
        if days * paths > MOST_VALUES:
            raise UserError(f"At most {MOST_VALUES:,} days × paths can be simulated at once.")
        returns, variances = self.shocks.draw(random, (days, paths)), np.empty((days, paths))
        variance = np.full(paths, self.start_variance or self.omega / (1 - self.alpha - self.beta))
        for day in range(days):
            if variance.max() > LARGEST_VARIANCE:
                raise UserError(
                    f"The variance explodes by day {day + 1}. Lower --days, or alpha + beta."
                )
            variances[day] = variance
            error = returns[day] * np.sqrt(variance)
            returns[day] = error + self.autocorrelation * returns[day - 1] if day else error
            variance = self.omega + self.alpha * error**2 + self.beta * variance
        returns += self.mean
        return returns, variances
