"""Keras's Adam, Adagrad and Nadam as one rule, so that one compiled loop serves all three.

With gradient g, each step has its own seven coefficients:

    mean    <- a mean + b g
    squares <- c squares + d g^2
    weight  <- weight - (e mean + f g) / (sqrt(squares) + h)
"""

from collections.abc import Sequence

import numpy as np

from esg_platform.models.networks.spec import Floats, Optimiser

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7
FIRST_SQUARES = {"adam": 0.0, "nadam": 0.0, "adagrad": 0.1 + EPSILON}
NO_CHANGE = np.array([1, 0, 1, 0, 0, 0, 1], np.float32)

# Nadam's momentum at each step from 1, and its running product. Both have settled by the end.
_MOMENTUM = BETA_1 * (1 - 0.5 * 0.96 ** np.arange(1, 1001))
_PRODUCT = np.cumprod(_MOMENTUM)


def coefficients(optimiser: Optimiser, rate: float, done: int, count: int) -> Floats:
    """A row for each of the `count` steps that follow the first `done`."""
    step = np.arange(done + 1, done + count + 1)
    debias = np.sqrt(1 - BETA_2**step)
    averages = [BETA_1, 1 - BETA_1, BETA_2, 1 - BETA_2]
    columns: Sequence[float | Floats]
    if optimiser == "adagrad":
        columns = [0, 0, 1, 1, 0, rate, 0]
    elif optimiser == "adam":
        columns = [*averages, rate * debias / (1 - BETA_1**step), 0, EPSILON]
    else:
        now = np.minimum(step, len(_MOMENTUM) - 1) - 1
        of_mean = rate * debias * _MOMENTUM[now + 1] / (1 - _PRODUCT[now + 1])
        of_gradient = rate * debias * (1 - _MOMENTUM[now]) / (1 - _PRODUCT[now])
        columns = [*averages, of_mean, of_gradient, EPSILON * debias]
    table = np.empty((count, len(NO_CHANGE)), np.float32)
    for index, column in enumerate(columns):
        table[:, index] = column
    return table
