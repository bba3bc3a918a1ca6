"""Which market a symbol trades on, and that market's sessions."""

import datetime as dt
from functools import cache

import polars as pl

US = "XNYS"
SIMULATED = "simulated"
# Yahoo's suffixes, and the exchanges' market identifier codes.
EXCHANGES = {
    "AS": "XAMS", "AX": "XASX", "BR": "XBRU", "CO": "XCSE", "DE": "XETR", "F": "XFRA",
    "HE": "XHEL", "HK": "XHKG", "IR": "XDUB", "JO": "XJSE", "KS": "XKRX", "L": "XLON",
    "LS": "XLIS", "MC": "XMAD", "MI": "XMIL", "MX": "XMEX", "NZ": "XNZE", "OL": "XOSL",
    "PA": "XPAR", "SA": "BVMF", "SI": "XSES", "SS": "XSHG", "ST": "XSTO", "SW": "XSWX",
    "SZ": "XSHG", "T": "XTKS", "TO": "XTSE", "TW": "XTAI", "VI": "XWBO", "WA": "XWAR",
}  # fmt: skip


def market() -> pl.Expr:
    """For rows sorted by symbol and date, with `currency` and `is_simulated`.

    A symbol that cannot be placed is a market of its own, and so shares no same-day data.
    """
    symbol, date = pl.col("symbol"), pl.col("date")
    suffix = symbol.str.extract(r"\.([A-Z]+)$").first().over("symbol")
    looks_american = symbol.first().str.contains(r"^[A-Z]{1,5}([.-][A-C])?$").over("symbol")
    traded_on_july_4 = ((date.dt.month() == 7) & (date.dt.day() == 4)).cum_max().over("symbol")
    return (
        pl.when("is_simulated")
        .then(pl.lit(SIMULATED))
        .when(looks_american, pl.col("currency").fill_null("USD") == "USD", ~traded_on_july_4)
        .then(pl.lit(US))
        .otherwise(suffix.replace_strict(EXCHANGES, default=symbol, return_dtype=pl.String))
    )


def session_after(market: str, date: dt.date, sessions: int) -> dt.date:
    """Markets without a known calendar trade on weekdays."""
    holidays = _holidays(market, date.year)
    day = pl.lit(date).dt.add_business_days(sessions, holidays=holidays, roll="backward")
    return pl.select(day).item()


@cache
def _holidays(market: str, year: int) -> list[dt.date]:
    if market != US and market not in EXCHANGES.values():
        return []
    import exchange_calendars

    first, last = dt.date(year, 1, 1), dt.date(year + 1, 3, 31)
    try:
        open_days = exchange_calendars.get_calendar(market, start=first, end=last).sessions.date
    except ValueError:  # the exchange has not announced that year's holidays
        return []
    return sorted(set(pl.date_range(first, last, eager=True)) - set(open_days))
