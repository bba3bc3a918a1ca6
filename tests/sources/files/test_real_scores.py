from datetime import date

import polars as pl
import pytest

from esg_platform.providers import BUILT_IN
from esg_platform.settings import DeclaredProvider
from esg_platform.sources.files import ReadOptions, read


@pytest.fixture
def reading(reference_data):
    def read_file(name, kind="scores", **options):
        return read(kind, reference_data / "scores" / name, ReadOptions(**options))

    return read_file


def of(rows, symbol, year, month=12, day=31, **labels):
    found = rows.filter(symbol=symbol, period_end=date(year, month, day), **labels)
    return found["score" if "score" in rows.columns else "value"].item()


@pytest.mark.parametrize(
    ("pillar", "first"), [("esg", 45.63), ("e", 53.65), ("s", 35.98), ("g", 50)]
)
def test_lseg_workbooks(reading, pillar, first):
    rows = reading(f"lseg/DS_{pillar.upper()}Score_Y.xlsx", provider="Refinitiv").rows
    assert of(rows, "AN8068571086", 2002, pillar=pillar, provider="lseg") == first
    if pillar == "esg":
        assert rows.height == 29_424
        assert [of(rows, "DE0007164600", year) for year in (2015, 2020)] == [90.55, 92.57]


def test_lseg_market_values_and_sectors(reading):
    values = reading("lseg/DS_MV_USD_Y.xlsx", "fundamentals", field="market_value").rows
    assert of(values, "AN8068571086", 1999, field="market_value") == 30859.99
    firms = reading("lseg/Static_Score.xlsx", "securities").rows
    assert firms.height == 1531
    assert firms.row(1)[:5] == (
        "AT000000STR1",
        "Strabag SE",
        "AT000000STR1",
        "Industrials",
        "AUSTRIA",
    )


def test_one_long_file_as_scores_and_as_fundamentals(reading):
    scores = reading("refinitiv_fundamentals.csv", provider="lseg")
    assert scores.rows.n_unique(["symbol", "period_end"]) == 6318
    assert set(scores.rows["pillar"]) == {"e", "s", "g"}
    assert scores.securities.filter(symbol="AU000000IGO4")["sector"].item() == "Materials"
    rows = reading("refinitiv_fundamentals.csv", "fundamentals").rows
    assert of(rows, "AU000000IGO4", 2015, field="revenue") == 495326
    assert not set(rows["field"]) & {"x", "x_1", "gsector", "gind", "naicsh", "e_pillar"}


def test_chinese_letters_and_fields_with_years(reading):
    scores = reading("a_share.xlsx", provider="china", columns={"sector": "field"})
    assert (scores.rows.height, of(scores.rows, "600519.SH", 2020)) == (36_372, 4)
    assert scores.securities.filter(symbol="430017.BJ")["sector"].item() == "医药制造业"
    rows = reading("a_share.xlsx", "fundamentals").rows
    assert of(rows, "430017.BJ", 2014, field="roa") == 13.5412


def test_sustainalytics_changes_method_firm_by_firm(reading):
    rows = reading("sustainalytics.csv", provider="sustainalytics").rows.filter(pillar="esg")
    risk = rows.filter(scale="risk")
    december = pl.col("period_end") == date(2019, 12, 1)
    assert (risk.filter(december).height, rows.filter(december).height) == (123, 433)
    assert risk.filter(symbol="CRM")["period_end"].min() == date(2019, 10, 1)
    assert rows.filter(scale="score")["period_end"].max() == date(2019, 12, 1)
    assert rows["release_date"].equals(rows["period_end"])


def test_datastream_yearly(reading):
    rows = reading("layouts/datastream_yearly.csv").rows
    assert of(rows, "DK0010244508", 2008, pillar="e", provider="lseg") == 40.93


def test_datastream_monthly_ends_each_firms_fiscal_year(reading):
    rows = reading("layouts/datastream_monthly.xlsx").rows
    assert [of(rows, "SE0007100581", year, pillar="esg") for year in (2005, 2006)] == [49.3, 52.74]
    firms = rows.group_by(pl.col("period_end").dt.month()).agg(pl.col("symbol").n_unique())
    assert dict(firms.rows()) == {12: 130, 3: 8, 7: 1, 9: 3}


def test_bloomberg_workbook(reading):
    name = "layouts/bloomberg_bdh.xlsx"
    rows = reading(name, sheet="esg").rows
    assert (rows.height, rows["symbol"].n_unique()) == (49_592, 139)
    assert set(rows.select("provider", "scale").rows()) == {
        ("sp_global", "rank"),
        ("sustainalytics", "rank"),
    }
    assert rows["release_date"].equals(rows["period_end"])
    accounts = reading(name, "fundamentals", sheet="accounting").rows
    assert of(accounts, "RBOS GR EQUITY", 2005, field="total_assets") == 45554
    firms = reading(name, "securities", sheet="company_info").rows
    assert firms.filter(symbol="ASSAB SS EQUITY")["aliases"].to_list() == [["SE0007100581"]]


def test_a_declared_provider_in_a_dutch_file(reading):
    ftse = DeclaredProvider(low=0, high=5).named("ftse")
    options = {"provider": "FTSE", "providers": BUILT_IN | {"ftse": ftse}}
    rows = reading("layouts/semicolon_dutch.csv", columns={"esg": "FTSE_ESG_a"}, **options).rows
    assert (rows.height, of(rows, "BE0003565737", 2014)) == (1796, 3.7)
