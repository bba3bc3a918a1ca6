"""A loopback stand-in for Yahoo and FRED, for the real client libraries to talk to.

with Loopback() as server:
    server.charts["ACME"] = Chart(invented_bars(date(2024, 1, 1), date(2024, 6, 28)))
    server.series["RATE"] = Series({date(2024, 1, 2): 5.3})
    server.series["JOBS"] = Series(releases=[(date(2024, 1, 1), date(2024, 2, 2), 3.7)])
    server.script("ACME", SERVER_ERROR, HANG)  # The next two replies; then normal again.
    server.always["DOWN"] = SERVER_ERROR  # `server.outage = ...` hits every request.
    ...  # Use server.url as the url of both services, and FRED_KEY as the key.
"""

import json
import math
import threading
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit
from zoneinfo import ZoneInfo

import polars as pl

FRED_KEY = "invented0key0for0tests0only00000"


@dataclass(frozen=True)
class Reply:
    body: str
    status: int = 200


TOO_MANY_REQUESTS = Reply("Too Many Requests", 429)
SERVER_ERROR = Reply("Internal Server Error", 500)
WEB_PAGE = Reply("<html><body>Please sign in to the network</body></html>")
HANG = Reply("never sent", 0)


def timeout_for(reply):
    """Short for a hang only, so that a busy machine does not time out on other replies."""
    return 0.2 if reply is HANG else 15


def invented_bars(first, last):
    """Weekday bars whose values depend on the date alone, so that ranges agree."""
    days = [day for day in pl.date_range(first, last, eager=True) if day.weekday() < 5]
    close = pl.Series([100 + 5 * math.sin(day.toordinal() ** 2) for day in days])
    return pl.DataFrame({"date": days}).with_columns(
        open=close - 0.5,
        high=close + 1,
        low=close - 1,
        close=close,
        adjusted_close=close * 0.9,
        volume=(close * 1000).round(),
    )


@dataclass
class Chart:
    """A Yahoo symbol. `bars` has the columns of `invented_bars`."""

    bars: pl.DataFrame
    currency: str = "USD"
    name: str = "Invented Inc."
    zone: str = "America/New_York"
    closes_at: time = time(16)
    dividends: dict[date, float] = field(default_factory=dict)
    splits: dict[date, float] = field(default_factory=dict)

    def reply(self, query):
        since = int(query.get("period1", 0))
        first_day = datetime.fromtimestamp(since, ZoneInfo(self.zone)).date()
        bars = self.bars.filter(pl.col("date") >= first_day)
        days = self.bars["date"].to_list() or [date(2024, 1, 2)]
        session = {
            "start": self._stamp(days[-1]),
            "end": self._stamp(days[-1], self.closes_at),
            "timezone": "",
            "gmtoffset": 0,
        }
        chart = {
            "meta": {
                "currency": self.currency,
                "longName": self.name,
                "instrumentType": "EQUITY",
                "exchangeTimezoneName": self.zone,
                "firstTradeDate": self._stamp(days[0]),
                "currentTradingPeriod": {"regular": session},
                "validRanges": ["1d", "max"],
            },
            "indicators": {"quote": [{}], "adjclose": [{}]},
        }
        if not bars.is_empty():
            chart["timestamp"] = [self._stamp(day) for day in bars["date"]]
            chart["indicators"] = {
                "quote": [bars.drop("date", "adjusted_close").to_dict(as_series=False)],
                "adjclose": [{"adjclose": bars["adjusted_close"].to_list()}],
            }
            chart["events"] = self._events(since)
        return Reply(json.dumps({"chart": {"result": [chart], "error": None}}))

    def _events(self, since):
        events = {}
        for kind, size_name, sizes in [
            ("dividends", "amount", self.dividends),
            ("splits", "numerator", self.splits),
        ]:
            for day, size in sizes.items():
                if (stamp := self._stamp(day)) >= since:
                    extra = {"denominator": 1} if kind == "splits" else {}
                    events.setdefault(kind, {})[stamp] = {"date": stamp, size_name: size, **extra}
        return events

    def _stamp(self, day, at=time(9, 30)):
        return int(datetime.combine(day, at, ZoneInfo(self.zone)).timestamp())


