"""Corsi's heterogeneous autoregression on daily, weekly and monthly variance."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from esg_platform.features.arrays import Array
from esg_platform.models.base import FitError, Model, Training

REWEIGHTINGS = 4


@dataclass(frozen=True)
class Har(Model):
    """One regression for each horizon. Bars with a range use it, others their squared return."""

    @staticmethod
    def inputs(panel: pl.DataFrame) -> pl.DataFrame:
        variance = pl.coalesce("garman_klass_variance", "realised_variance")
        means = {f"mean_{days}": variance.rolling_mean(days).over("symbol") for days in (1, 5, 22)}
        return panel.select(constant=pl.repeat(1e-4, pl.len()), **means)

    def fit(self, training: Training, seed: int) -> Array:
        inputs = training.inputs.to_numpy().T
        return np.column_stack([_regress(inputs, target) for target in training.targets.T])

    def predict(self, fitted: Array, inputs: pl.DataFrame, first: int) -> Array:
        return inputs[first:].to_numpy() @ fitted


def _regress(inputs: Array, target: Array) -> Array:
    """Weights of 1/forecast² minimise QLIKE; non-negative terms keep the forecast positive."""
    from scipy.optimize import nnls

    columns = np.vstack([inputs, target])
    columns = columns.compress(np.isfinite(columns.sum(axis=0)), axis=1)
    if not columns[1].any():
        raise FitError("the price never moves")
    mean = columns[-1].mean()
    forecast = (columns[-2] + mean) / 2
    for _ in range(REWEIGHTINGS):
        # Any root of the cross products has the same solution as the rows, and is far smaller.
        values, vectors = np.linalg.eigh((columns / forecast**2) @ columns.T)
        root = np.sqrt(values.clip(0))[:, None] * vectors.T
        weights, _ = nnls(root[:, :-1], root[:, -1])
        forecast = np.maximum(weights @ columns[:-1], mean / 100)
    return weights
