"""Variances and technical indicators."""

import math

import polars as pl

SESSIONS_PER_YEAR = 252
MONTH = 21
RSI_DAYS = 14


def parkinson_variance(log_high: pl.Expr, log_low: pl.Expr) -> pl.Expr:
    """ln(H/L)² / (4 ln 2)."""
    return (log_high - log_low) ** 2 * (0.25 / math.log(2))


def garman_klass_variance(log_open: pl.Expr, log_high: pl.Expr, log_low: pl.Expr) -> pl.Expr:
    """ln(H/L)² / 2 − (2 ln 2 − 1) ln(C/O)²."""
    return ((log_high - log_low) ** 2 * 0.5 - (2 * math.log(2) - 1) * log_open**2).clip(0)


def rolling_volatility(simple_return: pl.Expr) -> pl.Expr:
    return simple_return.rolling_std(MONTH) * math.sqrt(SESSIONS_PER_YEAR)


def sharpe(mean_return: pl.Expr, volatility: pl.Expr) -> pl.Expr:
    """Annualised, with a risk-free rate of zero."""
    return pl.when(volatility > 1e-6).then(mean_return * SESSIONS_PER_YEAR / volatility)


def exponential_mean(values: pl.Expr, span: int) -> pl.Expr:
    return values.ewm_mean(span=span, adjust=False, min_samples=span)


def macd(price: pl.Expr) -> pl.Expr:
    return exponential_mean(price, 12) - exponential_mean(price, 26)


def wilder_mean(moves: pl.Expr) -> pl.Expr:
    """Starts as the plain mean of the first 14 moves, then goes 1/14 of the way each day."""
    start = moves.head(RSI_DAYS + 1).rolling_mean(RSI_DAYS)
    return start.append(moves.slice(RSI_DAYS + 1)).ewm_mean(alpha=1 / RSI_DAYS, adjust=False)


def rsi(mean_gain: pl.Expr, mean_movement: pl.Expr) -> pl.Expr:
    return (100 * mean_gain / mean_movement).fill_nan(None).clip(0, 100)