@dataclass
class Series:
    """A FRED series. A value of None is sent as FRED's dot.

    Give `values` by date for a daily series with too many vintages to ask for,
    or `releases` as (date, release date, value) for one with vintages.
    """

    values: dict[date, float | None] = field(default_factory=dict)
    releases: list[tuple[date, date, float | None]] = field(default_factory=list)
    page_size: int = 100_000

    def vintage_dates(self, query):
        daily = [date(2010, 1, 1) + timedelta(days) for days in range(2001)]
        days = sorted({release for _, release, _ in self.releases}) or daily
        rows = [f"<vintage_date>{day}</vintage_date>" for day in days]
        return self._page("vintage_dates", rows, query)

    def observations(self, query):
        if "realtime_start" not in query:
            latest = self.values | {day: value for day, _, value in sorted(self.releases)}
            rows = {(day, date.today()): value for day, value in latest.items()}
        elif self.releases:
            # Like FRED, date the value in force when the window opens at the window's start.
            opens = date.fromisoformat(query["realtime_start"])
            rows = {(day, max(out, opens)): value for day, out, value in sorted(self.releases)}
        else:
            return fred_error("This exceeds the maximum number of vintage dates allowed (2000).")
        first, last = query.get("observation_start", "0"), query.get("observation_end", "9")
        elements = [
            f'<observation realtime_start="{out}" date="{day}" '
            f'value="{"." if value is None else value}"/>'
            for (day, out), value in sorted(rows.items())
            if first <= str(day) <= last
        ]
        return self._page("observations", elements, query)

    def _page(self, tag, rows, query):
        page = rows[int(query.get("offset", 0)) :][: self.page_size]
        return Reply(f'<{tag} count="{len(rows)}">{"".join(page)}</{tag}>')


def fred_error(message):
    return Reply(f'<error code="400" message="Bad Request. {message}"/>', 400)


class Loopback:
    """Serves `charts` and `series`. `requests` lists (symbol or series, query) in order."""

    def __init__(self):
        self.charts = {}
        self.series = {}
        self.statements = {}  # symbol -> Yahoo's item -> period end -> value
        self.always = {}
        self.outage = None
        self.requests = []
        self._scripts = {}
        self._closing = threading.Event()

    def script(self, name, *replies):
        """Answer the next requests about a symbol or series with these replies."""
        self._scripts[name] = list(replies)

    def __enter__(self):
        loopback = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                reply = loopback._answer(self.path)
                if reply is HANG:
                    loopback._closing.wait()
                    return
                body = reply.body.encode()
                self.send_response(reply.status)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, target):
        url = urlsplit(target)
        query = dict(parse_qsl(url.query))
        last_part = unquote(url.path.rpartition("/")[2])
        if url.path.startswith("/v8/finance/chart/"):
            return self._override(last_part, query) or self._yahoo(last_part, query)
        if "/finance/timeseries/" in url.path:
            return self._override(last_part, query) or self._statements(last_part, query)
        if url.path.startswith("/fred/series/"):
            return self._override(query["series_id"], query) or self._fred(last_part, query)
        handshake = {"": Reply(""), "consent": Reply(""), "getcrumb": Reply("crumb")}
        return self.outage or handshake.get(last_part, Reply("Not Found", 404))

    def _override(self, name, query):
        self.requests.append((name, query))
        script = self._scripts.get(name)
        return script.pop(0) if script else self.always.get(name, self.outage)

    def _yahoo(self, symbol, query):
        if symbol in self.charts:
            return self.charts[symbol].reply(query)
        error = {"code": "Not Found", "description": "No data found, symbol may be delisted"}
        return Reply(json.dumps({"chart": {"result": None, "error": error}}), 404)

    def _statements(self, symbol, query):
        results = []
        for item in query["type"].split(","):
            values = self.statements.get(symbol, {}).get(item.removeprefix("annual"), {})
            result = {"meta": {"symbol": [symbol], "type": [item]}}
            if values:
                result["timestamp"] = [(day - date(1970, 1, 1)).days * 86400 for day in values]
                result[item] = [
                    {"asOfDate": str(day), "reportedValue": {"raw": value}}
                    for day, value in values.items()
                ]
            results.append(result)
        return Reply(json.dumps({"timeseries": {"result": results, "error": None}}))

    def _fred(self, endpoint, query):
        if query.get("api_key") != FRED_KEY:
            return fred_error("The value for variable api_key is not registered.")
        if (series := self.series.get(query["series_id"])) is None:
            return fred_error("The series does not exist.")
        if endpoint == "vintagedates":
            return series.vintage_dates(query)
        return series.observations(query)
