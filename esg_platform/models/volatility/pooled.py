"""What the pooled models share: they predict the log of variance over the symbol's usual one."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from esg_platform.features.arrays import Array
from esg_platform.features.volatility_inputs import volatility_inputs
from esg_platform.models.base import FitError, Model, Training
from esg_platform.models.volatility import HORIZONS

MOST_ROWS = 250_000
# The first move after a stale stretch is thousands of times its usual variance.
LARGEST_TARGET = 100


@dataclass(frozen=True)
class Sample:
    """The rows whose outcome is known at every horizon, so that the horizons can share work."""

    names: list[str]
    inputs: Array
    targets: Array
    rows_per_date: float
    seed: int


@dataclass(frozen=True)
class Pooled(Model):
    version = 4
    pooled = in_threads = True
    min_rows = 500
    most_rows = MOST_ROWS

    @staticmethod
    def inputs(panel: pl.DataFrame) -> pl.DataFrame:
        return volatility_inputs(panel, HORIZONS)

    @abstractmethod
    def learn(self, sample: Sample) -> Any: ...

    @abstractmethod
    def log_ratios(self, learned: Any, inputs: Array) -> Array:
        """A column for each horizon."""

    def contributions(self, learned: Any, inputs: Array) -> list[Array]:
        """For each horizon, each input's share of the log ratio, if the model can tell."""
        return []

    def fit(self, training: Training, seed: int) -> Any:
        targets = training.targets / training.inputs[["usual_variance"]].to_numpy()
        is_known = np.isfinite(targets).all(axis=1)
        if is_known.sum() < self.min_rows / 2:
            raise FitError("too few outcomes are known")
        inputs = _relative(training.inputs).filter(is_known)
        crowd = inputs.height / pl.Series(training.dates[is_known]).n_unique()
        targets = np.minimum(targets[is_known], LARGEST_TARGET)
        return self.learn(Sample(inputs.columns, inputs.to_numpy(), targets, crowd, seed))

    def predict(self, fitted: Any, inputs: pl.DataFrame, first: int) -> Array:
        log_ratios = self.log_ratios(fitted, _relative(inputs[first:]).to_numpy())
        return inputs[first:][["usual_variance"]].to_numpy() * np.exp(log_ratios)

    def explain(self, fitted: Any, inputs: pl.DataFrame) -> list[pl.DataFrame]:
        known = _relative(inputs)
        terms = self.contributions(fitted, known.to_numpy())
        return [pl.DataFrame(values, known.columns, orient="row") for values in terms]


def _relative(inputs: pl.DataFrame) -> pl.DataFrame:
    return inputs.drop("usual_variance").fill_null(0)
