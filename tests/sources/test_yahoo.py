import time as clock
from datetime import UTC, date, datetime, time

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from esg_platform.errors import SourceError
from esg_platform.settings import Service
from esg_platform.sources.yahoo import Yahoo
from tests.loopback import (
    HANG,
    SERVER_ERROR,
    TOO_MANY_REQUESTS,
    WEB_PAGE,
    Chart,
    Loopback,
    Reply,
    invented_bars,
    timeout_for,
)

START = date(2024, 4, 1)
NOW = datetime(2024, 6, 29, 6, tzinfo=UTC)
BARS = invented_bars(START, date(2024, 6, 28))
STORED = BARS.head(-3)
NOTHING = BARS.clear()
EX_DATE = BARS["date"][-2]
PRICES = pl.col("open", "high", "low", "close", "adjusted_close")
SPLIT = BARS.with_columns(PRICES / 4, pl.col("volume") * 4)
FAILURES = [
    (TOO_MANY_REQUESTS, "HTTP 429"),
    (SERVER_ERROR, "HTTP 500"),
    (Reply('{"finance": {"error": {"code": "Unauthorized"}}}', 401), "HTTP 401"),
    (WEB_PAGE, "web page"),
    (Reply('{"chart": {"result": [{"me'), "cut short"),
    (HANG, "no answer within 0.2 seconds"),
]


@pytest.fixture
def server():
    with Loopback() as server:
        server.charts["ACME"] = Chart(BARS)
        yield server


@pytest.fixture
def connect(server, tmp_path):
    def connected(first_wait=0, **settings):
        service = Service(**{"url": server.url, "attempts": 3} | settings)
        return Yahoo(tmp_path, service, first_wait)

    return connected


@pytest.fixture
def update(server, connect):
    def rows_to_write(bars, stored=STORED, now=NOW, start=START, **chart):
        server.charts["ACME"] = Chart(bars, **chart)
        return connect().prices("ACME", stored, start, now).bars

    return rows_to_write


def days_asked_from(server):
    stamps = [int(query["period1"]) for _, query in server.requests if "period1" in query]
    return [datetime.fromtimestamp(stamp, UTC).date() for stamp in stamps]


def scaled(bars, when, columns, factor):
    return bars.with_columns(columns * pl.when(when).then(factor).otherwise(1.0))


def test_first_download_keeps_london_dates_and_pence(server, connect):
    server.charts["TEA.L"] = Chart(BARS, "GBp", "Tea plc", "Europe/London")
    download = connect().prices("TEA.L", NOTHING, START, NOW)
    assert_frame_equal(download.bars, BARS)
    assert (download.currency, download.name) == ("GBp", "Tea plc")


def test_new_days_cost_one_short_request(server, update):
    assert_frame_equal(update(BARS), BARS.tail(3))
    assert days_asked_from(server) == [STORED["date"][-10]]


def test_nothing_new_and_rounding_noise_write_nothing(update):
    noisy = BARS.with_columns(pl.col("adjusted_close") * (1 + 1e-6))
    assert_frame_equal(update(noisy, stored=BARS), NOTHING)


@pytest.mark.parametrize(
    ("zone", "bell", "now", "last_day"),
    [
        ("America/New_York", time(16), "2024-06-28T17:00Z", 27),
        ("America/New_York", time(16), "2024-06-28T20:10Z", 27),
        ("America/New_York", time(16), "2024-06-28T20:30Z", 28),
        ("Asia/Tokyo", time(15), "2024-06-28T07:00Z", 28),
        ("Asia/Tokyo", time(15), "2024-06-27T23:00Z", 27),
        ("UTC", time(0), "2024-06-28T12:00Z", 27),
    ],
)
def test_only_finished_sessions_are_returned(update, zone, bell, now, last_day):
    bars = update(BARS, now=datetime.fromisoformat(now), zone=zone, closes_at=bell)
    assert bars["date"][-1] == date(2024, 6, last_day)


