import pytest

from esg_platform.features.identity import proposals, resolve, yahoo_spelling


@pytest.mark.parametrize(
    ("written", "symbol"),
    [
        ("SAP GY EQUITY", "SAP.DE"), ("BP/ LN", "BP.L"), ("BRK/B US EQUITY", "BRK-B"),
        ("700 HK EQUITY", "0700.HK"), ("AAPL.O", "AAPL"), ("BRK.B", "BRK-B"),
        ("600519.SH", "600519.SS"), ("SAP.DE", "SAP.DE"), ("DE0007164600", "DE0007164600"),
    ],
)  # fmt: skip
def test_vendors_spellings(written, symbol):
    assert yahoo_spelling(written) == symbol


def test_a_rule_joins_identifiers_but_renames_none_on_its_own():
    found = resolve([], ["SAP GY EQUITY", "SAP.DE", "600519.SH", "SAP"], {"SAP.DE"})
    assert found.symbol_of == {"SAP GY EQUITY": "SAP.DE"}


def test_aliases_chain_and_the_newest_statement_wins():
    chained = resolve([("ISIN", ["A GY"]), ("A GY", ["X"])], ["A GY EQUITY"], set())
    assert chained.symbol_of == {"ISIN": "X", "A GY": "X", "A GY EQUITY": "X"}
    reversed_ = resolve([("A", ["B"]), ("B", ["C"]), ("C", ["A"])], [], set())
    assert reversed_.symbol_of == {"B": "A", "C": "A"}


def test_an_isin_of_two_listings_goes_to_the_priced_one_or_to_neither():
    listings = [("ISIN", ["SAP", "SAP.DE"])]
    assert resolve(listings, [], {"SAP.DE"}).symbol_of == {"ISIN": "SAP.DE"}
    both = resolve(listings, [], {"SAP", "SAP.DE"})
    assert both.symbol_of == {} and both.ambiguous == {"ISIN": ["SAP", "SAP.DE"]}


def test_proposals_come_from_names_and_tickers():
    priced = {"SAP.DE": None, "ALD": "Aldermoor Solar Inc.", "ALR": "Aldermoor Railways"}
    unmatched = {"SAPG.DE": None, "XS01": "ALDERMOOR SOLAR", "XS02": None}
    assert proposals(unmatched, priced) == [
        ("SAPG.DE", "SAP.DE", "similar ticker"),
        ("XS01", "ALD", "similar name"),
    ]
