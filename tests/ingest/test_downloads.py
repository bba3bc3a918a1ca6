import datetime as dt

import polars as pl
import pytest

from esg_platform.ingest import downloads
from esg_platform.settings import Service
from esg_platform.sources.yahoo import Yahoo
from tests.loopback import FRED_KEY, SERVER_ERROR, Chart, Loopback, Reply, Series, invented_bars
from tests.projects import SETTINGS, Workspace

BARS = invented_bars(dt.date(2024, 1, 2), dt.date(2024, 3, 1))


@pytest.fixture
def server():
    with Loopback() as running:
        running.charts["ACME"] = Chart(BARS[:-1])
        running.series["EFFR"] = Series({dt.date(2024, 1, 5): 5.33})
        yield running


@pytest.fixture
def online(tmp_path, server):
    service = f'url = "{server.url}"\nattempts = 1\nstart = 2024-01-02\n'
    return Workspace(
        tmp_path,
        f'{SETTINGS}[yahoo]\nsymbols = ["acme", "NOPE"]\n{service}'
        f'[fred]\nseries = ["EFFR"]\n{service}',
    )


def test_without_a_key_and_with_an_unknown_symbol_the_rest_is_forecast(online, monkeypatch):
    monkeypatch.delenv("FRED_API_KEY", raising=False)
    printed = online.run("refresh")
    assert "FRED_API_KEY is not set" in printed and "NOPE from Yahoo: unknown symbol" in printed
    assert online.rows("select distinct symbol from forecasts.latest_volatility") == [("ACME",)]
    assert online.rows("select name, currency from core.securities") == [("Invented Inc.", "USD")]


def test_a_split_replaces_history_and_an_outage_erases_nothing(online, server, monkeypatch):
    monkeypatch.setenv("FRED_API_KEY", FRED_KEY)
    online.run("refresh", "--only", "data")
    halved = BARS.with_columns(pl.exclude("date", "volume") / 2, pl.col("volume") * 2)
    server.charts["ACME"] = Chart(halved, splits={BARS["date"][-1]: 2})
    online.run("refresh", "--only", "data")
    server.always["ACME"] = server.always["EFFR"] = SERVER_ERROR
    printed = online.run("refresh", "--only", "data")

    assert online.sql("from core.prices order by date")["close"].to_list() == pytest.approx(
        halved["close"].to_list()
    )
    assert online.sql("from raw.prices").height == BARS.height
    assert online.sql("from raw.restated_prices").height == BARS.height - 1
    assert online.rows("select available_date, value from core.macro") == [
        (dt.date(2024, 1, 8), 5.33)
    ]
    assert "HTTP 500" in printed and FRED_KEY not in printed
    for file in online.project.root.rglob("*"):
        assert not file.is_file() or FRED_KEY.encode() not in file.read_bytes(), file


def test_statements_accumulate_from_run_to_run(online, server, monkeypatch):
    monkeypatch.setattr(downloads, "DAYS_BETWEEN_STATEMENTS", 0)
    years = [dt.date(year, 6, 30) for year in (2021, 2022, 2023)]
    for shown in (years[:2], years[1:]):
        server.statements["ACME"] = {"TotalRevenue": {day: day.year * 1e3 for day in shown}}
        online.run("refresh", "--only", "data")
    assert online.rows("select field, available_date, value from core.fundamentals order by 2") == [
        ("revenue", dt.date(day.year, 10, 31), day.year * 1e3) for day in years
    ]
    assert online.sql("from raw.fundamentals").height == 3


def test_a_portfolios_exchange_rates_are_fetched(online, server):
    server.charts |= {"ACME": Chart(BARS, currency="GBp"), "GBPUSD=X": Chart(BARS)}
    online.load("holdings", "Symbol,Weight\nACME,1\n")
    online.run("refresh", "--only", "data")
    assert set(online.sql("from core.prices")["symbol"]) == {"ACME", "GBPUSD=X"}


def test_recorded_statements_are_read(server, reference_data, tmp_path):
    recorded = reference_data / "replies/yahoo/timeseries_balance_sheet_annual_MSFT.json"
    server.always["MSFT"] = Reply(recorded.read_text())
    rows = Yahoo(tmp_path, Service(url=server.url)).statements("MSFT")
    assert (
        rows.filter(field="total_assets", period_end=dt.date(2022, 6, 30))["value"].item()
        == 3.6484e11
    )
