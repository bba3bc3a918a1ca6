import random
from datetime import date

import pytest

from esg_platform.errors import UserError


def test_securities_gather_their_other_identifiers(read_text):
    text = (
        "Name;ISIN;RIC;Bloomberg Ticker;Ticker;GICS Sector;Currency\n"
        "Alder AG;XS0000000001;ALDG.DE;ALDR GY Equity;aldr.de;45;eur\n"
        "Bracken plc;XS0000000002;#N/A;;;Energy;GBp\n"
        "\nSource: invented for this test\n"
    )
    assert read_text(text, "securities").rows.rows() == [
        (
            "ALDR.DE",
            "Alder AG",
            "XS0000000001",
            "Information Technology",
            None,
            "EUR",
            ["ALDG.DE", "ALDR GY EQUITY", "XS0000000001"],
        ),
        ("XS0000000002", "Bracken plc", "XS0000000002", "Energy", None, "GBp", []),
    ]


def test_an_alias_of_two_symbols_is_not_guessed(read_text):
    reading = read_text("alias,symbol\nA1,ALDR\nA2,ALDR\nX,ALDR\nX,NA\n", "securities")
    assert reading.rows.select("symbol", "aliases").rows() == [("ALDR", ["A1", "A2"]), ("NA", [])]
    assert "have them: X." in reading.notes[-1]


def test_prices_carry_facts(read_text):
    text = "Date,Ticker,Name,Sector,Close\n2020-01-02,ALDR,Alder,Energy,1.5\n"
    assert read_text(text).securities.rows() == [("ALDR", "Alder", None, "Energy", None)]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("header", "spell"),
    [
        ("Weight", "{:.4f}".format),
        ("Weight %", "{:.4f}".format),
        ("weight", "{:.2%}".format),
        ("Allocation", lambda weight: f"{100 * weight:.2f}"),
        ("Gewicht (%)", lambda weight: f"{100 * weight:.2f}".replace(".", ",")),
    ],
)
def test_weights_round_trip(read_text, header, spell, seed):
    rng = random.Random(seed)
    lots = [(rng.choice(["ALDR", "BRKN", "NA"]), rng.randrange(-500, 2000) / 1e4) for _ in range(6)]
    lots.append(("Cash", 1 - sum(weight for _, weight in lots)))
    lines = "".join(f"{symbol};{spell(weight)}\n" for symbol, weight in [*lots, ("Total", 1)])
    rows = read_text(f"Ticker;{header}\n{lines}", "holdings", portfolio="Core").rows
    expected = {s.upper(): sum(w for other, w in lots if other == s) for s, _ in lots}
    assert dict(rows.select("symbol", "weight").rows()) == pytest.approx(expected)
    assert set(rows.select("portfolio", "date", "quantity").rows()) == {("CORE", None, None)}


def test_quantities_shorts_and_cash_in_two_currencies(read_text):
    text = (
        "Account,Date,Symbol,Name,Shares,Market Value\n"
        "a,2024-01-31,ALDR,Alder,10,50\na,2024-01-31,ALDR,Alder,5,25\n"
        "a,2024-01-31,CCV,Cash Converters,(3),-9\n"
        "a,2024-01-31,USD,USD CASH,,70\na,2024-01-31,,Cash EUR,20,22\n,,,Total,47,158\n"
    )
    rows = read_text(text, "holdings").rows
    assert rows.select("symbol", "quantity", "currency").rows() == [
        ("ALDR", 15, None),
        ("CASH", 20, "EUR"),
        ("CASH", 70, "USD"),
        ("CCV", -3, None),
    ]
    assert set(rows.select("portfolio", "date", "weight").rows()) == {
        ("A", date(2024, 1, 31), None)
    }


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Ticker,Shares,Weight (%)\nALDR,3,25\nBRKN,4,75\n", {}),
        ("Ticker,Market Value\nALDR,$10\nBRKN,$30\n", {}),
        ("Ticker,Weight\nALDR,0.25\nBRKN,0.75\n", {"weights": "fraction"}),
    ],
)
def test_weights_come_first(read_text, text, options):
    rows = read_text(text, "holdings", **options).rows
    assert rows.select("portfolio", "weight", "quantity").rows() == [
        ("ACME", 0.25, None),
        ("ACME", 0.75, None),
    ]


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("holdings", "Ticker,Weight\nALDR,2\nBRKN,3\n", "line 2, column 2: .*5, .*--weights"),
        ("holdings", "Ticker,Value,Ccy\nALDR,2,EUR\nBRKN,3,USD\n", "one currency"),
        ("holdings", "Ticker,Price\nALDR,2\n", "line 1: .*--column weight=HEADER"),
        ("securities", "Name,Sector\nAlder,Energy\n", "line 1: .*--column symbol=HEADER"),
    ],
)
def test_refusals(read_text, kind, text, message):
    with pytest.raises(UserError, match=rf"acme\.csv: .*{message}"):
        read_text(text, kind)


def test_the_option_settles_partial_weights(read_text):
    rows = read_text("Ticker,Weight\nALDR,2\n", "holdings", weights="percent").rows
    assert rows["weight"].item() == 0.02


def test_each_portfolio_settles_its_own_unit_and_gaps_are_reported(read_text):
    text = "Fund,Ticker,Weight\nA,ALDR,1\nB,ALDR,40\nB,BRKN,60\nB,ZEPH,n/a\n"
    reading = read_text(text, "holdings")
    assert reading.rows["weight"].to_list() == [1, 0.4, 0.6]
    assert reading.set_aside["place"].to_list() == ["line 5, column 2"]


@pytest.mark.parametrize("kind", ["holdings", "securities"])
def test_a_currency_that_is_no_code_is_refused(read_text, kind):
    with pytest.raises(UserError, match="--currency takes"):
        read_text("Ticker,Quantity\nALDR,5\n", kind, currency="euro")


def test_a_portfolio_option_that_a_column_overrules_is_mentioned(read_text):
    reading = read_text("Account,Ticker,Quantity\nX1,ALDR,5\n", "holdings", portfolio="Core")
    assert reading.rows["portfolio"].item() == "X1" and "--portfolio is not" in reading.notes[0]
