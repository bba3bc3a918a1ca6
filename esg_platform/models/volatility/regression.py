"""A ridge gamma regression with a log link. Its deviance is QLIKE."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from esg_platform.features.arrays import Array
from esg_platform.models.volatility.pooled import Pooled, Sample

# Overlapping targets repeat themselves, so longer horizons are shrunk more.
REPETITION = {1: 1, 5: 3, 21: 10}
SHARED = ("market__", "vix__", "long_run__level")


@dataclass(frozen=True)
class Line:
    intercept: float
    slopes: Array
    means: Array
    lowest: Array
    highest: Array

    def terms(self, inputs: pl.DataFrame) -> Array:
        # A log-linear model explodes beyond the range that it was fitted on.
        return (np.clip(inputs.to_numpy(), self.lowest, self.highest) - self.means) * self.slopes


@dataclass(frozen=True)
class Regression(Pooled):
    own_penalty: float = 200
    shared_penalty: float = 40  # for each symbol: a date's rows are one observation of the market

    def learn(self, sample: Sample) -> Line:
        from sklearn.linear_model import GammaRegressor

        inputs = sample.inputs.to_numpy().astype(float)
        is_shared = [name.startswith(SHARED) for name in sample.inputs.columns]
        penalties = np.where(
            is_shared, self.shared_penalty * sample.rows_per_date, self.own_penalty
        )
        # Scaling a column is the same as changing its penalty.
        scales = (inputs.std(axis=0) + 1e-3) * np.sqrt(penalties / self.own_penalty)
        means, alpha = (
            inputs.mean(axis=0),
            self.own_penalty * REPETITION[sample.horizon] / len(inputs),
        )
        fit = GammaRegressor(alpha=alpha, solver="newton-cholesky").fit(
            (inputs - means) / scales, sample.target
        )
        return Line(
            fit.intercept_, fit.coef_ / scales, means, inputs.min(axis=0), inputs.max(axis=0)
        )

    def log_ratio(self, learned: Line, inputs: pl.DataFrame) -> Array:
        return learned.intercept + learned.terms(inputs).sum(axis=1)

    def contributions(self, learned: Line, inputs: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame(learned.terms(inputs), inputs.columns, orient="row")
