"""Indicators of one series. Apply them with `.over("symbol")`."""

import math

import polars as pl

SESSIONS_PER_YEAR = 252
MONTH = 21


def parkinson_variance(log_high: pl.Expr, log_low: pl.Expr) -> pl.Expr:
    """ln(H/L)² / (4 ln 2)."""
    return (log_high - log_low) ** 2 / (4 * math.log(2))


def garman_klass_variance(log_open: pl.Expr, log_high: pl.Expr, log_low: pl.Expr) -> pl.Expr:
    """ln(H/L)² / 2 − (2 ln 2 − 1) ln(C/O)²."""
    return ((log_high - log_low) ** 2 / 2 - (2 * math.log(2) - 1) * log_open**2).clip(0)


def rolling_volatility(simple_return: pl.Expr) -> pl.Expr:
    return simple_return.rolling_std(MONTH) * math.sqrt(SESSIONS_PER_YEAR)


def rolling_sharpe(simple_return: pl.Expr, volatility: pl.Expr) -> pl.Expr:
    """With a risk-free rate of zero."""
    annual_return = simple_return.rolling_mean(MONTH) * SESSIONS_PER_YEAR
    return pl.when(volatility > 1e-6).then(annual_return / volatility)


def exponential_mean(values: pl.Expr, span: int) -> pl.Expr:
    return values.ewm_mean(span=span, adjust=False, min_samples=span)


def macd(price: pl.Expr) -> pl.Expr:
    return exponential_mean(price, 12) - exponential_mean(price, 26)


def wilder_rsi(price: pl.Expr, days: int = 14) -> pl.Expr:
    """100 × gain / (gain + loss), each a plain mean of 14 days, then smoothed by 1/14 a day."""
    position = pl.int_range(pl.len())

    def smoothed(moves: pl.Expr) -> pl.Expr:
        start = moves.head(days + 1).mean()
        seeded = pl.when(position == days).then(start).when(position > days).then(moves)
        return seeded.ewm_mean(alpha=1 / days, adjust=False)

    gain, movement = smoothed(price.diff().clip(0)), smoothed(price.diff().abs())
    return (100 * gain / movement).fill_nan(None).clip(0, 100)
