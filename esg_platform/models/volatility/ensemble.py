"""The default forecast: a weighted mean of whichever members a symbol's history allows."""

from collections.abc import Mapping

import numpy as np

from esg_platform.features.arrays import Array

# For 1, 5 and 21 days. Chosen on origins before 2020.
POOLED_WEIGHTS = {"regression": (0.45, 0.45, 0.375), "lightgbm": (0.45, 0.45, 0.375)}
OWN_WEIGHTS = {"gjr_garch": (0.1, 0.1, 0.15), "har": (0.0, 0.0, 0.1)}
FALLBACK = "ewma"
MEMBERS = [*POOLED_WEIGHTS, *OWN_WEIGHTS, FALLBACK]
# A pool that has seen few years has seen few regimes. After this long it has half its weight.
YEARS_TO_HALF_TRUST = 3.0
ROWS_AT_ONCE = 10_000  # their weights fit in the processor's cache


def shares(variances: Mapping[str, Array], pool_years: Array) -> dict[str, Array]:
    """Each member's share of each forecast. `pool_years` is the pooled fit's span, by row."""
    trust = 1 / (1 + (YEARS_TO_HALF_TRUST / np.maximum(pool_years, 0.1)) ** 2)
    weights = {name: np.outer(weight, trust).T for name, weight in POOLED_WEIGHTS.items()}
    spare = 1 - sum(weights.values()) - np.sum(list(OWN_WEIGHTS.values()), axis=0)
    weights |= {name: np.add(weight, spare / 2) for name, weight in OWN_WEIGHTS.items()}
    for name, weight in weights.items():
        weight *= np.isfinite(variances[name])
    total = np.asarray(sum(weights.values()))
    weights[FALLBACK] = (total == 0) * 1.0
    total += weights[FALLBACK]
    for weight in weights.values():
        weight /= total
    return weights


def combine(variances: Mapping[str, Array], pool_years: Array) -> Array:
    combined = np.empty_like(variances[FALLBACK])
    for first in range(0, len(combined), ROWS_AT_ONCE):
        rows = slice(first, first + ROWS_AT_ONCE)
        members = {name: variances[name][rows] for name in MEMBERS}
        weights = shares(members, pool_years[rows]).items()
        combined[rows] = sum(np.where(w > 0, w * members[name], 0) for name, w in weights)
    return combined
