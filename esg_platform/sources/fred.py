"""Macro series from FRED, as the observations and vintages that are not stored yet."""

import re
from datetime import date, datetime, timedelta
from http.client import HTTPException, InvalidURL
from math import isfinite
from urllib.error import HTTPError
from urllib.request import build_opener
from xml.etree import ElementTree

import fredapi
import polars as pl

from esg_platform.settings import Service
from esg_platform.sources.retry import Refused, Retrier, Unavailable

SCHEMA = pl.Schema({"date": pl.Date, "release_date": pl.Date, "value": pl.Float64})
# FRED refuses a request that spans more vintages, as most daily series have.
MOST_VINTAGES = 2000
OVERLAP = timedelta(days=90)

_DAY = timedelta(days=1)
_KEY = re.compile(r"[a-z0-9]{32}")
_SERIES_ID = re.compile(r"[A-Za-z0-9_]+")


class Fred:
    """Make one per run: it remembers an outage."""

    def __init__(self, key: str, service: Service, first_wait: float = 1.0) -> None:
        self._api = _Api(key.strip(), service.url, service.timeout_seconds)
        self._retrier = Retrier("FRED", service.attempts, first_wait)

    def series(self, name: str, stored: pl.DataFrame, start: date) -> pl.DataFrame:
        """The rows from `start` on that `stored` (oldest write first) does not hold yet.

        `release_date` is null where FRED does not know when a value came out.
        """
        return self._retrier.run(name, lambda: self._update(name, stored, start))

    def _update(self, name: str, stored: pl.DataFrame, start: date) -> pl.DataFrame:
        if not _KEY.fullmatch(self._api.api_key):
            raise Refused("FRED_API_KEY must be 32 lower-case letters or digits")
        if not _SERIES_ID.fullmatch(name):
            raise Refused("not a series id, such as UNRATE")

        resumable = not stored.is_empty() and not self._has_older_values(name, stored, start)
        last_release = stored["release_date"].max() if resumable else None
        if isinstance(last_release, date):
            rows = self._vintages_since(name, last_release)
        elif self._offers_vintages(name):
            rows = _undate_first_vintage(self._vintages(name))
        else:
            since = max(start, stored["date"].sort()[-1] - OVERLAP) if resumable else start
            rows = self._latest_changes(name, stored, start, since)
        rows = rows.filter(pl.col("date") >= start)
        return _not_stored(rows, stored, ["date", "release_date"]).sort("date", "release_date")

    def _has_older_values(self, name: str, stored: pl.DataFrame, start: date) -> bool:
        first = stored["date"].sort()[0]
        return start < first and not self._latest(name, start, first - _DAY).is_empty()

    def _offers_vintages(self, name: str) -> bool:
        try:
            return 0 < len(self._api.get_series_vintage_dates(name)) <= MOST_VINTAGES
        except Refused:
            # Some series have no archive. Any other cause will refuse the next request too.
            return False

    def _vintages(self, name: str, window_start: date | None = None) -> pl.DataFrame:
        releases = self._api.get_series_all_releases(name, realtime_start=window_start).dropna()
        rows = [(r.date.date(), r.realtime_start.date(), r.value) for r in releases.itertuples()]
        return _frame(rows)

    def _vintages_since(self, name: str, first_release: date) -> pl.DataFrame:
        # FRED dates all older values at the window's start. Open it a day early and drop those.
        window = self._vintages(name, first_release - _DAY)
        return window.filter(pl.col("release_date") >= first_release)

    def _latest(self, name: str, first: date, last: date | None = None) -> pl.DataFrame:
        values = self._api.get_series(name, first, last).dropna()
        rows = _frame([(day.date(), None, value) for day, value in values.items()])
        return rows.filter(pl.col("date") >= first)

    def _latest_changes(
        self, name: str, stored: pl.DataFrame, start: date, since: date
    ) -> pl.DataFrame:
        changes = _not_stored(self._latest(name, since), stored, ["date"])
        revised = changes.join(stored, on="date", how="semi")
        if since > start and not revised.is_empty():  # The revision may reach further back.
            return self._latest_changes(name, stored, start, since=start)
        return changes


def _frame(rows: list[tuple[date, date | None, float]]) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=SCHEMA, orient="row")


def _undate_first_vintage(vintages: pl.DataFrame) -> pl.DataFrame:
    """The archive opens with all earlier history, of which only the newest value was news."""
    day, release = pl.col("date"), pl.col("release_date")
    in_first = release == release.min()
    came_out_earlier = in_first & (day < day.filter(in_first).max())
    return vintages.with_columns(pl.when(came_out_earlier.not_()).then(release))


def _not_stored(rows: pl.DataFrame, stored: pl.DataFrame, key: list[str]) -> pl.DataFrame:
    """Compares with the last write only, so a value that is revised back is a change."""
    if stored.is_empty():
        return rows
    current = stored.unique(key, keep="last")
    return rows.join(current, on=[*key, "value"], how="anti", nulls_equal=True)


class _Api(fredapi.Fred):
    """fredapi on a transport with time-outs, paging, HTTP statuses and no key in its errors."""

    def __init__(self, key: str, url: str | None, timeout: float) -> None:
        # fredapi's constructor is skipped: behind a proxy it installs a process-wide opener.
        self.api_key = key
        if url:
            self.root_url = f"{url.rstrip('/')}/fred"
        self._opener = build_opener()
        self._timeout = timeout

    def _parse(self, date_str: str) -> datetime:
        return datetime.fromisoformat(date_str)  # fredapi calls pandas for every date.

    def _Fred__fetch_data(self, url: str) -> ElementTree.Element:
        """Replaces fredapi's private `__fetch_data`, which all of its requests go through."""
        rows = self._page(url)
        while len(rows) < int(rows.get("count", 0)):
            page = self._page(f"{url}&offset={len(rows)}")
            if len(page) == 0:
                raise Unavailable("the reply is cut short")
            rows.extend(page)
        return rows

    def _page(self, url: str) -> ElementTree.Element:
        status, body = self._get(url)
        if status == 429:
            raise Unavailable("too many requests (HTTP 429)")
        if status not in (200, 400, 404):
            raise Unavailable(f"the service failed (HTTP {status})")
        try:
            root = ElementTree.fromstring(body)
        except ElementTree.ParseError:
            root = ElementTree.Element("unreadable")
        if root.tag == "error":
            raise Refused(self._redact(root.get("message", f"HTTP {status}")))
        if root.tag not in ("observations", "vintage_dates"):
            raise Unavailable("the reply is a web page or is cut short")
        if not all(map(self._is_readable, root.iter("observation"))):
            raise Refused("unreadable reply (an observation has a bad date or value)")
        return root

    def _get(self, url: str) -> tuple[int, bytes]:
        try:
            try:
                response = self._opener.open(f"{url}&api_key={self.api_key}", timeout=self._timeout)
            except HTTPError as error_response:
                response = error_response
            with response:
                return response.status, response.read()
        except (InvalidURL, ValueError):
            raise Refused("the url setting is not a web address") from None
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, TimeoutError):
                raise Unavailable(f"no answer within {self._timeout:g} seconds") from None
            raise Unavailable(self._redact(f"the request failed ({cause})")) from None

    def _is_readable(self, observation: ElementTree.Element) -> bool:
        value = observation.get("value", "")
        try:
            self._parse(observation.get("date", ""))
            self._parse(observation.get("realtime_start", ""))
            return value == self.nan_char or isfinite(float(value))
        except ValueError:
            return False

    def _redact(self, text: str) -> str:
        return text.replace(self.api_key, "<key>")
