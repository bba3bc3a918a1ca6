import logging
import socket
import traceback
import urllib.request
from datetime import date, timedelta

import polars as pl
import pytest

from esg_platform.errors import SourceError
from esg_platform.settings import Service
from esg_platform.sources.fred import SCHEMA, Fred
from tests.loopback import (
    FRED_KEY,
    HANG,
    SERVER_ERROR,
    TOO_MANY_REQUESTS,
    WEB_PAGE,
    Loopback,
    Reply,
    Series,
    fred_error,
    timeout_for,
)

START = date(2023, 1, 1)
NOTHING = pl.DataFrame(schema=SCHEMA)
DAYS = [START + timedelta(days) for days in range(200)]
JAN, FEB, MAR, APR = (date(2023, month, 1) for month in (1, 2, 3, 4))
RELEASES = [
    (JAN, date(2023, 3, 10), 3.4),
    (FEB, date(2023, 3, 10), 3.6),
    (FEB, date(2023, 4, 7), 3.7),
    (MAR, date(2023, 4, 7), 3.5),
]
VINTAGES = [(JAN, None, 3.4), *RELEASES[1:]]
FAILURES = [
    (TOO_MANY_REQUESTS, "HTTP 429"),
    (SERVER_ERROR, "HTTP 500"),
    (WEB_PAGE, "web page"),
    (Reply('<observations count="2"><observation date='), "cut short"),
    (Reply('<observations count="2"></observations>'), "cut short"),
    (HANG, "no answer within 0.2 seconds"),
]


@pytest.fixture
def server():
    with Loopback() as server:
        server.series["RATE"] = Series(dict.fromkeys(DAYS, 5.0))
        server.series["JOBS"] = Series(releases=list(RELEASES))
        yield server


@pytest.fixture
def connect(server):
    def connected(key=FRED_KEY, first_wait=0, **settings):
        service = Service(**{"url": server.url, "attempts": 2} | settings)
        return Fred(key, service, first_wait)

    return connected


@pytest.fixture
def fred(connect):
    return connect()


def test_vintages_have_release_dates_except_for_history_before_the_archive(fred):
    rows = fred.series("JOBS", NOTHING, START)
    assert rows.schema == SCHEMA
    assert rows.rows() == VINTAGES


def test_a_later_start_does_not_move_the_first_vintage(server, fred):
    server.series["JOBS"].releases.append((APR, date(2023, 4, 7), 3.3))
    assert fred.series("JOBS", NOTHING, MAR)["release_date"].to_list() == [date(2023, 4, 7)] * 2


def test_only_new_vintages_are_fetched_and_clipping_invents_none(server, fred):
    stored = fred.series("JOBS", NOTHING, START)
    news = [(JAN, date(2023, 5, 5), 3.5), (APR, date(2023, 5, 5), 3.4)]
    server.series["JOBS"].releases += [*news, (MAR, date(2023, 5, 5), None)]
    server.requests.clear()
    assert fred.series("JOBS", stored, START).rows() == news
    assert [query["realtime_start"] for _, query in server.requests] == ["2023-04-06"]


def test_a_daily_series_has_latest_values_without_gaps(server, fred):
    server.series["RATE"] = Series({DAYS[0]: None, DAYS[1]: 0.0, DAYS[2]: 5.1})
    assert fred.series("RATE", NOTHING, START).rows() == [
        (DAYS[1], None, 0.0),
        (DAYS[2], None, 5.1),
    ]


def test_a_series_without_an_archive_has_latest_values(server, fred):
    server.script("JOBS", fred_error("The series does not exist in ALFRED."))
    assert fred.series("JOBS", NOTHING, FEB).rows() == [(FEB, None, 3.7), (MAR, None, 3.5)]


def test_a_new_day_fetches_only_the_overlap(server, fred):
    stored = fred.series("RATE", NOTHING, START).head(-1)
    server.requests.clear()
    assert fred.series("RATE", stored, START).rows() == [(DAYS[-1], None, 5.0)]
    assert {query.get("observation_start") for _, query in server.requests} == {
        None,
        str(DAYS[-92]),
    }


def test_a_revision_is_followed_beyond_the_overlap_and_back_again(server, fred):
    stored = fred.series("RATE", NOTHING, START)
    for value in (6.0, 5.0):
        server.series["RATE"].values |= {DAYS[0]: value, DAYS[-1]: value}
        changes = fred.series("RATE", stored, START)
        assert changes.rows() == [(DAYS[0], None, value), (DAYS[-1], None, value)]
        stored = pl.concat([stored, changes])


