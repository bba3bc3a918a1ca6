"""Hansen, Lunde and Nason's model confidence set, with their range statistic."""

import numpy as np

from esg_platform.features.arrays import Array

RESAMPLES = 1000


def confidence_p_values(losses: Array, horizon: int = 1) -> Array:
    """For losses with a row a date and a column a model. Models above 0.1 form the 90% set."""
    count, models = losses.shape
    block = min(count, max(2 * horizon, round(count ** (1 / 3))))
    centred = losses - losses.mean(axis=0)
    totals = np.vstack([np.zeros(models), centred, centred[:block]]).cumsum(axis=0)
    block_means = (totals[block : block + count] - totals[:count]) / block
    starts = np.random.default_rng(0).integers(count, size=(RESAMPLES, count // block))
    noise = block_means[starts].mean(axis=1)

    noise_gaps = noise[:, :, None] - noise[:, None, :]
    errors = np.sqrt((noise_gaps**2).mean(axis=0)) + 1e-300
    statistics = np.subtract.outer(losses.mean(axis=0), losses.mean(axis=0)) / errors
    p_values, left, highest = np.ones(models), list(range(models)), 0.0
    while len(left) > 1:
        pairs = np.ix_(left, left)
        null = (noise_gaps / errors)[:, pairs[0], pairs[1]].max(axis=(1, 2))
        highest = max(highest, float(np.mean(null >= statistics[pairs].max())))
        p_values[left.pop(int(statistics[pairs].max(axis=1).argmax()))] = highest
    return p_values
