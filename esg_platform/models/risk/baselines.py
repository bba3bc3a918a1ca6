"""The two methods that users would otherwise run."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from esg_platform.features.arrays import Array
from esg_platform.models.base import Model, Training
from esg_platform.models.risk import CASES, HORIZONS, LEVELS
from esg_platform.models.risk.tails import normal_tail, rolling_tails, scaled
from esg_platform.models.volatility.ewma import Ewma


@dataclass(frozen=True)
class NormalEwma(Ewma):
    """RiskMetrics: normal returns, scaled by the root of the horizon."""

    outputs = 2 * len(CASES)

    def predict(self, fitted: None, inputs: pl.DataFrame, first: int) -> Array:
        return scaled(
            normal_tail()[None, :, None, :], np.sqrt(inputs[first:].to_numpy() * HORIZONS)
        )


@dataclass(frozen=True)
class Historical(Model):
    """The tail of the last 500 returns over the horizon, which overlap beyond one day."""

    min_rows = 0
    outputs = 2 * len(CASES)

    window: int = 500

    @staticmethod
    def inputs(panel: pl.DataFrame) -> pl.DataFrame:
        sums = (
            pl.col("log_return").rolling_sum(days).over("symbol").alias(str(days))
            for days in HORIZONS
        )
        return panel.select(sums).select(-(pl.all().exp() - 1))

    def fit(self, training: Training, seed: int) -> None:
        return None

    def predict(self, fitted: None, inputs: pl.DataFrame, first: int) -> Array:
        tails = np.full((inputs.height - first, 2, len(HORIZONS), len(LEVELS)), np.nan)
        start = max(first, self.window + max(HORIZONS) - 2)
        if start < inputs.height:
            for horizon, losses in enumerate(inputs):
                found = rolling_tails(losses.to_numpy()[start - self.window + 1 :], self.window)
                tails[start - first :, :, horizon] = found.swapaxes(0, 1)
        return tails.reshape(len(tails), -1)
