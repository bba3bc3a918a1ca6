"""Processes for green assets: the svr-garch paper's, or one fitted to a real series."""

import math

import numpy as np

from esg_platform.errors import UserError
from esg_platform.features.arrays import Array
from esg_platform.models.base import FitError
from esg_platform.models.skew_t import SkewT
from esg_platform.models.volatility.garch import conditional_variances, fit_garch, scale_of
from esg_platform.sources.simulated.paths import Process

PAPER = {
    "mean": 0.0005,
    "volatility": 0.03,
    "alpha": 0.1,
    "beta": 0.85,
    "skewness": 2.8,
    "kurtosis": 34.12,
    "autocorrelation": 0.0,
}
FEWEST_RETURNS = 100


def green_asset(like: Process | None = None, **chosen: float) -> Process:
    """The paper's baseline, or `like`, with the chosen parameters changed."""
    if {"slant", "freedom"} & chosen.keys() and {"skewness", "kurtosis"} & chosen.keys():
        raise UserError("Give --slant and --freedom, or --skewness and --kurtosis, not both.")
    if {"omega", "volatility"} <= chosen.keys() or chosen.get("volatility", 1) <= 0:
        raise UserError("Give a positive --volatility or --omega, not both.")
    own = vars(like) if like else {}
    given = PAPER | own | chosen
    shocks = like.shocks if like else SkewT.with_moments(PAPER["skewness"], PAPER["kurtosis"])
    if {"skewness", "kurtosis"} & chosen.keys():
        shocks = SkewT.with_moments(
            chosen.get("skewness", shocks.skewness), chosen.get("kurtosis", shocks.kurtosis)
        )
    else:
        shocks = SkewT(chosen.get("slant", shocks.slant), chosen.get("freedom", shocks.freedom))
    if "volatility" in chosen or "omega" not in given:
        # Without a long-run variance, omega stays what it is at the baseline's persistence.
        decay = 1 - (given["alpha"] + given["beta"])
        decay = decay if decay > 0 else 1 - PAPER["alpha"] - PAPER["beta"]
        given["omega"] = (
            given["volatility"]
            * given["volatility"]
            * max(1 - given["autocorrelation"] ** 2, 1e-12)
            * decay
        )
    return Process(
        given["mean"],
        given["omega"],
        given["alpha"],
        given["beta"],
        shocks,
        given["autocorrelation"],
        given.get("start_variance"),
    )


def fit_process(returns: Array) -> Process:
    """By maximum likelihood. Its paths start from the variance that follows the last return."""
    from scipy.optimize import minimize

    if len(returns) < FEWEST_RETURNS:
        raise UserError(
            f"A fit needs {FEWEST_RETURNS} daily returns, and there are {len(returns)}."
        )
    try:
        scale = scale_of(returns)
        start = fit_garch(returns / scale)
    except FitError as error:
        raise UserError(f"No process fits these returns: {error}.") from None
    scaled = returns / scale

    def filtered(values: Array) -> tuple[Array, Array]:
        mean, autocorrelation, omega, alpha, beta = values[:5]
        errors = scaled[1:] - mean - autocorrelation * (scaled[:-1] - mean)
        return errors, conditional_variances(errors, omega, alpha, alpha, beta, 1.0)

    def loss(values: Array) -> float:
        errors, variances = filtered(values)
        density = SkewT(values[5], 1 / values[6]).log_density(errors / np.sqrt(variances[:-1]))
        return float(np.mean(np.log(variances[:-1]) / 2 - density))

    # The likelihood is flat in the slant at zero, so start on the side that the data leans to.
    lean = math.copysign(0.5, np.mean(scaled) - np.median(scaled))
    result = minimize(
        loss,
        [
            scaled.mean(),
            0,
            start.omega,
            start.rise,
            start.beta * 0.999,
            lean,
            1 / min(start.degrees_of_freedom, 50),
        ],
        method="SLSQP",
        bounds=[(-1, 1), (-0.9, 0.9), (1e-6, 5), (0, 1), (0, 1), (-30, 30), (1 / 200, 1 / 2.1)],
        constraints={"type": "ineq", "fun": lambda values: 0.9999 - values[3] - values[4]},
        options={"ftol": 1e-10, "maxiter": 300},
    )
    if not result.success:
        raise UserError(f"No process fits these returns: {result.message}.")
    mean, autocorrelation, omega, alpha, beta, slant, tail = map(float, result.x)
    tomorrow = float(filtered(result.x)[1][-1])
    return Process(
        mean * scale,
        omega * scale**2,
        alpha,
        beta,
        SkewT(slant, 1 / tail),
        autocorrelation,
        tomorrow * scale**2,
    )
