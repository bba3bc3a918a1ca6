"""The default forecast: a weighted mean of whichever members a symbol's history allows."""

from collections.abc import Mapping

import numpy as np

from esg_platform.models.base import Array

WEIGHTS = {"har": 0.6, "gjr_garch": 0.4}
FALLBACK = "ewma"
MEMBERS = [*WEIGHTS, FALLBACK]


def combine(variances: Mapping[str, Array]) -> Array:
    total = sum(np.nan_to_num(variances[name]) * weight for name, weight in WEIGHTS.items())
    share = sum(np.isfinite(variances[name]) * weight for name, weight in WEIGHTS.items())
    return np.divide(total, share, out=variances[FALLBACK].copy(), where=share > 0)
