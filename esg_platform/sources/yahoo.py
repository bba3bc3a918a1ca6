"""The Yahoo Finance client. Bars come as the rows that bring a stored history up to date."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from json import JSONDecodeError
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import yfinance as yf
from curl_cffi import requests
from curl_cffi.requests import exceptions as curl
from yfinance.data import YfData
from yfinance.exceptions import YFDataException, YFTickerMissingError
from yfinance.utils import is_isin

from esg_platform.settings import Service
from esg_platform.sources.retry import Refused, Result, Retrier, Unavailable
from esg_platform.sources.statements import read_statements

OVERLAP_BARS = 10
# Yahoo's prices are single precision, and adjusted ones wobble from one reply to the next.
PRICE_NOISE = 1e-5
# Closing auctions and delayed feeds move a bar after the bell.
SETTLING_TIME = timedelta(minutes=30)
LONGEST_MARKET_CLOSURE = timedelta(days=10)
# The fewest bars whose median outvotes one corrected tick.
BARS_TO_TELL_A_SCALE = 3

_YAHOO_NAMES = {
    "open": "Open",
    "high": "High",
    "low": "Low",
    "close": "Close",
    "adjusted_close": "Adj Close",
    "volume": "Volume",
}
_CLOSES = ("close", "adjusted_close")
_ACTIONS = ("Dividends", "Stock Splits", "Capital Gains")
_SYMBOL = re.compile(r"[A-Za-z0-9^][A-Za-z0-9.=&_-]*")
_NO_PRICES = "no prices; the symbol may be delisted, or not listed yet"


@dataclass(frozen=True)
class Reply:
    bars: pl.DataFrame
    action_dates: list[date]
    listed_on: date | None
    currency: str | None  # as quoted: GBp means pence
    name: str | None


class Yahoo:
    """Make one per run, and use it from one thread: it remembers an outage."""

    def __init__(self, cache_folder: Path, service: Service, first_wait: float = 1.0) -> None:
        yf.set_tz_cache_location(str(cache_folder))
        yf.config.debug.hide_exceptions = False
        self._session = _Session(service.url)
        self._timeout = service.timeout_seconds
        self._retrier = Retrier("Yahoo", service.attempts, first_wait)

    def prices(self, symbol: str, stored: pl.DataFrame, start: date, now: datetime) -> Reply:
        """Only the bars to upsert into `stored`, for the sessions that were finished at `now`."""
        return self._retrier.run(symbol, lambda: self._update(symbol, stored, start, now))

    def statements(self, symbol: str) -> pl.DataFrame:
        return self._retrier.run(symbol, lambda: self._ask(symbol, read_statements))

    def _update(self, symbol: str, stored: pl.DataFrame, start: date, now: datetime) -> Reply:
        if stored.is_empty():
            return self._fetch(symbol, start, now)

        reply = self._fetch(symbol, stored["date"].tail(OVERLAP_BARS)[0], now)
        bars = reply.bars
        if not _continues(stored, reply) or _starts_late(stored, reply, start):
            reply = self._fetch(symbol, min(start, stored["date"][0]), now)
            bars = pl.concat([reply.bars, _rescale_omitted(stored, reply.bars)]).sort("date")
        return replace(reply, bars=_new_or_changed(bars, stored))

    def _fetch(self, symbol: str, since: date, now: datetime) -> Reply:
        def bars(ticker: yf.Ticker) -> Reply:
            history = ticker.history(start=since, auto_adjust=False, timeout=self._timeout)
            return _read_reply(history, ticker.get_history_metadata(), since, now)

        return self._ask(symbol, bars)

    def _ask(self, symbol: str, question: Callable[[yf.Ticker], Result]) -> Result:
        if not _SYMBOL.fullmatch(symbol) or is_isin(symbol.upper()):
            raise Refused("not a ticker symbol, such as AAPL or SAP.DE")
        YfData.cache_get.cache_clear()  # It would answer a retry with the same error page.
        self._session.data_status = None
        try:
            return question(yf.Ticker(symbol, session=self._session))
        except Refused:
            raise
        except Exception as error:  # yfinance lets through whatever an odd reply trips over.
            raise self._explain(error) from error

    def _explain(self, error: Exception) -> Refused | Unavailable:
        status = self._session.data_status
        if isinstance(error, curl.Timeout):
            return Unavailable(f"no answer within {self._timeout:g} seconds")
        if status is None:
            return Unavailable(f"the request failed ({error})")
        if status == 429:
            return Unavailable("too many requests (HTTP 429)")
        if status == 404:
            return Refused("unknown symbol")
        if status > 400:
            return Unavailable(f"the service failed (HTTP {status})")
        if isinstance(error, JSONDecodeError | YFDataException):
            return Unavailable("the reply is a web page or is cut short")
        if isinstance(error, YFTickerMissingError) or error.args == ("timestamp",):
            return Refused(_NO_PRICES)
        return Refused(f"unreadable reply ({error!r})")


class _Session(requests.Session):
    """Redirects requests to a base URL, and notes the HTTP status that yfinance hides."""

    def __init__(self, base_url: str | None) -> None:
        super().__init__(impersonate="chrome")
        self._base_url = base_url
        self.data_status: int | None = None

    def request(self, method: Any, url: str, *args: Any, **kwargs: Any) -> Any:
        parts = urlsplit(url)
        if self._base_url:
            url = self._base_url.rstrip("/") + parts._replace(scheme="", netloc="").geturl()
        if not re.search("/finance/(chart|timeseries)/", parts.path):
            return super().request(method, url, *args, **kwargs)
        self.data_status = None  # Stays so if the connection fails.
        response = super().request(method, url, *args, **kwargs)
        self.data_status = response.status_code
        return response


def _read_reply(
    history: pd.DataFrame, about: Mapping[str, Any], since: date, now: datetime
) -> Reply:
    # Yahoo parks dead symbols on the made-up exchange YHD, sometimes with a stray bar.
    if history.empty or about.get("exchangeName") == "YHD":
        raise Refused(_NO_PRICES)
    dates = history.index.date  # Exchange-local: in UTC, London's summer bars are a day early.
    numbers = pl.col(pl.Float64)
    bars = (
        pl.DataFrame(
            {"date": list(dates)}
            | {ours: history[theirs].to_numpy(float) for ours, theirs in _YAHOO_NAMES.items()}
        )
        .with_columns(pl.when(numbers.is_finite()).then(numbers))
        .drop_nulls(_CLOSES)
    )
    if bars.is_empty():
        raise Refused(_NO_PRICES)
    first_trade = about.get("firstTradeDate")
    return Reply(
        bars=bars.filter(pl.col("date").is_between(since, _last_finished_day(about, now))),
        action_dates=list(dates[history.filter(_ACTIONS).any(axis="columns")]),
        listed_on=first_trade.date() if first_trade else None,
        currency=about.get("currency"),
        name=about.get("longName") or about.get("shortName"),
    )


def _last_finished_day(about: Mapping[str, Any], now: datetime) -> date:
    bell = about.get("currentTradingPeriod", {}).get("regular", {}).get("end")
    # A second early, so that a bell at midnight belongs to the day that it ends.
    last_trading_time = (bell - timedelta(seconds=1)).time() if bell else time.max
    settled = (now - SETTLING_TIME).astimezone(ZoneInfo(about["exchangeTimezoneName"]))
    return settled.date() - timedelta(days=0 if settled.time() > last_trading_time else 1)


def _continues(stored: pl.DataFrame, recent: Reply) -> bool:
    """Whether the recent bars are shown to be on the scale of the stored ones."""
    overlap = _beside(recent.bars, stored.tail(OVERLAP_BARS), how="inner")
    return (
        stored["date"].tail(OVERLAP_BARS)[0] in overlap["date"]
        and overlap.filter(_unchanged(*_CLOSES).not_()).is_empty()
        and all(day <= stored["date"][-1] for day in recent.action_dates)
    )


def _starts_late(stored: pl.DataFrame, reply: Reply, start: date) -> bool:
    """Whether older bars are missing: `start` has moved back, or a reply was truncated."""
    return stored["date"][0] - max(start, reply.listed_on or start) > LONGEST_MARKET_CLOSURE


def _rescale_omitted(stored: pl.DataFrame, history: pl.DataFrame) -> pl.DataFrame:
    """The stored bars that a whole history leaves out, moved to its scale.

    Yahoo drops old bars for good, so refusing every such reply would freeze the symbol.
    """
    omitted = stored.join(history, on="date", how="anti").select(history.columns)
    if omitted.is_empty():
        return omitted
    shared = _beside(history, stored, how="inner").sort("date")
    if shared.height < BARS_TO_TELL_A_SCALE or history["date"][-1] < stored["date"][-1]:
        raise Refused("the reply covers too little of the stored history to be joined to it")

    factors = shared.select("date", *map(_scale_factor, (*_CLOSES, "volume")))
    before = omitted.select("date").join_asof(factors, on="date", strategy="backward")
    after = omitted.select("date").join_asof(factors, on="date", strategy="forward")
    for column in _CLOSES:
        if ((before[column] / after[column] - 1).abs() > 10 * PRICE_NOISE).any():
            raise Refused("the reply leaves out stored bars just where their scale changes")
    return omitted.with_columns(
        pl.col("open", "high", "low", "close") * after["close"],
        pl.col("adjusted_close") * after["adjusted_close"],
        (pl.col("volume") * after["volume"]).round(),
    )


def _scale_factor(column: str) -> pl.Expr:
    ratio = pl.col(column) / pl.col(f"{column}_stored")
    return (
        pl.when(ratio.is_finite() & (ratio > 0))
        .then(ratio)
        .rolling_median(2 * BARS_TO_TELL_A_SCALE - 1, min_samples=1, center=True)
        .fill_null(strategy="backward")
        .fill_null(1.0)
    )


def _new_or_changed(bars: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    changed = _beside(bars, stored, how="left").filter(_unchanged(*_YAHOO_NAMES).not_())
    return changed.select(bars.columns).sort("date")


def _beside(bars: pl.DataFrame, stored: pl.DataFrame, how: Any) -> pl.DataFrame:
    return bars.join(stored, on="date", how=how, suffix="_stored")


def _unchanged(*columns: str) -> pl.Expr:
    def matches(column: str) -> pl.Expr:
        new, old = pl.col(column), pl.col(f"{column}_stored")
        noise = 0 if column == "volume" else PRICE_NOISE
        return new.is_close(old, rel_tol=noise).fill_null(new.eq_missing(old))

    return pl.all_horizontal(map(matches, columns))
