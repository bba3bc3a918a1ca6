"""RBF support vector regression on standardised inputs."""

from dataclasses import dataclass

import numpy as np

from esg_platform.features.arrays import Array


@dataclass(frozen=True)
class SvrSettings:
    cost: float
    epsilon: float
    gamma: float


@dataclass(frozen=True)
class SvrFit:
    means: Array
    scales: Array
    gamma: float
    support: Array
    weights: Array
    intercept: float

    def predict(self, inputs: Array) -> Array:
        scaled = (inputs - self.means) / self.scales
        return _kernel(scaled, self.support, self.gamma) @ self.weights + self.intercept


def fit_svr(inputs: Array, target: Array, settings: SvrSettings) -> SvrFit:
    """The kernel is one matrix product here; libsvm would compute it an entry at a time."""
    from sklearn.svm import SVR

    means, scales = inputs.mean(axis=0), np.where(np.ptp(inputs, axis=0) > 0, inputs.std(axis=0), 1)
    scaled = (inputs - means) / scales
    machine = SVR(kernel="precomputed", C=settings.cost, epsilon=settings.epsilon)
    machine.fit(_kernel(scaled, scaled, settings.gamma), target)
    return SvrFit(
        means,
        scales,
        settings.gamma,
        scaled[machine.support_],
        machine.dual_coef_[0],
        machine.intercept_[0],
    )


def _kernel(one: Array, other: Array, gamma: float) -> Array:
    exponent = (2 * gamma * one) @ other.T
    exponent -= gamma * (one**2).sum(axis=1)[:, None]
    exponent -= gamma * (other**2).sum(axis=1)
    return np.exp(exponent, out=exponent)
