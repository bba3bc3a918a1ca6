from datetime import date

import pytest

from esg_platform.errors import UserError
from esg_platform.providers import BUILT_IN
from esg_platform.settings import DeclaredProvider

END_2020 = date(2020, 12, 31)


def monthly(*scores):
    lines = (f"ALDR,{2020 + n // 12}-{n % 12 + 1:02}-01,{s}\n" for n, s in enumerate(scores))
    return "Ticker,Date,ESG\n" + "".join(lines)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (monthly(50), {}, "line 1: .*--provider"),
        (monthly(50), {"provider": "Acme"}, r"unknown.*\n\[providers.acme\]\nlow"),
        (
            monthly(50, 60),
            {"provider": "msci"},
            r"line 2, column 3: '50.*outside msci's scale score",
        ),
        (monthly("CC", "C"), {"provider": "msci"}, "outside msci's scale letters"),
        (monthly(80, 85), {"provider": "sustainalytics"}, "--scale"),
        (monthly(5), {"provider": "msci", "scale": "risk"}, "--scale takes letters or score"),
        (monthly(5), {"provider": "msci", "columns": {"e": "Green"}}, "e=Green matches no"),
        ("ISIN,2019,2020\nXS1,5,6\n", {"provider": "msci"}, "--pillar"),
        ("Ticker,Year,Pillar,Score\nALDR,2020,Water,5\n", {}, "--column NAME=Water"),
        ("Ticker,ESG\nALDR,5\n", {"provider": "msci"}, "--as-of"),
        ("Ticker,Year,ESG,Total\nALDR,2020,5,6\n", {"provider": "lseg"}, "--column esg=HEADER"),
        ("Ticker,Date,ESG\nALDR,2019-12-01,44\n", {"provider": "sustainalytics"}, "--scale"),
    ],
)
def test_refusals(read_text, text, options, message):
    with pytest.raises(UserError, match=rf"acme\.csv: .*{message}"):
        read_text(text, "scores", **options)


@pytest.mark.parametrize(
    ("header", "cell", "provider", "expected"),
    [
        ("MSCI ESG Rating", "bbb", None, ("msci", "esg", 4, "letters")),
        ("ESG Score (MSCI)", "7", None, ("msci", "esg", 7, "score")),
        ("Rating", "BBB", "Huazheng", ("china", "esg", 6, "letters")),
        ("ESG", "6", "china", ("china", "esg", 6, "letters")),
        ("ESG", "0.71", "lseg", ("lseg", "esg", 0.71, "fraction")),
        ("ESG Grade", "A-", "REFINITIV", ("lseg", "esg", 10, "letters")),
        ("ESG_DISCLOSURE_SCORE", "8.5", None, ("bloomberg", "disclosure", 8.5, "disclosure")),
        ("ESG Score", "8.5", "bloomberg", ("bloomberg", "esg", 8.5, "score")),
        ("ESG Score", "38.5", "bloomberg", ("bloomberg", "esg", 38.5, "disclosure")),
        ("S&P Global ESG Score", "61", None, ("sp_global", "esg", 61, "score")),
        ("ESG Risk Score", "61", None, ("sustainalytics", "esg", 61, "risk")),
        ("Social", "Gold", "medals", ("medals", "s", 2, "letters")),
    ],
)
def test_providers_and_scales(read_text, header, cell, provider, expected):
    providers = BUILT_IN | {"medals": DeclaredProvider(letters=["Silver", "Gold"]).named("medals")}
    text = f"Ticker,Year,{header}\nALDR,2020,{cell}\n"
    rows = read_text(text, "scores", "esg.csv", provider=provider, providers=providers).rows
    assert rows.select("provider", "pillar", "score", "scale").rows() == [expected]
    assert rows.select("period_end", "release_date").rows() == [(END_2020, None)]


def test_the_option_names_only_the_rater_that_the_file_does_not(read_text):
    text = "Ticker,Year,ESG,MSCI Rating,MSCI ESG Score\nALDR,2020,55,AA,7.5\n"
    rows = read_text(text, "scores", provider="lseg").rows
    assert rows.select("provider", "pillar", "score").rows() == [
        ("lseg", "esg", 55),
        ("msci", "esg", 6),
        ("msci", "esg_score", 7.5),
    ]


def test_columns_for_the_provider_and_the_release(read_text):
    text = "Ticker,Year,Rater,Published,ESG\nALDR,2020,Refinitiv,2021-05-04,5\nALDR,2020,MSCI,,A\n"
    rows = read_text(text, "scores").rows
    assert rows.select("provider", "release_date").rows() == [
        ("lseg", date(2021, 5, 4)),
        ("msci", None),
    ]


