"""GARCH, corrected by a support vector regression on what it leaves out: ranges and signs."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from esg_platform.features.arrays import Array
from esg_platform.models.base import Model, Training
from esg_platform.models.svr import SvrFit, SvrSettings, fit_svr
from esg_platform.models.volatility.garch import GarchFit, fit_garch
from esg_platform.models.volatility.har import Har

SETTINGS = SvrSettings(cost=0.1, epsilon=0.3, gamma=0.05)
MOST_ROWS = 1500  # the fit's time grows with their square
SOFTENING = 0.1  # keeps the log of a day without a move finite


@dataclass(frozen=True)
class SvrGarchFit:
    garch: GarchFit
    corrections: list[SvrFit]
    factors: Array  # from the typical value that the regression finds to the mean


@dataclass(frozen=True)
class SvrGarch(Model):
    settings: SvrSettings = SETTINGS

    @staticmethod
    def inputs(panel: pl.DataFrame) -> pl.DataFrame:
        return Har.inputs(panel).drop("constant").with_columns(panel["log_return"])

    def fit(self, training: Training, seed: int) -> SvrGarchFit:
        garch = fit_garch(training.inputs["log_return"].to_numpy())
        variances, inputs = _features(garch, training.inputs, 0)
        corrections, factors = [], []
        for ratio in (training.targets / variances).T:
            known = np.flatnonzero(np.isfinite(ratio + inputs.sum(axis=1)))
            rows = known[:: 1 + len(known) // MOST_ROWS]
            corrections.append(
                fit_svr(inputs[rows], np.log(ratio[rows] + SOFTENING), self.settings)
            )
            factors.append(np.mean(ratio[known] / np.exp(corrections[-1].predict(inputs[known]))))
        return SvrGarchFit(garch, corrections, np.array(factors))

    def predict(self, fitted: SvrGarchFit, inputs: pl.DataFrame, first: int) -> Array:
        variances, known = _features(fitted.garch, inputs, first)
        logs = np.column_stack([correction.predict(known) for correction in fitted.corrections])
        return variances * np.exp(logs) * fitted.factors


def _features(garch: GarchFit, inputs: pl.DataFrame, first: int) -> tuple[Array, Array]:
    returns = inputs["log_return"].to_numpy()
    variances = garch.forecast(returns, first)
    tomorrow = variances[:, :1]
    recent = np.log(inputs[first:].drop("log_return").to_numpy() / tomorrow + SOFTENING)
    return variances, np.hstack(
        [recent, returns[first:, None] / np.sqrt(tomorrow), np.log(tomorrow)]
    )