@pytest.mark.parametrize("name", ["RATE", "JOBS"])
@pytest.mark.parametrize("start", [date(2000, 1, 1), START, date(2024, 1, 1)])
def test_nothing_new_is_an_empty_frame(fred, name, start):
    rows = fred.series(name, fred.series(name, NOTHING, start), start)
    assert (rows.height, rows.schema) == (0, SCHEMA)


@pytest.mark.parametrize("name", ["RATE", "JOBS"])
def test_an_earlier_start_fills_in_older_rows(fred, name):
    older = fred.series(name, fred.series(name, NOTHING, MAR), START)
    assert older.rows() == fred.series(name, NOTHING, START).filter(pl.col("date") < MAR).rows()
    assert older["date"][0] == START


def test_long_replies_are_paged(server, fred):
    server.series["JOBS"].page_size = 1
    assert fred.series("JOBS", NOTHING, START).rows() == VINTAGES


@pytest.mark.parametrize(("failure", "cause"), FAILURES)
def test_failures_are_retried_and_then_named(server, connect, failure, cause):
    fred = connect(timeout_seconds=timeout_for(failure))
    server.script("JOBS", failure)
    assert fred.series("JOBS", NOTHING, START).rows() == VINTAGES
    server.outage = failure
    with pytest.raises(SourceError, match=f"^JOBS from FRED: .*{cause}"):
        fred.series("JOBS", NOTHING, START)


@pytest.mark.parametrize(
    ("name", "key", "cause", "requests"),
    [
        ("NOSUCH", FRED_KEY, "series does not exist", 2),
        ("UN RATE", FRED_KEY, "not a series id", 0),
        ("JOBS", "a" * 32, "api_key is not registered", 2),
        ("JOBS", "my secret", "FRED_API_KEY must be 32", 0),
    ],
)
def test_bad_ids_and_keys_are_not_retried(server, connect, name, key, cause, requests):
    with pytest.raises(SourceError, match=f"^{name} from FRED: .*{cause}") as caught:
        connect(key=key).series(name, NOTHING, START)
    assert len(server.requests) == requests
    assert key not in str(caught.value)


def test_a_bad_value_is_refused(server, fred):
    server.series["RATE"].values[START] = "n/a"
    with pytest.raises(SourceError, match="RATE from FRED: unreadable reply"):
        fred.series("RATE", NOTHING, START)


@pytest.mark.parametrize(
    ("url", "reply"),
    [
        ("{url}", fred_error(f"Cannot serve api_key={FRED_KEY}")),
        ("{url}", Reply(f"<html>Blocked: api_key={FRED_KEY}</html>", 403)),
        ("{url}/a space", None),
        ("no-scheme", None),
    ],
)
def test_the_key_never_leaks(server, connect, caplog, url, reply):
    caplog.set_level(logging.DEBUG)
    server.outage = reply
    fred = connect(url=url.format(url=server.url))
    with pytest.raises(SourceError) as caught:
        fred.series("JOBS", NOTHING, START)
    error = caught.value
    report = traceback.TracebackException(
        SourceError, error, error.__traceback__.tb_next, capture_locals=True
    )
    assert (error.__cause__, error.__context__) == (None, None)
    assert FRED_KEY not in "".join(report.format()) + caplog.text + repr(vars(fred))


def test_the_process_keeps_its_opener_and_time_out(server, connect, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", server.url)
    monkeypatch.setattr(urllib.request, "_opener", None)
    connect().series("JOBS", NOTHING, START)
    assert (urllib.request._opener, socket.getdefaulttimeout()) == (None, None)


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("DGS10", 554, (date(2020, 1, 2), None, 1.88)),
        ("DGS1MO_small", 4, (date(2022, 3, 16), None, 0.24)),
    ],
)
def test_recorded_observations(server, fred, reference_data, name, count, first):
    body = (reference_data / "replies" / "fred" / f"observations_{name}.xml").read_text()
    server.script(name, Series().vintage_dates({}), Reply(body))
    rows = fred.series(name, NOTHING, date(2020, 1, 1))
    assert (rows.height, rows.row(0)) == (count, first)
