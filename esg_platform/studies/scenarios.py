"""Summarises and stores simulated paths."""

from pathlib import Path

import numpy as np
import polars as pl

from esg_platform.errors import UserError
from esg_platform.features.arrays import Array
from esg_platform.project import Project
from esg_platform.warehouse.reader import published
from esg_platform.warehouse.tables import studies as tables
from esg_platform.warehouse.writer import writing

QUANTILES = {"1%": 0.01, "5%": 0.05, "median": 0.5, "95%": 0.95, "99%": 0.99}
PATHS_AT_ONCE = 500


def real_returns(project: Project, symbol: str) -> Array:
    with published(project) as warehouse:
        rows = warehouse.sql(
            "select log_return from core.returns where symbol = $1 and frequency = 'daily' "
            "and log_return is not null order by date",
            params=[symbol],
        ).pl()
    if rows.is_empty():
        raise UserError(f"{symbol} has no daily prices in {project.root}.")
    return rows.to_series().to_numpy()


def summarise_paths(returns: Array, real: Array | None = None) -> pl.DataFrame:
    """Quantiles over paths, beside the real series' moments. What overflows is NULL."""
    blocks = [
        _measures(returns[:, first : first + PATHS_AT_ONCE])
        for first in range(0, returns.shape[1], PATHS_AT_ONCE)
    ]
    observed = _measures(real[:, None]) if real is not None else None
    rows = []
    for name in blocks[0]:
        values = np.quantile(
            np.concatenate([block[name] for block in blocks]),
            list(QUANTILES.values()),
            method="inverted_cdf",
        )
        row = {"measure": name} | dict(zip(QUANTILES, values, strict=True))
        # The real series has another length, so its whole return and drawdown do not compare.
        is_moment = name not in ("terminal return", "maximum drawdown")
        rows.append(
            row | ({"real": observed[name][0] if is_moment else np.nan} if observed else {})
        )
    numbers = pl.col(pl.Float64)
    return pl.DataFrame(rows).with_columns(pl.when(numbers.is_finite()).then(numbers))


def _measures(returns: Array) -> dict[str, Array]:
    def autocorrelation(values: Array, lag: int) -> Array:
        centred = values - values.mean(axis=0)
        return (centred[lag:] * centred[:-lag]).sum(axis=0) / (centred * centred).sum(axis=0)

    wealth = returns.cumsum(axis=0)
    with np.errstate(all="ignore"):
        z = (returns - returns.mean(axis=0)) / returns.std(axis=0)
        squares = z * z
        return {
            "terminal return": np.expm1(wealth[-1]),
            "maximum drawdown": -np.expm1(
                (wealth - np.maximum.accumulate(wealth.clip(0))).min(axis=0)
            ),
            "daily mean": returns.mean(axis=0),
            "daily volatility": returns.std(axis=0),
            "skewness": (squares * z).mean(axis=0),
            "kurtosis": (squares * squares).mean(axis=0),
            "autocorrelation, 1 day": autocorrelation(z, 1),
            "of squares, 1 day": autocorrelation(squares, 1),
            "of squares, 21 days": autocorrelation(squares, 21),
        }


def path_rows(returns: Array, variances: Array) -> pl.DataFrame:
    rows = pl.DataFrame(
        {"log_return": returns.T.ravel(), "daily_volatility": np.sqrt(variances.T.ravel())}
    )
    position = pl.int_range(pl.len(), dtype=pl.Int32)
    return rows.select(
        (position // len(returns) + 1).alias("path"),
        (position % len(returns) + 1).alias("day"),
        pl.all(),
    )


def write_file(rows: pl.DataFrame, file: Path) -> None:
    draft = file.with_name(f".{file.name}.draft")
    (rows.write_csv if file.suffix.lower() == ".csv" else rows.write_parquet)(draft)
    draft.replace(file)


def store_paths(rows: pl.DataFrame, project: Project, subject: str) -> None:
    with writing(project) as store:
        store.replace(tables.SIMULATED_PATHS, rows, subject=subject)
        store.publish()
