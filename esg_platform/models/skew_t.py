"""Azzalini and Capitanio's skew-t, shifted and scaled to zero mean and unit variance.

Before that, its density is 2 t(x; ν) T(slant × x × √((ν + 1) / (ν + x²)); ν + 1).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from esg_platform.errors import UserError
from esg_platform.features.arrays import Array

MOST_FREEDOM = 1000.0
MOST_DELTA = 1 - 1e-9


@dataclass(frozen=True)
class SkewT:
    slant: float
    freedom: float

    def __post_init__(self) -> None:
        if not 2 < self.freedom < math.inf or not math.isfinite(self.slant):
            raise UserError(
                "The slant must be finite, and the degrees of freedom above 2: "
                "at 2 or fewer the shocks have no variance."
            )

    @property
    def delta(self) -> float:
        return self.slant / math.hypot(1, self.slant)

    @property
    def location_and_scale(self) -> tuple[float, float]:
        """The mean and deviation before standardising."""
        mean = (
            self.delta
            * math.sqrt(self.freedom / math.pi)
            / special.poch((self.freedom - 1) / 2, 0.5)
        )
        return mean, math.sqrt(self.freedom / (self.freedom - 2) - mean**2)

    @property
    def skewness(self) -> float:
        """NaN where it does not exist."""
        (mean, scale), nu = self.location_and_scale, self.freedom
        if nu <= 3:
            return math.nan
        return (
            mean
            * (nu * (3 - self.delta**2) / (nu - 3) - 3 * nu / (nu - 2) + 2 * mean**2)
            / scale**3
        )

    @property
    def kurtosis(self) -> float:
        """3 for a normal distribution."""
        (mean, scale), nu = self.location_and_scale, self.freedom
        if nu <= 4:
            return math.inf
        fourth = 3 * nu**2 / ((nu - 2) * (nu - 4))
        fourth -= 4 * mean**2 * nu * (3 - self.delta**2) / (nu - 3)
        return (fourth + 6 * mean**2 * nu / (nu - 2) - 3 * mean**4) / scale**4

    def log_density(self, values: Array) -> Array:
        (mean, scale), nu = self.location_and_scale, self.freedom
        x = mean + scale * values
        student = (
            -(nu + 1) / 2 * np.log1p(x**2 / nu) - special.betaln(0.5, nu / 2) - math.log(nu) / 2
        )
        tilt = special.stdtr(nu + 1, self.slant * x * np.sqrt((nu + 1) / (nu + x**2)))
        return math.log(2 * scale) + student + np.log(np.maximum(tilt, 1e-300))

    def draw(self, random: np.random.Generator, shape: tuple[int, ...]) -> Array:
        """More rows from the same generator leave the first ones as they were."""
        (mean, scale), (folded, plain, mixing) = self.location_and_scale, random.spawn(3)
        values = self.delta * np.abs(folded.standard_normal(shape))
        values += math.sqrt(1 - self.delta**2) * plain.standard_normal(shape)
        values /= np.sqrt(mixing.chisquare(self.freedom, shape) / self.freedom)
        return (values - mean) / scale

    @classmethod
    def with_moments(cls, skewness: float, kurtosis: float) -> "SkewT":
        from scipy.optimize import brentq

        def shaped(delta: float, freedom: float) -> "SkewT":
            return cls(delta / math.sqrt(1 - delta**2), freedom)

        def at_kurtosis(delta: float) -> "SkewT":
            return shaped(
                delta,
                brentq(lambda nu: shaped(delta, nu).kurtosis - kurtosis, 4 + 1e-9, MOST_FREEDOM),
            )

        def least_kurtosis(delta: float) -> float:
            return shaped(delta, MOST_FREEDOM).kurtosis

        if not least_kurtosis(0) + 1e-6 < kurtosis < 1e6:
            raise UserError(f"A skew-t has a kurtosis from 3.01 to a million, not {kurtosis:g}.")
        widest = MOST_DELTA
        if least_kurtosis(widest) >= kurtosis:
            widest = brentq(lambda delta: least_kurtosis(delta) - kurtosis + 1e-6, 0, widest)
        if not abs(skewness) <= (most := at_kurtosis(widest).skewness):
            raise UserError(
                f"With a kurtosis of {kurtosis:g}, a skew-t's skewness lies within ±{most:.3f}."
            )
        return at_kurtosis(
            brentq(lambda delta: at_kurtosis(delta).skewness - skewness, -widest, widest)
        )
