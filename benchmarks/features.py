"""The daily features, against pandas with its grouped kernels and no Python loop."""

import datetime as dt
from functools import partial

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.common import report, timed
from esg_platform.features.daily import daily_features
from esg_platform.sources.simulated.market import simulate_market


def with_pandas(bars: pd.DataFrame) -> pd.DataFrame:
    out = bars.copy(deep=False)
    symbol = bars.symbol.factorize()[0]

    def mean(values: pd.Series, **decay: float) -> np.ndarray:
        return values.groupby(symbol).ewm(adjust=False, **decay).mean().to_numpy()

    high_low = (bars.log_high - bars.log_low) ** 2
    out["simple_return"] = np.expm1(bars.log_return)
    out["realised_variance"] = bars.log_return**2
    out["parkinson_variance"] = high_low / (4 * np.log(2))
    out["garman_klass_variance"] = high_low / 2 - (2 * np.log(2) - 1) * bars.log_open**2
    out["overnight_return"] = bars.log_return + bars.log_open
    out["log_volume"] = bars.log_volume_change.groupby(symbol).cumsum()
    month = out.simple_return.groupby(symbol).rolling(21)
    out["volatility_21d"] = month.std().to_numpy() * 252**0.5
    out["sharpe_21d"] = month.mean().to_numpy() * 252 / out.volatility_21d
    price = bars.adjusted_close
    out["macd"] = mean(price, span=12, min_periods=12) - mean(price, span=26, min_periods=26)
    out["macd_signal"] = mean(out.macd, span=9, min_periods=9)
    move = price.groupby(symbol).diff()
    out["rsi"] = 100 * mean(move.clip(lower=0), alpha=1 / 14) / mean(move.abs(), alpha=1 / 14)
    return out


def main() -> None:
    for firms in (45, 500):
        prices = simulate_market(firms, dt.date(2005, 1, 1), dt.date(2024, 12, 31)).prices
        bars = prices.select(
            "symbol",
            "date",
            "adjusted_close",
            (pl.col("open", "high", "low") / pl.col("close")).log().name.prefix("log_"),
            log_return=pl.col("close").log().diff().over("symbol"),
            log_volume_change=pl.col("volume").log().diff().over("symbol"),
        )
        ours, found = timed(partial(daily_features, bars), 5)
        peer, expected = timed(partial(with_pandas, bars.to_pandas()), 5)
        for name in found.columns[2:]:
            np.testing.assert_allclose(found[name][-4000:], expected[name][-4000:], atol=1e-8)
        report(f"{firms} symbols, {bars.height:,} rows", ours, peer)
