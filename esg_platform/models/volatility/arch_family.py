"""EGARCH, and GJR-GARCH with Hansen's skew-t errors, both fitted by `arch`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from esg_platform.features.arrays import Array
from esg_platform.models.base import FitError, Training
from esg_platform.models.volatility import HORIZONS
from esg_platform.models.volatility.garch import Garch, GarchFit, scale_of


def _fit(returns: Array, **model: Any) -> Any:
    from arch import arch_model

    result = arch_model(returns, o=1, rescale=False, **model).fit(disp="off", show_warning=False)
    if result.convergence_flag:
        raise FitError("the likelihood did not converge")
    return result


@dataclass(frozen=True)
class SkewedGjr(Garch):
    asymmetric: bool = True

    def fit(self, training: Training, seed: int) -> GarchFit:
        returns = training.inputs.to_series().to_numpy()
        scale = scale_of(returns)
        mean, omega, alpha, gamma, beta, freedom, _ = _fit(returns / scale, dist="skewt").params
        return GarchFit(
            mean * scale, omega * scale**2, alpha, alpha + gamma, beta, freedom, scale**2
        )


@dataclass(frozen=True)
class EgarchFit:
    scale: float
    mean: float
    parameters: Array  # omega, alpha, gamma, beta
    residuals: Array

    def forecast(self, returns: Array, first: int = 0) -> Array:
        """Days after the first average over the training residuals, which needs no simulation."""
        from arch.univariate import EGARCH

        shocks = np.append(returns / self.scale - self.mean, 0)
        bounds = np.tile([1e-6, 1e4], (len(shocks), 1))
        tomorrow = EGARCH(1, 1, 1).compute_variance(
            self.parameters, shocks, np.empty_like(shocks), 0.0, bounds
        )
        omega, alpha, gamma, beta = self.parameters
        news = (
            omega + alpha * (np.abs(self.residuals) - np.sqrt(2 / np.pi)) + gamma * self.residuals
        )
        decay = beta ** np.arange(max(HORIZONS))
        growth = np.exp(np.outer(decay[:-1], news)).mean(axis=1).cumprod()
        daily = tomorrow[first + 1 :, None] ** decay * np.append(1, growth)
        days = np.array(HORIZONS)
        return daily.cumsum(axis=1)[:, days - 1] / days * self.scale**2


@dataclass(frozen=True)
class Egarch(Garch):
    asymmetric: bool = True

    def fit(self, training: Training, seed: int) -> Any:
        returns = training.inputs.to_series().to_numpy()
        scale = scale_of(returns)
        result = _fit(returns / scale, vol="EGARCH", dist="t")
        parameters = result.params.to_numpy().copy()
        # The mean of an exponential of fat tails would rest on the one largest residual.
        return EgarchFit(scale, parameters[0], parameters[1:5], np.clip(result.std_resid, -6, 6))
