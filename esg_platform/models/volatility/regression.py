"""A ridge gamma regression with a log link. Its deviance is QLIKE."""

from dataclasses import dataclass

import numpy as np

from esg_platform.features.arrays import Array
from esg_platform.models.base import FitError
from esg_platform.models.volatility import HORIZONS
from esg_platform.models.volatility.pooled import Pooled, Sample

# Overlapping targets repeat themselves, so longer horizons are shrunk more.
REPETITION = {1: 1, 5: 3, 21: 10}
SHARED = ("market__", "vix__", "long_run__level")
TOLERANCE, MOST_STEPS = 1e-5, 200


@dataclass(frozen=True)
class Lines:
    """One for each horizon."""

    intercepts: Array
    slopes: Array
    means: Array
    lowest: Array
    highest: Array

    def centred(self, inputs: Array) -> Array:
        # A log-linear model explodes beyond the range that it was fitted on.
        return np.clip(inputs, self.lowest, self.highest) - self.means


@dataclass(frozen=True)
class Regression(Pooled):
    own_penalty: float = 200
    shared_penalty: float = 40  # for each symbol: a date's rows are one observation of the market

    def learn(self, sample: Sample) -> Lines:
        means = sample.inputs.mean(axis=0, dtype=float)
        centred = sample.inputs - means
        deviations = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
        is_shared = [name.startswith(SHARED) for name in sample.names]
        weights = np.where(is_shared, self.shared_penalty * sample.rows_per_date, self.own_penalty)
        penalties = np.outer([REPETITION[h] for h in HORIZONS], weights * (deviations + 1e-3) ** 2)
        intercepts, slopes = gamma_ridge(centred, sample.targets.T, penalties)
        limits = sample.inputs.min(axis=0), sample.inputs.max(axis=0)
        return Lines(intercepts, slopes, means, *limits)

    def log_ratios(self, learned: Lines, inputs: Array) -> Array:
        return learned.intercepts + learned.centred(inputs) @ learned.slopes.T

    def contributions(self, learned: Lines, inputs: Array) -> list[Array]:
        return [learned.centred(inputs) * slopes for slopes in learned.slopes]


def gamma_ridge(centred: Array, targets: Array, penalties: Array) -> tuple[Array, Array]:
    """For each row of `targets` and `penalties`, the intercept and slopes that minimise

        sum(target / forecast + log(forecast)) + sum(penalty × slope²) / 2.

    The expected curvature is the inputs' own, whatever the target and the slopes. So it is found
    once, where scikit-learn, the reference in the tests, finds one for each step and target.
    """
    from scipy.optimize import minimize

    count = len(centred)
    curvatures = centred.T @ centred + penalties[:, :, None] * np.eye(centred.shape[1])
    whiten = np.linalg.inv(np.linalg.cholesky(curvatures / count))
    targets = np.ascontiguousarray(targets)

    def slopes_of(variables: Array) -> Array:
        return np.vecmat(variables.reshape(penalties.shape), whiten)

    def objective(variables: Array) -> tuple[float, Array]:
        """With the best intercepts, which make the ratios average one."""
        slopes = slopes_of(variables)
        ratios = targets * np.exp(-slopes @ centred.T)
        scales = ratios.mean(axis=1, keepdims=True)
        loss = np.log(scales).sum() + (penalties * slopes**2).sum() / (2 * count)
        gradient = (penalties * slopes - ratios @ centred / scales) / count
        return loss, np.matvec(whiten, gradient).ravel()

    options = {"gtol": TOLERANCE, "ftol": 0, "maxiter": MOST_STEPS}
    start = np.zeros(penalties.size)
    result = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
    if not result.success:
        raise FitError(f"the regression did not converge: {result.message}")
    slopes = slopes_of(result.x)
    return np.log((targets * np.exp(-slopes @ centred.T)).mean(axis=1)), slopes
