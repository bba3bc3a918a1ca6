"""Filtered historical simulation: past returns over the ensemble's forecast of their deviation,
scaled by today's forecast. Each horizon has its own sample, so no rule stretches one day to ten."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from esg_platform.features.arrays import Array
from esg_platform.models.base import Model, Training
from esg_platform.models.risk import CASES, HORIZONS
from esg_platform.models.risk.tails import sample_tail, scaled, student_tail

FEWEST_LOSSES = 100


@dataclass(frozen=True)
class Tails:
    pool: Array
    own: dict[str, Array]


@dataclass(frozen=True)
class FilteredHistory(Model):
    """A symbol's tail is shrunk to its pool's, and the pool's to Student's t."""

    pooled = in_threads = True
    min_rows = 0
    outputs = 2 * len(CASES)

    prior_freedom: float = 5
    # The number of independent losses at which a sample gets half the weight.
    pool_half_weight: int = 250
    own_half_weight: int = 2000

    @staticmethod
    def inputs(panel: pl.DataFrame) -> pl.DataFrame:
        return panel.select("symbol", *(f"deviation_{days}" for days in HORIZONS))

    def fit(self, training: Training, seed: int) -> Tails:
        deviations = training.inputs.drop("symbol").to_numpy()
        losses = -training.targets / np.where(deviations > 0, deviations, np.nan)  # cash has none
        prior = np.stack([student_tail(self.prior_freedom)] * len(HORIZONS), axis=1)
        rows_of = training.inputs.with_row_index().group_by("symbol").agg("index")
        # Symbols crash together, so a crowd counts as the root of its size.
        crowd = len(losses) / max(pl.Series(training.dates).n_unique(), 1)
        pool = _shrunk(losses, prior, self.pool_half_weight * np.sqrt(crowd))
        own = {
            symbol: _shrunk(losses[rows.to_numpy()], pool, self.own_half_weight)
            for symbol, rows in zip(rows_of["symbol"], rows_of["index"], strict=True)
        }
        return Tails(pool, own)

    def predict(self, fitted: Tails, inputs: pl.DataFrame, first: int) -> Array:
        symbols = inputs["symbol"][first:]
        chosen = symbols.replace_strict(list(fitted.own), range(1, len(fitted.own) + 1), default=0)
        tails = np.stack([fitted.pool, *fitted.own.values()])[chosen.cast(pl.UInt32).to_numpy()]
        return scaled(tails, inputs[first:].drop("symbol").to_numpy())


def _shrunk(losses: Array, prior: Array, half_weight: float) -> Array:
    tails = prior.copy()
    for column, days in enumerate(HORIZONS):
        known = losses[np.isfinite(losses[:, column]), column]
        if len(known) >= FEWEST_LOSSES:
            weight = len(known) / (len(known) + half_weight * days)
            tails[:, column] += weight * (sample_tail(known) - prior[:, column])
    return tails
