"""Small pooled networks on the last days' inputs, trained on QLIKE."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from esg_platform.features.arrays import Array
from esg_platform.features.volatility_inputs import volatility_inputs
from esg_platform.models.base import FitError, Model, Training
from esg_platform.models.networks.spec import Architecture, Cell, Member, Rows, Trained
from esg_platform.models.volatility import HORIZONS
from esg_platform.models.volatility.pooled import LARGEST_TARGET

STEPS = 5
READ = [
    "recent_volatility__range_0.5", "recent_volatility__range_6", "recent_volatility__range_20",
    "recent_volatility__squares_6", "long_run__history", "long_run__squares",
    "returns__1", "returns__21", "volume__today", "earnings__lift_1", "earnings__lift_5",
    "earnings__lift_21", "market__recent_volatility_range_2", "vix__fast",
]  # fmt: skip
# Every fit draws this many rows, so that all of them share one compiled loop.
TRAINING_ROWS, VALIDATION_ROWS = 16_384, 4096
VALIDATION_SHARE = 0.2


@dataclass(frozen=True)
class Network(Model):
    pooled = True
    min_rows = 2000

    cell: Cell = "lstm"
    units: int = 16
    replicates: int = 2

    @staticmethod
    def inputs(panel: pl.DataFrame) -> pl.DataFrame:
        days = volatility_inputs(panel, HORIZONS).with_columns(panel["symbol"])
        lags = (
            pl.col(READ).shift(lag).over("symbol").name.suffix(f" {lag}")
            for lag in reversed(range(STEPS))
        )
        return days.select("usual_variance", *(lagged.fill_null(0) for lagged in lags))

    def fit(self, training: Training, seed: int) -> list[Trained]:
        from esg_platform.models.networks.trainer import train

        targets = training.targets / training.inputs[["usual_variance"]].to_numpy()
        known = np.flatnonzero(np.isfinite(targets).all(axis=1))
        split = (
            training.dates[known[int(len(known) * (1 - VALIDATION_SHARE))]]
            if len(known)
            else training.dates[0]
        )
        # The gap keeps the training targets' windows out of the validation period.
        early = known[training.dates[known] < split - np.timedelta64(31, "D")]
        if not len(early):
            raise FitError("too few outcomes are known")
        random = np.random.default_rng(seed)

        def draw(rows: Array, count: int) -> Rows:
            drawn = random.choice(rows, count, replace=len(rows) < count)
            return Rows(
                _windows(training.inputs[drawn]), np.minimum(targets[drawn], LARGEST_TARGET)
            )

        validation = draw(known[training.dates[known] >= split], VALIDATION_ROWS)
        members = [
            Member(
                Architecture(self.cell, (self.units,)),
                draw(early, TRAINING_ROWS),
                validation,
                seed + number,
                "adam",
                0.003,
                256,
                20,
                2,
                "qlike",
            )
            for number in range(self.replicates)
        ]
        if networks := [network for network in train(members) if not network.diverged]:
            return networks
        raise FitError("training diverged")

    def predict(self, fitted: list[Trained], inputs: pl.DataFrame, first: int) -> Array:
        log_ratios = [network.predict(_windows(inputs[first:])) for network in fitted]
        return inputs[first:][["usual_variance"]].to_numpy() * np.exp(np.mean(log_ratios, axis=0))


def _windows(inputs: pl.DataFrame) -> Array:
    return inputs.drop("usual_variance").to_numpy().reshape(-1, STEPS, len(READ))
