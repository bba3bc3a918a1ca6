from datetime import date

import polars as pl
import pytest

from esg_platform.errors import UserError
from esg_platform.sources.files import ReadOptions, read


@pytest.fixture
def rows(reference_data):
    def read_rows(name, **options):
        return read(name.split("/")[0], reference_data / name, ReadOptions(**options)).rows

    return read_rows


def on(rows, day, **labels):
    return rows.filter(date=date.fromisoformat(day), **labels).row(0, named=True)


@pytest.mark.parametrize(
    ("name", "count", "day", "close"),
    [
        ("sp500_esg_index.xls", 2519, "2013-01-02", 131.84),
        ("sp500_esg_index.xls", 2519, "2021-12-30", 532.43),
        ("layouts/nasdaq_api_TMO.csv", 2518, "2024-03-01", 576.33),
        ("layouts/german_semicolon_DAX.csv", 7864, "2020-10-30", 11556.48),
        ("dax/SAP.DE.csv", 2533, "2011-05-19", 44.09),
    ],
)
def test_closes(rows, name, count, day, close):
    prices = rows(f"prices/{name}")
    assert (prices.height, on(prices, day)["close"]) == (count, close)


def test_every_line_of_the_plain_price_files_is_read(rows, reference_data):
    paths = sorted(reference_data.glob("prices/us/*")) + sorted(reference_data.glob("prices/etf/*"))
    assert len(paths) == 45
    for path in paths:
        prices = rows(f"prices/{path.parent.name}/{path.name}")
        assert prices["close"].equals(pl.read_csv(path)["Close"])
        assert prices.select("symbol", "frequency").unique().rows() == [(path.stem, "daily")]


def test_nasdaq_volume_and_ambiguous_dollar_sign(rows):
    bar = on(rows("prices/layouts/nasdaq_api_TMO.csv"), "2024-03-01")
    assert (bar["volume"], bar["currency"]) == (1_440_176, None)


def test_yfinance_download_of_several_symbols(rows):
    prices = rows("prices/layouts/yfinance_multiheader_DAX8.csv")
    assert prices["symbol"].n_unique() == 9
    assert on(prices, "2016-01-04", symbol="ALV.DE")["close"] == 156.0
    assert prices.filter(symbol="ENR.DE")["date"].min().year == 2020


def test_investing_needs_the_date_format_and_ends_its_months(rows):
    name = "prices/layouts/investing_new_Bayer.csv"
    with pytest.raises(UserError, match="--date-format"):
        rows(name)
    prices = rows(name, date_format="%m/%d/%Y")
    bar = on(prices, "2026-04-30", frequency="monthly")
    assert (prices.height, bar["close"], bar["volume"]) == (61, 39.69, 4_250_000)


def test_month_ends_as_columns(rows):
    prices = rows("prices/europe_monthly.csv")
    assert (prices["symbol"].n_unique(), prices.filter(close=0).height) == (508, 5)
    assert on(prices, "2000-02-29", symbol="AT00000VIE62", frequency="monthly")["close"] == 153.83
    assert prices["currency"].null_count() == prices.height


@pytest.mark.parametrize("symbol", ["BMW", "BAYN"])
def test_files_without_a_header_are_refused(rows, symbol):
    with pytest.raises(UserError, match=rf"{symbol}\.DE\.csv: line 2: no header.*--column"):
        rows(f"prices/dax/{symbol}.DE.csv")


def test_numbered_columns_settle_a_file_without_a_header(rows):
    prices = rows("prices/dax/BMW.DE.csv", columns={"date": "1", "close": "2", "volume": "7"})
    assert prices.select("date", "close", "volume").row(0) == (date(2011, 5, 19), 61.98, 2377335)


@pytest.mark.parametrize(
    ("name", "series", "day", "value"),
    [
        ("VIXCLS.csv", "VIXCLS", "1990-01-02", 17.24),
        ("UMCSENT.csv", "UMCSENT", "1953-02-01", 90.7),
        ("layouts/UNRATE_old_header.csv", "UNRATE", "1948-01-01", 3.4),
        ("layouts/EFFR_excel_ddmmyyyy.csv", "EFFR", "2000-07-03", 7.03),
    ],
)
def test_fred_exports(rows, name, series, day, value):
    assert on(rows(f"macro/{name}"), day, series=series)["value"] == value


def test_release_history(rows):
    history = rows("macro/layouts/UNRATE_releases.csv", symbol="UNRATE")
    april = history.filter(date=date(2020, 4, 1))
    assert april.row(0) == ("UNRATE", date(2020, 4, 1), date(2020, 5, 8), 14.7)
    assert april["value"][-1] == 14.8
