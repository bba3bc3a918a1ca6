"""Price files: daily or monthly bars. Implausible prices pass; cleaning comes later."""

import datetime as dt
import re

import polars as pl

from esg_platform.sources.files import layouts
from esg_platform.sources.files.headers import CURRENCY_HEADERS, DATE_HEADERS, FACT_HEADERS
from esg_platform.sources.files.numbers import CURRENCY_CODES, SIGN, currency_code
from esg_platform.sources.files.spec import Kind, ReadOptions
from esg_platform.sources.files.table import Table

NUMBERS = ("open", "high", "low", "close", "adjusted_close", "volume")
LONG_WEEKEND_DAYS = 5
MONTH_DAYS = (25, 35)
ENOUGH_GAPS = 5


def _finish(table: Table, options: ReadOptions) -> pl.DataFrame:
    table.name_subject(options.symbol)
    priced_by = "close" if "close" in table.rows.columns else "adjusted_close"
    if priced_by != "close":
        table.notes.append("The file has only an adjusted close, which is also used as the close.")
    table.ensure(**dict.fromkeys(NUMBERS, pl.Float64))
    table.update(close=pl.col(priced_by))
    table.require("close")
    table.update(currency=_currency(table, options, priced_by))
    table.sort_unique("symbol", "date")
    monthly = _monthly_symbols(table, options.price_series)
    is_monthly = pl.col("symbol").is_in(monthly) if monthly else pl.lit(False)
    if monthly:
        table.notes.append("Monthly bars are dated at the end of their month.")
        dated = pl.when(is_monthly).then(pl.col("date").dt.month_end()).otherwise("date")
        table.update(date=dated, may_be_partial=is_monthly & _is_open())
        table.sort_unique("symbol", "date")
    frequency = pl.when(is_monthly).then(pl.lit("monthly")).otherwise(pl.lit("daily"))
    return table.rows.select(
        pl.col("symbol").cast(pl.String),
        frequency.alias("frequency"),
        "date",
        *NUMBERS,
        "currency",
        *(["may_be_partial"] if monthly else []),
    )


def _is_open() -> pl.Expr:
    """A file's newest month is known to be over only if it is dated at its last weekday."""
    date, end = pl.col("date"), pl.col("date").dt.month_end()
    is_at_end = date >= end.dt.add_business_days(0, roll="backward")
    return (date == date.max().over("symbol")) & ~(is_at_end & (end < dt.date.today()))


def _currency(table: Table, options: ReadOptions, priced_by: str) -> pl.Expr:
    """The option, else a column, else the sign beside each price, else a code in its header."""
    if options.currency:
        return pl.lit(currency_code(options.currency))
    prices = table.cells[priced_by]
    if "currency" in table.rows.columns:
        spellings = table.rows["currency"].cast(pl.String)
    elif prices.dtype == pl.String:
        spellings = prices.gather(table.rows["record"]).str.extract(SIGN, 0)
    else:
        spellings = pl.Series(dtype=pl.String)
    codes = {spelling: currency_code(spelling) for spelling in spellings.drop_nulls().unique()}
    for spelling in sorted(spelling for spelling, code in codes.items() if not code):
        table.notes.append(f"{spelling!r} does not settle the currency; --currency does.")
    if codes:
        return pl.lit(spellings.replace_strict(codes, default=None, return_dtype=pl.String))
    column, *others = table.shape.columns(priced_by)
    unit = re.search(rf"[ _(\[]({CURRENCY_CODES})(?:[)\]]|$)", table.shape.headers[column])
    return pl.lit(currency_code(unit[1]) if unit and not others else None, pl.String)


def _monthly_symbols(table: Table, stored: frozenset[tuple[str, str]]) -> list[str]:
    """Judge each symbol by the usual gap between its bars, and a short one by the whole file."""
    days = pl.col("date").to_physical()
    # The lower quartile overlooks holidays, and the days on which a thin stock did not trade.
    usual_gap = pl.col("gap").quantile(0.25, "higher")
    gaps = table.rows.select(
        "symbol",
        "record",
        gap=pl.when(pl.col("symbol") == pl.col("symbol").shift()).then(days.diff()),
    )
    gap_of_file = gaps.select(usual_gap).item()
    if gap_of_file is None:
        table.notes.append(
            "A single date does not show the frequency; it is taken as daily, "
            "unless the symbol has only monthly bars."
        )
        symbols = gaps["symbol"]
        return [s for s in symbols if (s, "monthly") in stored and (s, "daily") not in stored]
    months = pl.col("gap").is_between(*MONTH_DAYS).sum().alias("months")
    series = gaps.group_by("symbol").agg(usual_gap, months, pl.col("record").last(), pl.len())
    monthly = []
    for symbol, own_gap, month_gaps, record, bars in series.sort("symbol").rows():
        gap = own_gap if bars > ENOUGH_GAPS else gap_of_file
        if MONTH_DAYS[0] <= gap <= MONTH_DAYS[1]:
            monthly.append(symbol)
        elif gap > LONG_WEEKEND_DAYS:
            spacing = "weekly" if gap <= 8 else f"{gap:.0f} days apart"
            cause = f"ends bars of {symbol} that are {spacing}; export daily or monthly bars"
            raise table.refusal(record, "date", cause)
        elif month_gaps > ENOUGH_GAPS:
            table.notes.append(f"{symbol} is read as daily, but has {month_gaps} gaps of a month.")
    return monthly


PRICES = Kind(
    roles={
        "symbol": "symbol, ticker, tickers, ticker symbol, tic, ric, isin, code, instrument, "
        "security, identifier, stock, id, name, company",
        "date": DATE_HEADERS,
        "open": "open, open price, opening price, px open, erster, eröffnung, eröffnungskurs, "
        "ouverture, apertura",
        "high": "high, high price, px high, hoch, tageshoch, höchstkurs, plus haut, máximo",
        "low": "low, low price, px low, tief, tagestief, tiefstkurs, plus bas, mínimo",
        "close": "close, close/last, close price, closing price, price close, px last, last, "
        "last price, price, share price, nav, index level, index value, level, value, "
        "schlusskurs, schluss, schlußkurs, zuletzt, letzter, kurs, clôture, dernier, cierre, "
        "último, slotkoers",
        "adjusted_close": "adjusted close, adj close, adjusted, close adj, adjusted price, "
        "adj price, adjusted close price, adj close price, total return index",
        "volume": "volume, vol, px volume, total volume, stücke, volumen",
        "currency": CURRENCY_HEADERS,
        **FACT_HEADERS,
    },
    subject="symbol",
    values=("close", "adjusted_close"),
    numbers=NUMBERS,
    layouts=(
        layouts.numbered_columns,
        layouts.stacked_headers,
        layouts.long,
        layouts.joined_headers,
        layouts.date_columns,
        layouts.subject_columns,
    ),
    finish=_finish,
)
