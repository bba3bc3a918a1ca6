"""The tails of samples and of standard distributions."""

import numpy as np
from scipy import special

from esg_platform.features.arrays import Array
from esg_platform.models.risk import LEVELS

TAILS = 1 - np.array(LEVELS)


def sample_tail(losses: Array, count: int | None = None) -> Array:
    """Along the last axis: (value at risk or shortfall, ..., level).

    The quantile is at rank (n + 1) × tail, which a new loss exceeds with just that probability.
    With `count`, the losses are the worst of so many.
    """
    ranks = np.maximum(((count or losses.shape[-1]) + 1) * TAILS, 1)
    whole, part = ranks.astype(int), ranks % 1
    worst = np.sort(losses, axis=-1)[..., ::-1][..., : whole.max() + 1]
    at_risk = worst[..., whole - 1] * (1 - part) + worst[..., whole] * part
    shortfall = (worst.cumsum(axis=-1)[..., whole - 1] + part * worst[..., whole]) / ranks
    return np.stack([at_risk, shortfall])


def rolling_tails(losses: Array, window: int) -> Array:
    """The `sample_tail` of each whole window: (value at risk or shortfall, window, level)."""
    needed, at_once = int((window + 1) * TAILS.max()) + 1, window // 2 + 10
    tails = []
    for first in range(0, len(losses) - window + 1, at_once):
        span = losses[first : first + at_once + window - 1]
        starts = np.arange(len(span) - window + 1)[:, None]
        # Most losses are too small to be in a tail, even beside those that all these windows share.
        large = np.flatnonzero(span >= np.sort(span[len(starts) - 1 : window])[-needed])
        is_inside = (starts <= large) & (large < starts + window)
        tails.append(sample_tail(np.where(is_inside, span[large], -np.inf), window))
    return np.concatenate(tails, axis=1)


def normal_tail() -> Array:
    at_risk = -special.ndtri(TAILS)
    return np.stack([at_risk, np.exp(-(at_risk**2) / 2) / np.sqrt(2 * np.pi) / TAILS])


def student_tail(freedom: float) -> Array:
    """Of Student's t with unit variance."""
    at_risk = -special.stdtrit(freedom, TAILS)
    density = (
        (1 + at_risk**2 / freedom) ** (-(freedom + 1) / 2)
        / np.sqrt(freedom)
        / special.beta(0.5, freedom / 2)
    )
    shortfall = density * (freedom + at_risk**2) / (freedom - 1) / TAILS
    return np.stack([at_risk, shortfall]) * np.sqrt(1 - 2 / freedom)


def scaled(tails: Array, deviations: Array) -> Array:
    """Tails of (row, measure, horizon, level) times deviations of (row, horizon), as an output."""
    return (tails * deviations[:, None, :, None]).reshape(len(deviations), -1)