@pytest.mark.parametrize(
    ("header", "cell", "release"),
    [
        ("Date", "2020-12-31", END_2020),
        ("Month", "2020-12", END_2020),
        ("Period End", "2020-12-31", None),
    ],
)
def test_a_published_score_is_never_known_before_its_date_ends(read_text, header, cell, release):
    rows = read_text(f"Ticker,{header},ESG\nALDR,{cell},AA\n", "scores", provider="msci").rows
    assert rows.select("period_end", "release_date").rows() == [(END_2020, release)]


def test_sustainalytics_totals_alone_leave_out_the_months_of_the_change(read_text):
    text = "Ticker,Date,Total\nALDR,2019-09-01,46\nALDR,2019-12-01,44\nALDR,2020-01-01,43\n"
    reading = read_text(text, "scores", provider="sustainalytics")
    assert reading.rows.select("score", "scale").rows() == [(46, "score"), (43, "risk")]
    assert reading.set_aside["place"].to_list() == ["line 3, column 3"]


def test_a_stray_value_is_set_aside(read_text):
    reading = read_text(monthly(5.5, 55, 6.5), "scores", provider="msci")
    assert reading.rows["score"].to_list() == [5.5, 6.5]
    assert "outside msci's scale" in reading.set_aside["reason"].item()


@pytest.mark.parametrize("repeats", [True, False])
def test_only_a_declaration_collapses_constant_scores(read_text, repeats):
    providers = {"own": DeclaredProvider(low=0, high=9, repeats_yearly_scores=repeats).named("own")}
    rows = read_text(monthly(*[5] * 24, 6), "scores", provider="own", providers=providers).rows
    years = [date(year, 12, 31) for year in (2020, 2021, 2022)]
    assert rows["period_end"].to_list() == years if repeats else rows.height == 25


def test_a_yearly_datastream_request_in_june_shows_the_whole_year(read_text):
    rows = read_text("Code,XS1(TRESGS)\n2019-06-30,5\n2020-06-30,6\n", "scores").rows
    assert rows["period_end"].to_list() == [date(2019, 12, 31), END_2020]


def test_a_snapshot_takes_its_date_and_pillar_from_options(read_text):
    options = {"provider": "sp_global", "as_of": "2020-12-31", "columns": {"climate": "3"}}
    rows = read_text("Ticker,Name,CS\nALDR,Alder,61\n", "scores", **options).rows
    assert rows.rows() == [("ALDR", "sp_global", "climate", END_2020, END_2020, 61, "score")]


def test_a_file_name_with_two_pillars_settles_none(read_text):
    with pytest.raises(UserError, match="--pillar"):
        read_text("ISIN,2019,2020\nXS1,5,6\n", "scores", "ESG_E.csv", provider="lseg")


def test_fundamentals_leave_out_what_is_no_measure(read_text):
    text = "No.,Ticker,fyear,SIC,ESG Score,Sales,Revenue,Water Use\n1,ALDR,2020,2834,50,1,2,3\n"
    rows = read_text(text, "fundamentals").rows
    assert rows.select("field", "value").rows() == [("revenue", 2), ("sales", 1), ("water_use", 3)]


def test_one_firms_statement(read_text):
    text = ",2020-12-31,2019-12-31\nTotal Revenue,7,6\nTax Rate,0.25,\n"
    rows = read_text(text, "fundamentals").rows.filter(period_end=END_2020)
    assert rows.select("symbol", "field", "value").rows() == [
        ("ACME", "revenue", 7),
        ("ACME", "tax_rate", 0.25),
    ]


def test_an_unnamed_field_is_refused(read_text):
    with pytest.raises(UserError, match=r"line 1: .*--field"):
        read_text("ISIN,2019,2020\nXS1,5,6\n", "fundamentals")


@pytest.mark.parametrize(
    "declaration",
    [
        {},
        {"low": 5, "high": 1},
        {"letters": ["A", "a"]},
        {"low": 0, "high": 1, "dated_when_published": True, "repeats_yearly_scores": True},
    ],
)
def test_senseless_declarations(declaration):
    with pytest.raises(ValueError, match="provider own"):
        DeclaredProvider(**declaration).named("own")


def test_a_line_of_averages_is_one_slip_however_many_pillars(read_text):
    text = "Year,ESG,E,S,G\n2020,1.5,2,3,4\nAverage,1.5,2,3,4\n"
    reading = read_text(text, "scores", provider="lseg")
    assert (reading.rows.height, reading.set_aside.height) == (4, 1)
