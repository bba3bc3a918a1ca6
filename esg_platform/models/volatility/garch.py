"""GARCH(1,1) and GJR-GARCH by maximum likelihood, with an analytic gradient.

    variance[t] = omega + (rise if shock[t-1] >= 0 else fall) * shock[t-1]² + beta * variance[t-1]

The recursion is a linear filter. Running it backwards gives the whole gradient at the cost of one
more pass, where `arch`, the reference in the tests, takes a pass for each parameter.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import digamma, gammaln

from esg_platform.features.arrays import Array, decayed_sums
from esg_platform.models.base import FitError, Model, Training
from esg_platform.models.volatility import HORIZONS

# For returns of unit variance: mean, omega, rise, fall, beta, 1 / degrees of freedom.
BOUNDS = np.array([(-1, 1), (1e-8, 10), (0, 1), (0, 2), (0, 1), (1 / 500, 1 / 2.05)])
TYPICAL_ERRORS = np.array([1, 0.25, 0.7, 1, 0.7, 1])  # the optimiser wants like-sized steps
PERSISTENCE = np.array([0, 0, 0.5, 0.5, 1, 0])
STARTS = [(0.015, 0.07, 0.915), (0.1, 0.1, 0.8), (0.45, 0.05, 0.5)]  # omega, alpha, beta


@dataclass(frozen=True)
class GarchFit:
    mean: float
    omega: float
    rise: float
    fall: float
    beta: float
    degrees_of_freedom: float
    start: float

    def forecast(self, returns: Array, first: int = 0) -> Array:
        """The mean variance over each horizon that follows each return from `first`."""
        shocks = returns - self.mean
        tomorrow = conditional_variances(
            shocks, self.omega, self.rise, self.fall, self.beta, self.start
        )
        decay = ((self.rise + self.fall) / 2 + self.beta) ** np.arange(max(HORIZONS))
        drift = self.omega * (decay.cumsum() - decay)
        days = np.array(HORIZONS)
        total = tomorrow[first + 1 :, None] * decay.cumsum()[days - 1] + drift.cumsum()[days - 1]
        return total / days


@dataclass(frozen=True)
class Garch(Model):
    asymmetric: bool = False

    @staticmethod
    def inputs(panel: pl.DataFrame) -> pl.DataFrame:
        return panel.select("log_return")

    def fit(self, training: Training, seed: int) -> GarchFit:
        return fit_garch(training.inputs.to_series().to_numpy(), asymmetric=self.asymmetric)

    def predict(self, fitted: GarchFit, inputs: pl.DataFrame, first: int) -> Array:
        return fitted.forecast(inputs.to_series().to_numpy(), first)


def scale_of(returns: Array) -> float:
    if returns.std() < 1e-8:
        raise FitError("the price never moves")
    return float(returns.std())


def fit_garch(returns: Array, *, asymmetric: bool = False, student: bool = True) -> GarchFit:
    """The recursion starts at the mean squared residual."""
    from scipy.optimize import minimize

    scale = scale_of(returns)
    scaled = returns / scale
    # Maps the optimiser's variables to the six parameters; a symmetric model ties fall to rise.
    free = [0, 1, 2, *([3] if asymmetric else []), 4, *([5] if student else [])]
    steps = TYPICAL_ERRORS[free]
    spread = np.eye(6)[:, free] * steps
    if not asymmetric:
        spread[3] = spread[2]
    persistence = PERSISTENCE @ spread

    def objective(variables: Array) -> tuple[float, Array]:
        loss, gradient = _negative_log_likelihood(spread @ variables, scaled, student)
        return loss, gradient @ spread

    for omega, alpha, beta in STARTS:
        result = minimize(
            objective,
            np.array([scaled.mean(), omega, alpha, alpha, beta, 1 / 6])[free] / steps,
            jac=True,
            method="SLSQP",
            bounds=BOUNDS[free] / steps[:, None],
            constraints={
                "type": "ineq",
                "fun": lambda v: 1 - persistence @ v,
                "jac": lambda _: -persistence,
            },
            options={"ftol": 1e-11, "maxiter": 200},
        )
        if result.success:
            mean, omega, rise, fall, beta, tail = map(float, spread @ result.x)
            start = float(np.mean((returns - mean * scale) ** 2))
            freedom = 1 / tail if student else np.inf
            return GarchFit(mean * scale, omega * scale**2, rise, fall, beta, freedom, start)
    raise FitError(f"the likelihood did not converge: {result.message}")


def conditional_variances(
    shocks: Array, omega: float, rise: float, fall: float, beta: float, start: float
) -> Array:
    """The variance of each shock, and of the one after the last."""
    news = np.empty(len(shocks) + 1)
    news[0] = ((rise + fall) / 2 + beta) * start
    news[1:] = (rise * shocks + (fall - rise) * np.minimum(shocks, 0)) * shocks
    return decayed_sums(news + omega, beta)


def _negative_log_likelihood(
    parameters: Array, returns: Array, student: bool
) -> tuple[float, Array]:
    """Per observation, with its gradient."""
    mean, omega, rise, fall, beta, tail = parameters
    count, shocks = len(returns), returns - mean
    squares = shocks * shocks
    start = squares.sum() / count
    variances = conditional_variances(shocks[:-1], omega, rise, fall, beta, start)
    precision = 1 / variances
    surprise = squares * precision
    loss = np.log(variances).sum() / 2
    if student:
        freedom = 1 / tail
        excess, half = freedom - 2, (freedom + 1) / 2
        log_kernel = np.log(1 + surprise / excess).sum()
        weights = (freedom + 1) / (excess + surprise)
        constant = gammaln(freedom / 2) - gammaln(half) + np.log(np.pi * excess) / 2
        loss += half * log_kernel + count * constant
        by_constant = digamma(freedom / 2) - digamma(half) + 1 / excess
        by_tail = -(log_kernel - weights @ surprise / excess + count * by_constant) / 2 * freedom**2
        weighted_precision = weights * precision
    else:
        loss += (surprise.sum() + count * np.log(2 * np.pi)) / 2
        weighted_precision, by_tail = precision, 0.0

    by_variance = (1 - weighted_precision * squares) * precision / 2
    by_news = decayed_sums(by_variance[::-1], beta)[::-1].copy()
    by_start, later = by_news[0], by_news[1:]
    falls = np.minimum(shocks[:-1], 0)
    weighted_falls = later * falls
    by_fall = weighted_falls @ falls
    by_mean = -weighted_precision @ shocks - 2 * (
        rise * (later @ shocks[:-1])
        + (fall - rise) * weighted_falls.sum()
        + by_start * ((rise + fall) / 2 + beta) * shocks.sum() / count
    )
    gradient = [
        by_mean,
        by_news.sum(),
        later @ squares[:-1] - by_fall + by_start * start / 2,
        by_fall + by_start * start / 2,
        later @ variances[:-1] + by_start * start,
        by_tail,
    ]
    return loss / count, np.array(gradient) / count
