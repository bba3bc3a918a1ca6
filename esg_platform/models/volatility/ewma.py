"""RiskMetrics: an exponentially weighted mean of squared returns, flat over the horizon."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from esg_platform.features.arrays import Array
from esg_platform.models.base import Model, Training
from esg_platform.models.volatility import HORIZONS

DECAY = 0.94
FEWEST_RETURNS = 5


@dataclass(frozen=True)
class Ewma(Model):
    pooled = True  # it learns nothing, so one block serves all symbols
    in_threads = True
    min_rows = most_rows = 0

    @staticmethod
    def inputs(panel: pl.DataFrame) -> pl.DataFrame:
        mean = pl.col("realised_variance").ewm_mean(alpha=1 - DECAY, min_samples=FEWEST_RETURNS)
        return panel.select(mean.over("symbol"))

    def fit(self, training: Training, seed: int) -> None:
        return None

    def predict(self, fitted: None, inputs: pl.DataFrame, first: int) -> Array:
        return np.tile(inputs[first:].to_numpy(), len(HORIZONS))
