"""Losses, and tests of whether one forecast's loss is lower than another's."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from esg_platform.features.arrays import Array

SIGNIFICANCE = 0.05


def qlike(realised: Array, forecast: Array) -> Array:
    """y/f − ln(y/f) − 1. It ranks variance forecasts rightly even when y is a noisy proxy."""
    ratio = realised / forecast
    return ratio - np.log(ratio) - 1


def hac_variance(values: Array, lags: int) -> float:
    """Newey and West's long-run variance, in linear time as the mean square of moving sums."""
    padding = np.zeros(lags + 1)
    totals = np.concatenate([padding, values - values.mean(), padding[1:]]).cumsum()
    sums = totals[lags + 1 :] - totals[: -lags - 1]
    return float(sums @ sums) / (len(values) * (lags + 1))


def default_lags(count: int, horizon: int) -> int:
    """Newey and West's rule, plus twice the overlap, since Bartlett weights halve it."""
    return int(4 * (count / 100) ** (2 / 9)) + 2 * (horizon - 1)


@dataclass(frozen=True)
class Comparison:
    statistic: float | None = None
    p_value: float | None = None

    @property
    def verdict(self) -> str:
        if self.statistic is None or self.p_value is None:
            return "too little data"
        if self.p_value >= SIGNIFICANCE:
            return "no evidence"
        return "better" if self.statistic < 0 else "worse"


def diebold_mariano(differences: Array, horizon: int = 1, lags: int | None = None) -> Comparison:
    """Two-sided, on loss less the baseline's loss, with Harvey, Leybourne and Newbold's
    small-sample correction and Student's t with n − 1 degrees of freedom."""
    count = len(differences)
    if count < 5 * horizon:
        return Comparison()
    variance = hac_variance(differences, default_lags(count, horizon) if lags is None else lags)
    if variance == 0:
        return Comparison(0.0, 1.0) if not differences.any() else Comparison()
    correction = (count + 1 - 2 * horizon + horizon * (horizon - 1) / count) / count
    statistic = float(differences.mean() * np.sqrt(correction * count / variance))
    return Comparison(statistic, float(2 * stdtr(count - 1, -abs(statistic))))
