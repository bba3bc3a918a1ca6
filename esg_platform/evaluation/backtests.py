"""Tests of whether value at risk and expected shortfall hold. Each returns a p-value or None."""

import numpy as np
from scipy.special import bdtr, chdtrc, ndtr, xlogy

from esg_platform.evaluation.comparison import default_lags, hac_variance
from esg_platform.features.arrays import Array

BASEL_DAYS = 250
FEWEST_BREACHES = 5


def fissler_ziegel(loss: Array, at_risk: Array, shortfall: Array, tail: float) -> Array:
    """Patton, Ziegel and Chen's FZ0, which is least for the true pair and has no unit."""
    return (np.maximum(loss - at_risk, 0) / tail + at_risk) / shortfall + np.log(shortfall) - 1


def kupiec(breaches: Array, tail: float) -> float:
    """Whether the share of breaches is the tail's probability."""
    hits = breaches.sum()
    counts = np.array([hits, len(breaches) - hits])
    return _g_test(counts, len(breaches) * np.array([tail, 1 - tail]))


def christoffersen(breaches: Array) -> float | None:
    """Whether a breach is as likely after a breach as after none."""
    if not breaches[:-1].any():
        return None
    counts = np.bincount((2 * breaches[:-1] + breaches[1:]).astype(int), minlength=4).reshape(2, 2)
    return _g_test(
        counts.astype(float), np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    )


def _g_test(counts: Array, expected: Array) -> float:
    statistic = 2 * (xlogy(counts, counts) - xlogy(counts, expected)).sum()
    return float(chdtrc(1, max(statistic, 0)))


def pooled_coverage(shares: Array, tail: float) -> float | None:
    """Kupiec's question, for the share of symbols that breach on each date."""
    if np.count_nonzero(shares) < FEWEST_BREACHES:
        return None
    variance = hac_variance(shares, default_lags(len(shares), 1))
    return float(2 * ndtr(-abs(_skew_corrected_t(shares - tail, variance)))) if variance else None


def pooled_independence(shares: Array) -> float | None:
    """Christoffersen's question, by the rank correlation of each date's share with the last."""
    if np.count_nonzero(shares) < FEWEST_BREACHES or not np.ptp(shares[1:]) * np.ptp(shares[:-1]):
        return None
    ordered = np.sort(shares)
    ranks = ordered.searchsorted(shares, "left") + ordered.searchsorted(shares, "right")
    return float(chdtrc(1, (len(shares) - 1) * np.corrcoef(ranks[1:], ranks[:-1])[0, 1] ** 2))


def shortfall_test(excesses: Array) -> float | None:
    """McNeil and Frey: on breaches, loss / shortfall − 1 has mean zero. Small if it is above."""
    if len(excesses) < FEWEST_BREACHES or not np.ptp(excesses):
        return None
    return float(ndtr(-_skew_corrected_t(excesses, float(excesses.var(ddof=1)))))


def _skew_corrected_t(values: Array, variance: float) -> float:
    """Hall's transformation. On tail losses the plain t is far from normal."""
    root = np.sqrt(len(values))
    mean = values.mean()
    t, centred = root * mean / np.sqrt(variance), values - mean
    skew = centred**2 @ centred / (centred @ centred) ** 1.5
    return float(t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / 6)


def traffic_light(breaches: Array) -> str | None:
    """Basel's zone for the last 250 days of one-day 99% value at risk."""
    if len(breaches) < BASEL_DAYS:
        return None
    probability = bdtr(int(breaches[-BASEL_DAYS:].sum()), BASEL_DAYS, 0.01)
    return "green" if probability < 0.95 else "yellow" if probability < 0.9999 else "red"
