import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
import ta

from esg_platform.features.daily import daily_features, future_return, future_variance
from esg_platform.features.markets import market, session_after
from tests.projects import small_market


@pytest.fixture(scope="module")
def second_symbol():
    """The second, so that anything spilling over from the first would show."""
    prices, _ = small_market(2)
    ratios = {
        f"log_{name}": (pl.col(name) / pl.col("close")).log() for name in ("open", "high", "low")
    }
    bars = prices.with_columns(
        log_return=pl.col("close").log().diff().over("symbol"),
        log_volume_change=pl.col("volume").log().diff().over("symbol").fill_null(0),
        **ratios,
    )
    return daily_features(bars).filter(symbol=prices["symbol"][-1]).to_pandas()


def test_macd_and_rsi_match_the_ta_library(second_symbol):
    macd = ta.trend.MACD(second_symbol.close)
    np.testing.assert_allclose(second_symbol.macd, macd.macd(), atol=1e-10)
    np.testing.assert_allclose(second_symbol.macd_signal, macd.macd_signal(), atol=1e-10)
    # ta starts its averages at zero, not at Wilder's plain mean; the difference dies away.
    np.testing.assert_allclose(
        second_symbol.rsi[300:], ta.momentum.rsi(second_symbol.close)[300:], atol=1e-6
    )


def test_rsi_starts_as_wilder_defined_it(second_symbol):
    moves = second_symbol.close.diff()
    gain, loss = moves[1:15].clip(lower=0).mean(), -moves[1:15].clip(upper=0).mean()
    assert second_symbol.rsi[:14].isna().all()
    assert second_symbol.rsi[14] == pytest.approx(100 - 100 / (1 + gain / loss))
    gain, loss = (13 * gain + max(moves[15], 0)) / 14, (13 * loss + max(-moves[15], 0)) / 14
    assert second_symbol.rsi[15] == pytest.approx(100 - 100 / (1 + gain / loss))


def test_volatility_sharpe_and_ranges_match_pandas(second_symbol):
    bars = second_symbol
    month = bars.close.pct_change().rolling(21)
    high_low, body = np.log(bars.high / bars.low), np.log(bars.close / bars.open)
    expected = pd.DataFrame(
        {
            "volatility_21d": month.std() * 252**0.5,
            "sharpe_21d": month.mean() / month.std() * 252**0.5,
            "parkinson_variance": high_low**2 / 2.772588722239781,
            "garman_klass_variance": 0.5 * high_low**2 - 0.3862943611198906 * body**2,
            "overnight_return": np.log(bars.open / bars.close.shift()),
            "log_volume": np.log(bars.volume / bars.volume[0]),
        }
    )
    np.testing.assert_allclose(bars[expected.columns], expected, rtol=1e-7, atol=1e-12)


def test_outcomes_cover_the_sessions_after_the_origin_and_stop_at_the_symbols_end():
    days = pl.DataFrame({"symbol": list("AAAABB"), "log_return": [0.5, 0.1, -0.3, 0.0, 0.2, 0.2]})
    found = days.select(variance=future_variance(2), gain=future_return(2))
    assert found["variance"].to_list() == pytest.approx([0.05, 0.045, None, None, None, None])
    assert found["gain"][0] == pytest.approx(np.exp(-0.2) - 1)


def test_only_symbols_that_close_together_share_a_market():
    june, july_4 = dt.date(2024, 6, 3), dt.date(2024, 7, 4)
    rows = [
        ("AAPL", june, None, "XNYS"),
        ("BRK.B", june, "USD", "XNYS"),
        ("DAX", june, "EUR", "DAX"),
        ("MDAX", june, None, "XNYS"),
        ("MDAX", july_4, None, "MDAX"),
        ("SAP.DE", june, None, "XETR"),
        ("^N225", june, None, "^N225"),
    ]
    days = pl.DataFrame(rows, ["symbol", "date", "currency", "expected"], orient="row")
    assert (
        days.with_columns(is_simulated=False).select(market()).to_series().equals(days["expected"])
    )


def test_target_dates_skip_the_markets_own_holidays():
    assert session_after("XNYS", dt.date(2024, 7, 3), 1) == dt.date(2024, 7, 5)
    assert session_after("XETR", dt.date(2024, 7, 3), 1) == dt.date(2024, 7, 4)
    assert session_after("XETR", dt.date(2024, 12, 30), 1) == dt.date(2025, 1, 2)
    assert session_after("UNKNOWN", dt.date(2024, 7, 5), 1) == dt.date(2024, 7, 8)