def test_missing_numbers_are_null_and_bars_without_a_close_are_left_out(update):
    holey = BARS.tail(3).with_columns(
        open=pl.Series([None, 1.0, float("inf")]), close=pl.Series([2.0, None, 2.0])
    )
    bars = update(holey, stored=NOTHING)
    assert bars.select("open", "close").rows() == [(None, 2.0), (None, 2.0)]
    assert update(holey, stored=bars).is_empty()


@pytest.mark.parametrize("announced", [{EX_DATE: 4}, {}])
def test_a_split_rewrites_every_bar(update, announced):
    assert_frame_equal(update(SPLIT, splits=announced), SPLIT)


def test_a_small_dividend_rewrites_every_adjusted_close(update):
    paid = scaled(BARS, pl.col("date") < EX_DATE, pl.col("adjusted_close"), 0.99995)
    assert_frame_equal(update(paid), paid, check_exact=True)


def test_a_new_action_refetches_even_if_the_overlap_matches(update):
    revised = scaled(BARS, pl.col("date") == START, PRICES, 1.1)
    assert_frame_equal(update(revised, dividends={EX_DATE: 0.5}), revised[[0, -3, -2, -1]])


def test_an_action_already_stored_refetches_nothing(server, update):
    update(BARS, stored=BARS, dividends={EX_DATE: 0.5})
    assert START not in days_asked_from(server)


@pytest.mark.parametrize("column", ["close", "volume"])
def test_a_correction_writes_that_bar_alone(update, column):
    corrected = scaled(BARS, pl.col("date") == EX_DATE, pl.col(column), 2.0)
    assert_frame_equal(update(corrected, stored=BARS), corrected[[-2]])


def test_a_rewrite_reaches_stored_bars_older_than_start(update):
    assert_frame_equal(update(SPLIT, start=date(2024, 6, 1)), SPLIT)


def test_an_earlier_start_fills_in_older_bars(update):
    assert_frame_equal(update(BARS, stored=BARS[20:]), BARS[:20])


def test_a_late_listing_is_not_mistaken_for_missing_bars(server, update):
    update(BARS, start=date(2000, 1, 1))
    assert len(days_asked_from(server)) == 1


@pytest.mark.parametrize(
    "reply", [SPLIT[30:], SPLIT[-6:], pl.concat([SPLIT[:20], SPLIT[25:]])], ids=len
)
def test_bars_that_a_rewrite_omits_move_to_its_scale(update, reply):
    assert_frame_equal(update(reply), SPLIT)


def test_a_corrected_tick_does_not_set_the_scale(update):
    stored = scaled(STORED, pl.col("date") == BARS["date"][30], PRICES, 100.0)
    assert_frame_equal(update(SPLIT[30:], stored=stored), SPLIT)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (NOTHING, "no prices"),
        (SPLIT[-3:], "covers too little"),
        (SPLIT[-4:], "covers too little"),
        (SPLIT[:-5], "covers too little"),
        (pl.concat([BARS[:20], SPLIT[25:]]), "where their scale changes"),
    ],
)
def test_a_reply_that_cannot_be_joined_is_refused(update, reply, cause):
    with pytest.raises(SourceError, match=f"^ACME from Yahoo: .*{cause}"):
        update(reply)


@pytest.mark.parametrize(("number", "failure"), list(enumerate(dict(FAILURES))))
def test_a_passing_failure_is_retried(server, connect, number, failure):
    symbol = f"NEW{number}"  # Unseen, so the failure hits the memoised time-zone request.
    server.charts[symbol] = Chart(BARS)
    server.script(symbol, failure, failure)
    yahoo = connect(timeout_seconds=timeout_for(failure), attempts=6)
    download = yahoo.prices(symbol, NOTHING, START, NOW)
    assert_frame_equal(download.bars, BARS)


@pytest.mark.parametrize(("failure", "cause"), FAILURES)
def test_a_lasting_failure_names_symbol_and_cause(server, connect, failure, cause):
    server.always["ACME"] = failure
    with pytest.raises(SourceError, match=f"^ACME from Yahoo: .*{cause}"):
        connect(timeout_seconds=timeout_for(failure)).prices("ACME", STORED, START, NOW)


