"""The measures of error that the published studies report."""

import numpy as np

from esg_platform.features.arrays import Array


def error_measures(actual: Array, predicted: Array) -> dict[str, float]:
    """Undefined ones are NaN. NSE is R² about the mean, and RSR is the RMSE over the deviation."""
    errors, spread = predicted - actual, actual - actual.mean()
    with np.errstate(divide="ignore", invalid="ignore"):
        unexplained = (errors**2).sum() / (spread**2).sum()
        measures = {
            "rmse": np.sqrt(np.mean(errors**2)),
            "mae": np.abs(errors).mean(),
            "mape": np.abs(errors / actual).mean(),
            "r": np.corrcoef(actual, predicted)[0, 1] if np.ptp(predicted) else np.nan,
            "nse": 1 - unexplained,
            "rsr": np.sqrt(unexplained),
            "legates_mccabe": 1 - np.abs(errors).sum() / np.abs(spread).sum(),
        }
    return {
        name: float(value) if np.isfinite(value) else np.nan for name, value in measures.items()
    }
