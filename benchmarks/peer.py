"""A quant's own first build: pandas, arch, scikit-learn and LightGBM under joblib.

It has the same models, rows and refit dates, and stores forecasts and losses as Parquet. It borrows
our Polars inputs for the pooled models, and skips cleaning, validation, intervals, significance
tests, monthly returns and the report, all of which favours it.

    python -m benchmarks.peer PRICES.csv VIX.csv FOLDER
"""

import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
from arch import arch_model
from joblib import Parallel, delayed
from numpy.lib.stride_tricks import sliding_window_view
from scipy.optimize import nnls
from scipy.stats import norm
from sklearn.linear_model import GammaRegressor

from esg_platform.features.arrays import Array
from esg_platform.features.volatility_inputs import volatility_inputs
from esg_platform.models.risk import HORIZONS as RISK_HORIZONS
from esg_platform.models.risk import LEVELS
from esg_platform.models.volatility import HORIZONS
from esg_platform.models.volatility.pooled import MOST_ROWS

WARM_UP, START = 2010, 2015
TARGETS = [f"target_{days}" for days in HORIZONS]
WEIGHTS = {"regression": 0.42, "lightgbm": 0.42, "gjr_garch": 0.12, "har": 0.04}
TREES = {
    "objective": "gamma", "learning_rate": 0.15, "num_leaves": 16, "min_data_in_leaf": 300,
    "feature_fraction": 0.35, "bagging_fraction": 0.3, "bagging_freq": 5, "max_bin": 31,
    "lambda_l2": 50, "num_threads": 1, "force_col_wise": True, "verbose": -1,
    "bin_construct_sample_cnt": 10_000,
}  # fmt: skip


def read_days(prices: str, vix: str) -> pd.DataFrame:
    days = pd.read_csv(prices, parse_dates=["date"]).sort_values(["symbol", "date"])
    level = pd.read_csv(vix, parse_dates=["date"], index_col="date")["value"].shift()
    body, spread = np.log(days.close / days.open), np.log(days.high / days.low)
    days["log_return"] = np.log(days.adjusted_close).groupby(days.symbol).diff()
    days = days.assign(
        market="one",
        realised_variance=days.log_return**2,
        garman_klass_variance=(spread**2 / 2 - (2 * np.log(2) - 1) * body**2).clip(0),
        overnight_return=days.log_return - body,
        log_volume=np.log(days.volume.where(days.volume > 0)),
        vix=days.date.map(level),
        year=days.date.dt.year,
    ).dropna(subset="log_return")
    squares = days.groupby("symbol").realised_variance
    for name, h in zip(TARGETS, HORIZONS, strict=True):
        days[name] = squares.transform(lambda s, h=h: s.rolling(h).mean().shift(-h)).clip(1e-8)
    return days.reset_index(drop=True)


def own_models(days: pd.DataFrame) -> dict[str, Array]:
    returns, targets = 100 * days.log_return.to_numpy(), days[TARGETS].to_numpy()
    variance = days.garman_klass_variance.fillna(days.realised_variance)
    har = np.column_stack(
        [np.full(len(days), 1e-4), *(variance.rolling(n).mean() for n in (1, 5, 22))]
    )
    found = {name: np.full(targets.shape, np.nan) for name in ("garch", "gjr_garch", "har")}
    for year in range(WARM_UP, days.year.max() + 1):
        first, last = days.year.searchsorted([year, year + 1])
        if first < 250:
            continue
        for name, asymmetry in (("garch", 0), ("gjr_garch", 1)):
            fit = arch_model(returns[:last], o=asymmetry, dist="t").fit(
                last_obs=first, disp="off", show_warning=False
            )
            daily = fit.forecast(horizon=max(HORIZONS), start=first).variance.to_numpy() / 1e4
            found[name][first:last] = np.column_stack([daily[:, :h].mean(1) for h in HORIZONS])
        for column, h in enumerate(HORIZONS):
            x, y = har[21 : first - h], targets[21 : first - h, column]
            scale = (x[:, -1] + y.mean()) / 2
            for _ in range(4):
                weights, _ = nnls(x / scale[:, None], y / scale)
                scale = np.maximum(x @ weights, y.mean() / 100)
            found["har"][first:last, column] = har[first:last] @ weights
    ewma = days.realised_variance.ewm(alpha=0.06).mean().to_numpy()
    return found | {"ewma": np.tile(ewma[:, None], len(HORIZONS))}


