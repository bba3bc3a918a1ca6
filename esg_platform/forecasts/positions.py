"""Lines a portfolio's holdings up with their prices, exchange rates and forecasts, date by date."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from esg_platform.errors import UserError
from esg_platform.features.arrays import Array
from esg_platform.features.currencies import find_rate, rate_symbol, whole_currency
from esg_platform.features.portfolios import fill_in_unpriced
from esg_platform.models.risk import HORIZONS

DAYS_A_PRICE_LASTS = 7


@dataclass(frozen=True)
class Positions:
    """A factor is a security or an exchange rate. Arrays have a row a date."""

    dates: pl.Series
    holdings: list[str]
    loadings: Array  # holding × factor: a foreign stock loads on itself and on its rate
    weights: Array  # NaN on a date without a forecast
    stated_weights: Array
    is_held: NDArray[np.bool_]
    is_priced: NDArray[np.bool_]
    priced_share: Array
    value: Array
    is_hypothetical: NDArray[np.bool_]
    log_returns: Array  # of the factors
    deviations: dict[int, Array]  # of the factors, by horizon
    gaps: dict[str, str]  # holding -> why it has no price on the last date


def line_up(
    held: pl.DataFrame, bars: pl.DataFrame, currencies: dict[str, str], base: str
) -> Positions:
    """`held` is one portfolio's part of core.holdings; `bars` has the daily bars to choose from."""
    # Older lists in the other measure are left out, which makes their period hypothetical.
    newest = held.filter(pl.col("date").eq_missing(pl.max("date")))
    amount = "weight" if newest["weight"].count() else "quantity"
    if newest[amount].null_count() or newest.drop_nulls(["weight", "quantity"]).height:
        raise UserError("it mixes weights and quantities; give one of them for every holding")
    held = held.filter(pl.col(amount).is_not_null().all().over("date"))
    holdings, available = sorted(set(held["symbol"])), set(bars["symbol"].unique())
    is_cash = np.array([name.split(" ")[0] == "CASH" for name in holdings])
    exposures, gaps = _exposures(holdings, is_cash, currencies, base, available)
    units = np.array([whole_currency(name.partition(" ")[2])[1] for name in holdings])  # of cash
    factors = sorted({factor for powers in exposures for factor in powers})
    loadings = np.array(
        [[powers.get(factor, 0) for factor in factors] for powers in exposures], float
    )
    bars = bars.filter(pl.col("symbol").is_in(factors))
    securities = bars.filter(pl.col("symbol").is_in(holdings))
    dates = (securities if securities.height else bars)["date"].unique().sort()
    if dates.is_empty():
        raise UserError("none of its holdings has daily prices")

    # A rate may move on a day when the holdings do not trade; totals carry that to the next.
    bars = bars.with_columns(
        total=pl.col("log_return").fill_null(0).cum_sum().over("symbol"), priced_on="date"
    )
    grid = (
        pl.DataFrame({"symbol": factors})
        .join(dates.to_frame(), how="cross", maintain_order="left_right")
        .join_asof(bars, on="date", by="symbol", check_sortedness=False)
    )

    def matrix(values: pl.Expr) -> Array:
        return grid.select(values.cast(pl.Float64)).to_numpy().reshape(len(factors), -1).T.copy()

    is_fresh = (pl.col("date") - pl.col("priced_on")).dt.total_days() <= DAYS_A_PRICE_LASTS
    is_missing = matrix(~(is_fresh & pl.col("deviation_1").is_not_null()).fill_null(False))
    is_linked = np.array([name not in gaps for name in holdings])
    is_priced = ~_needs_any(is_missing > 0, loadings) & is_linked
    for name in np.array(holdings)[~is_priced[-1]]:
        gaps.setdefault(str(name), "its prices or exchange rates are stale, or too few to forecast")

    lists = (
        held.with_columns(pl.col("date").fill_null(pl.date(9999, 1, 1)))
        .pivot("symbol", index="date", values=amount)
        .sort("date")
    )
    in_force = lists["date"].search_sorted(dates, side="right").to_numpy().astype(int) - 1
    amounts = (
        lists.select(pl.nth([lists.columns.index(name) for name in holdings]))
        .fill_null(0)
        .to_numpy()[np.maximum(in_force, 0)]
    )
    value, stated = np.full(len(dates), np.nan), amounts
    if amount == "quantity":
        log_prices = matrix(pl.col("close").log())
        has_price = ~_needs_any(np.isnan(log_prices), loadings) & is_linked
        money = amounts * has_price * units * np.exp(np.nan_to_num(log_prices) @ loadings.T)
        value = np.where(money.sum(axis=1) > 0, money.sum(axis=1), np.nan)
        stated = np.where(has_price | (amounts == 0), money / value[:, None], np.nan)
    weights, priced_share = fill_in_unpriced(stated, is_priced, is_cash)
    return Positions(
        dates=dates,
        holdings=holdings,
        loadings=loadings,
        weights=weights,
        stated_weights=stated,
        is_held=amounts != 0,
        is_priced=is_priced,
        priced_share=priced_share,
        value=value,
        is_hypothetical=in_force < 0,
        log_returns=np.nan_to_num(np.diff(matrix(pl.col("total")), axis=0, prepend=np.nan)),
        deviations={days: matrix(pl.col(f"deviation_{days}").fill_null(0)) for days in HORIZONS},
        gaps=gaps,
    )


def _needs_any(factors: NDArray[np.bool_], loadings: Array) -> NDArray[np.bool_]:
    """For each date and holding, whether it loads on one of the marked factors."""
    return factors @ np.abs(loadings).T > 0


def _exposures(
    holdings: list[str],
    is_cash: NDArray[np.bool_],
    currencies: dict[str, str],
    base: str,
    available: set[str],
) -> tuple[list[dict[str, int]], dict[str, str]]:
    exposures, gaps = [], {}
    for name, cash in zip(holdings, is_cash, strict=True):
        currency, _ = whole_currency(
            (name.partition(" ")[2] if cash else currencies.get(name)) or base
        )
        rate = find_rate(currency, base, available)
        powers = dict([rate] if rate else []) | ({} if cash else {name: 1})
        if not cash and name not in available:
            gaps[name] = "it has no daily prices; see `esg match`"
        elif currency != base and not rate:
            gaps[name] = f"its exchange rate is missing; import it as {rate_symbol(currency, base)}"
        exposures.append({} if name in gaps else powers)
    return exposures, gaps
