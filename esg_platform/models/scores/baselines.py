"""The last score, with and without the mean past change. Both give the base rate of downgrades."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from esg_platform.features.arrays import Array
from esg_platform.models.base import Model, Training
from esg_platform.models.scores import OUTPUTS

FEWEST_FOR_AN_INTERVAL = 19


@dataclass(frozen=True)
class Drift(Model):
    pooled = True
    min_rows = 0
    outputs = len(OUTPUTS)

    drifts: bool = True

    @staticmethod
    def inputs(panel: pl.DataFrame) -> pl.DataFrame:
        return panel.select("years_ahead", "fall")

    def fit(self, training: Training, seed: int) -> Array:
        known = np.isfinite(training.targets[:, 0])
        changes, (years, fall) = training.targets[known, 0], training.inputs.to_numpy()[known].T
        if not known.any():
            return np.array([0, np.nan, np.nan, np.nan])
        drift = changes.sum() / years.sum() if self.drifts else 0
        errors = (changes - drift * years) / np.sqrt(years)
        bounds = (
            np.quantile(errors, [0.05, 0.95], method="weibull")
            if len(errors) >= FEWEST_FOR_AN_INTERVAL
            else [np.nan] * 2
        )
        return np.array([drift, *bounds, np.mean(changes <= fall)])

    def predict(self, fitted: Array, inputs: pl.DataFrame, first: int) -> Array:
        years = inputs["years_ahead"].to_numpy()[first:, None]
        change = fitted[0] * years
        return np.hstack(
            [change, change + fitted[1:3] * np.sqrt(years), np.full_like(years, fitted[3])]
        )