def pooled_models(past: Array, targets: Array, coming: Array) -> dict[str, Array]:
    mean, deviation = past.mean(axis=0, dtype=float), past.std(axis=0) + 1e-3
    lines, trees = [], []
    for target in targets.T:
        line = GammaRegressor(alpha=200 / len(past), solver="newton-cholesky")
        lines.append(
            line.fit((past - mean) / deviation, target).predict((coming - mean) / deviation)
        )
        trees.append(lightgbm.train(TREES, lightgbm.Dataset(past, target), 60).predict(coming))
    return {"regression": np.column_stack(lines), "lightgbm": np.column_stack(trees)}


def risk_models(days: pd.DataFrame) -> pd.DataFrame:
    found, first = {}, max(days.year.searchsorted(START), min(520, len(days) - 1))
    for h in RISK_HORIZONS:
        losses = -np.expm1(days.log_return.rolling(h).sum()).to_numpy()
        padded = np.concatenate([np.full(499, np.nan), losses])
        worst = -np.sort(-sliding_window_view(padded, 500)[first:], axis=1)[:, :26]
        deviation, ewma = (np.sqrt(h * days[name].to_numpy()) for name in ("ensemble", "ewma"))
        scaled = pd.Series(np.roll(losses, -h) / deviation)
        tails = {
            year: scaled[: max(days.year.searchsorted(year) - h, 0)].dropna()
            for year in days.year[first:].unique()
        }
        for level in LEVELS:
            count, z = round(500 * (1 - level)), norm.ppf(level)
            at_risk = {year: tail.quantile(level) for year, tail in tails.items()}
            beyond = {year: tail[tail > at_risk[year]].mean() for year, tail in tails.items()}
            measures = {
                "historical": (worst[:, count - 1], worst[:, :count].mean(axis=1)),
                "normal_ewma": np.outer([z, norm.pdf(z) / (1 - level)], ewma[first:]),
                "ensemble": [(days.year.map(m) * deviation)[first:] for m in (at_risk, beyond)],
            }
            for name, (var, shortfall) in measures.items():
                found[f"{name} {h} {level} var"] = np.asarray(var)
                found[f"{name} {h} {level} es"] = np.asarray(shortfall)
    return pd.DataFrame(found, index=days.index[first:])


def build(prices: str, vix: str, folder: Path) -> None:
    days, pool = read_days(prices, vix), Parallel(-1)
    own = pool(delayed(own_models)(rows) for _, rows in days.groupby("symbol"))
    variances = {name: np.vstack([one[name] for one in own]) for name in own[0]}

    frame = pl.from_pandas(days).with_columns(pl.col("date").cast(pl.Date))
    inputs = volatility_inputs(frame, HORIZONS)
    usual, x = (
        inputs[["usual_variance"]].to_numpy(),
        inputs.drop("usual_variance").fill_null(0).to_numpy(),
    )
    y = np.minimum(days[TARGETS].to_numpy() / usual, 100)
    years, random = range(WARM_UP, days.year.max() + 1), np.random.default_rng(0)

    def sample(year: int) -> Array:
        is_known = (days.date < f"{year - 1}-12-01") & np.isfinite(y).all(axis=1)
        return random.permutation(np.flatnonzero(is_known))[:MOST_ROWS]

    fits = pool(
        delayed(pooled_models)(x[rows := sample(year)], y[rows], x[days.year == year])
        for year in years
    )
    for name in fits[0]:
        variances[name] = np.full(y.shape, np.nan)
        for year, fit in zip(years, fits, strict=True):
            variances[name][days.year == year] = fit[name] * usual[days.year == year]
    variances["ensemble"] = sum(weight * variances[name] for name, weight in WEIGHTS.items())

    days = days.assign(ensemble=variances["ensemble"][:, 0], ewma=variances["ewma"][:, 0])
    read = days[["log_return", "year", "ensemble", "ewma"]].groupby(days.symbol)
    risk = pd.concat(pool(delayed(risk_models)(rows) for _, rows in read))
    days[["symbol", "date"]].join(risk, how="inner").to_parquet(folder / "risk.parquet")
    for name, variance in variances.items():
        table = days[["symbol", "date"]].join(pd.DataFrame(variance, columns=TARGETS))
        table[days.year >= START].to_parquet(folder / f"{name}.parquet")
        ratio = (days[TARGETS] / variance)[days.year >= START]
        qlike = (ratio - np.log(ratio) - 1).groupby(days.symbol).mean()
        qlike.to_parquet(folder / f"{name}_qlike.parquet")


if __name__ == "__main__":
    build(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