def test_a_closed_port_is_a_failed_request(connect):
    with Loopback() as closed:
        pass
    with pytest.raises(SourceError, match="ACME from Yahoo: the request failed"):
        connect(url=closed.url).prices("ACME", STORED, START, NOW)


def test_waits_double(server, connect, monkeypatch):
    waits = []
    monkeypatch.setattr(clock, "sleep", waits.append)
    server.outage = SERVER_ERROR
    with pytest.raises(SourceError):
        connect(attempts=4, first_wait=1).prices("ACME", STORED, START, NOW)
    assert waits == [1, 2, 4]


@pytest.mark.parametrize(
    ("symbol", "cause"),
    [
        ("NOSUCH", "unknown symbol"),
        ("DEAD", "no prices"),
        ("", "not a ticker"),
        ("A/B C", "not a ticker"),
        ("DE0007164600", "not a ticker"),
    ],
)
def test_bad_symbols_are_neither_retried_nor_an_outage(server, connect, monkeypatch, symbol, cause):
    server.charts["DEAD"] = Chart(NOTHING)
    monkeypatch.setattr(clock, "sleep", lambda _: pytest.fail("waited to retry"))
    yahoo = connect()
    for _ in range(4):
        with pytest.raises(SourceError, match=f"{symbol} ?from Yahoo: {cause}"):
            yahoo.prices(symbol, NOTHING, START, NOW)


def test_an_outage_skips_the_remaining_symbols(server, connect):
    server.outage = TOO_MANY_REQUESTS
    yahoo = connect()
    for symbol in "ABCDE":
        with pytest.raises(SourceError, match=f"^{symbol} from Yahoo: .*HTTP 429"):
            yahoo.prices(symbol, NOTHING, START, NOW)
    assert {symbol for symbol, _ in server.requests} == set("ABC")


def test_scattered_failures_are_not_an_outage(server, connect):
    server.always["DOWN"] = SERVER_ERROR
    yahoo = connect(attempts=1)
    for _ in range(4):
        with pytest.raises(SourceError):
            yahoo.prices("DOWN", NOTHING, START, NOW)
        assert yahoo.prices("ACME", STORED, START, NOW).bars.height == 3


@pytest.fixture
def replay(server, connect, reference_data):
    def download(name, status=200):
        body = (reference_data / "replies" / "yahoo" / f"chart_{name}.json").read_text()
        server.always["REAL"] = Reply(body, status)
        return connect().prices("REAL", NOTHING, date(2019, 1, 1), datetime(2026, 1, 1, tzinfo=UTC))

    return download


@pytest.mark.parametrize(
    ("name", "rows", "first_day", "close", "adjusted_close", "currency"),
    [
        ("AAPL_split_dividend", 49, date(2020, 8, 31), 129.04, 125.8267, "USD"),
        ("MSFT_dividends", 127, date(2025, 4, 30), 395.26, 393.8882, "USD"),
        ("NVDA_split", 252, date(2021, 2, 1), 13.237, 13.20349, "USD"),
        ("WSU.DE", 3, date(2023, 8, 4), 34.45, 32.6325, "EUR"),
        ("fund_0P0000XTS7", 2, date(2024, 9, 12), 11887.1, 11887.1, "USD"),
    ],
)
def test_recorded_charts(replay, name, rows, first_day, close, adjusted_close, currency):
    download = replay(name)
    first = download.bars.row(0, named=True)
    assert (download.bars.height, first["date"], download.currency) == (rows, first_day, currency)
    assert (first["close"], first["adjusted_close"]) == pytest.approx((close, adjusted_close))


@pytest.mark.parametrize("name", ["200_dead_symbol_ADH", "400_before_listing"])
def test_recorded_replies_without_prices(replay, name):
    with pytest.raises(SourceError, match="REAL from Yahoo: no prices"):
        replay(name, status=int(name[:3]))
