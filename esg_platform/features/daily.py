"""The daily feature table, and what happened after each of its rows."""

import polars as pl

from esg_platform.features import indicators

# QLIKE needs a positive target, and a day's return can be exactly zero.
VARIANCE_FLOOR = 1e-8


def daily_features(bars: pl.DataFrame) -> pl.DataFrame:
    """`bars` has the ratios of core.returns and `adjusted_close`, sorted by symbol and date."""
    log_return, price = pl.col("log_return"), pl.col("adjusted_close")
    log_open, log_high, log_low = pl.col("log_open"), pl.col("log_high"), pl.col("log_low")
    simple_return, move = pl.col("simple_return"), pl.col("move")

    def each(values: pl.Expr) -> pl.Expr:
        # The rows are already grouped, so nothing has to be put back in place.
        return values.over("series", mapping_strategy="explode")

    return (
        bars.with_columns(
            series=pl.col("symbol").rle_id().set_sorted(),
            simple_return=log_return.exp() - 1,
            realised_variance=log_return * log_return,
            parkinson_variance=indicators.parkinson_variance(log_high, log_low),
            garman_klass_variance=indicators.garman_klass_variance(log_open, log_high, log_low),
            overnight_return=log_return + log_open,
        )
        .with_columns(
            volatility_21d=each(indicators.rolling_volatility(simple_return)),
            macd=each(indicators.macd(price)),
            log_volume=each(pl.col("log_volume_change").cum_sum()),
            move=each(price.diff()),
        )
        .with_columns(gain=move.clip(0), movement=move.abs())
        .with_columns(
            each(indicators.wilder_mean(pl.col("gain", "movement"))),
            macd_signal=each(indicators.exponential_mean(pl.col("macd"), 9)),
            sharpe_21d=indicators.sharpe(
                each(simple_return.rolling_mean(indicators.MONTH)), pl.col("volatility_21d")
            ),
        )
        .with_columns(rsi=indicators.rsi(pl.col("gain"), pl.col("movement")))
        .drop("series", "move", "gain", "movement")
    )


def ahead(values: pl.Expr, sessions: int) -> pl.Expr:
    return values.shift(-sessions).over("symbol")


def future_variance(sessions: int) -> pl.Expr:
    """The mean squared log return over the next sessions."""
    return ahead((pl.col("log_return") ** 2).rolling_mean(sessions), sessions).clip(VARIANCE_FLOOR)


def future_return(sessions: int) -> pl.Expr:
    return ahead(pl.col("log_return").rolling_sum(sessions), sessions).exp() - 1


def annualised(daily_variance: pl.Expr) -> pl.Expr:
    return (daily_variance * indicators.SESSIONS_PER_YEAR).sqrt()
