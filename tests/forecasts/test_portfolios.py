import datetime as dt

import numpy as np
import polars as pl
import pytest

from esg_platform.features.portfolios import covariances_with_portfolio
from tests.projects import SETTINGS, Workspace, small_market

pytestmark = pytest.mark.xdist_group("portfolios")

HOLDINGS = """Portfolio,Symbol,Weight,Quantity
one,ALDSO,100%,
half,ALDSO,50%,
half,Cash,50%,
holed,ALDSO,80%,
holed,UNKNOWN,20%,
lost,UNKNOWN,100%,
abroad,LON.L,100%,
shares,ALDSO,,10
shares,LON.L,,2000
shares,Cash,,500
stranded,ALDSO,60%,
stranded,ZUR.SW,40%,
"""
SCORES = "Symbol,Year,ESG\nALDSO,2019,60\nALDSO,2020,10\nLON.L,2019,80\n"


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    book = Workspace(
        tmp_path_factory.mktemp("book"), SETTINGS + "portfolio_values = { half = 1000 }"
    )
    prices, _ = small_market(4, dt.date(2018, 1, 1), dt.date(2021, 3, 31))
    names = {"BRIWA": "LON.L", "CORRA": "USDGBP=X", "DUNFO": "ZUR.SW"}
    currency = pl.col("symbol").replace_strict({"LON.L": "GBp", "ZUR.SW": "CHF"}, default="USD")
    book.load(
        "prices",
        prices.with_columns(pl.col("symbol").replace(names)).with_columns(currency=currency),
    )
    pounds = prices.filter(symbol="BRIWA").select("date", pl.col("close") / 100)[:-1]
    book.load("prices", pounds, "--symbol", "LON.L", "--currency", "GBP")
    book.load("holdings", HOLDINGS)
    book.load(
        "holdings", "Date,Symbol,Weight\n2020-01-03,ALDSO,1\n2021-01-04,Cash,1\n", name="sold.csv"
    )
    late = "Date,Symbol,Quantity\n2020-01-03,UNKNOWN,5\n2020-01-03,Cash,9\n2021-01-04,ALDSO,5\n"
    book.load("holdings", late, name="late.csv")
    book.load("scores", SCORES, "--provider", "lseg")
    book.run("refresh")
    return book


def newest(book, portfolio):
    where = f"portfolio = '{portfolio}' and horizon_days = 1 and level = 0.99"
    return book.sql(f"from forecasts.portfolio_risk where {where}").row(0, named=True)


def last_closes(book):
    return dict(book.rows("select symbol, arg_max(close, date) from core.prices group by 1"))


def test_one_holding_has_its_own_volatility_and_cash_halves_it(book):
    [(own,)] = book.rows(
        "select volatility from forecasts.latest_volatility "
        "where symbol = 'ALDSO' and horizon_days = 1"
    )
    half = newest(book, "HALF")
    assert (newest(book, "ONE")["volatility"], half["volatility"]) == pytest.approx((own, own / 2))
    assert half["value_at_risk_money"] == pytest.approx(1000 * half["value_at_risk"])
    assert half["is_hypothetical"]


def test_a_foreign_holding_earns_the_exchange_rate_too(book):
    returns = book.sql("from core.returns where date = '2021-03-31'")
    own = dict(returns.select("symbol", "log_return").rows())
    found = book.sql("from features.portfolios where portfolio = 'ABROAD' and date = '2021-03-31'")
    assert found["log_return"].item() == pytest.approx(own["LON.L"] - own["USDGBP=X"])


def test_quantities_are_valued_in_the_base_currency_and_weigh_the_scores_known_by_then(book):
    close = last_closes(book)
    home, abroad = 10 * close["ALDSO"], 2000 * close["LON.L"] / 100 / close["USDGBP=X"]
    assert newest(book, "SHARES")["value"] == pytest.approx(home + abroad + 500)
    scores = book.rows(
        "select portfolio, score, covered_share from forecasts.portfolio_scores "
        "where portfolio in ('HOLED', 'SHARES') order by 1"
    )
    assert scores[0] == ("HOLED", 60, pytest.approx(0.8))
    assert scores[1][1] == pytest.approx((60 * home + 80 * abroad) / (home + abroad))


def test_contributions_add_up_to_the_total(book):
    key = "portfolio, horizon_days, level"
    sums = book.sql(
        f"select {key}, sum(value_at_risk) as total "
        "from forecasts.holding_risk group by all order by all"
    )
    np.testing.assert_allclose(
        sums["total"],
        book.sql(f"from forecasts.portfolio_risk order by {key}")["value_at_risk"],
        atol=1e-6,
    )


def test_a_holding_without_prices_or_a_rate_is_named_and_does_not_lower_the_risk(book):
    assert newest(book, "HOLED")["volatility"] == pytest.approx(newest(book, "ONE")["volatility"])
    assert newest(book, "HOLED")["priced_share"] == pytest.approx(0.8)
    reasons = " ".join(book.sql("from quality.issues where step = 'forecast_portfolios'")["reason"])
    assert "UNKNOWN in portfolio HOLED" in reasons and "CHFUSD=X" in reasons and "LOST" in reasons


def test_the_drivers_and_the_orders_of_risk_are_coherent(book):
    assert (
        book.sql("from forecasts.volatility_drivers where symbol = 'ALDSO' and rank = 1").height
        == 3
    )
    assert book.sql("from forecasts.risk where expected_shortfall < value_at_risk").is_empty()
    assert set(book.sql("from metrics.risk where traffic_light is not null")["level"]) == {0.99}


def test_the_variance_matches_an_explicit_correlation_matrix():
    random = np.random.default_rng(0)
    shocks = random.normal(size=(600, 4)) + random.normal(size=(600, 1))
    risks = random.normal(size=(600, 4))
    weights = 0.5 ** (np.arange(500)[::-1] / 90)
    moments = (shocks[100:].T * weights) @ shocks[100:] + 1
    correlation = moments / np.sqrt(np.outer(np.diag(moments), np.diag(moments)))
    np.testing.assert_allclose(
        covariances_with_portfolio(shocks, risks, 1)[-1], correlation @ risks[-1]
    )


def test_a_portfolio_sold_into_cash_has_no_risk_left(book):
    sold = newest(book, "SOLD")
    assert (sold["origin_date"], sold["volatility"]) == (dt.date(2021, 3, 31), 0)
    assert sold["value_at_risk"] == pytest.approx(0, abs=1e-5)


def test_a_list_of_which_only_the_cash_has_a_value_has_neither_forecast_nor_return(book):
    assert book.rows(
        "select date, log_return from features.portfolios where portfolio = 'LATE' "
        "order by date limit 1"
    ) == [(dt.date(2021, 1, 4), None)]
