import datetime as dt

import numpy as np
import polars as pl
import pytest

from esg_platform.features.firm_years import firm_facts, firm_years, origin_dates

D = dt.date
ORIGINS = origin_dates(D(2018, 1, 1), D(2022, 12, 31))


def years_of(*rows):
    scores = pl.DataFrame(rows, ["scale", "period_end", "available_date", "score"], orient="row")
    labelled = scores.with_columns(provider=pl.lit("p"), pillar=pl.lit("esg"), symbol=pl.lit("A"))
    return {row["origin_date"]: row for row in firm_years(labelled, ORIGINS).to_dicts()}


def test_a_yearly_score_is_used_from_its_availability_and_a_restatement_from_its_own():
    found = years_of(
        ("score", D(2018, 12, 31), D(2019, 6, 30), 50.0),
        ("score", D(2018, 12, 31), D(2020, 2, 1), 52.0),
        ("score", D(2019, 12, 31), D(2020, 6, 30), 60.0),
    )
    assert (min(found), max(found)) == (D(2019, 7, 31), D(2021, 4, 30))
    shown = ["year", "lead_months", "last_score", "last_change", "outcome"]
    assert [found[D(2020, 1, 31)][name] for name in shown] == [2019, 6, 50, None, 60]
    assert [found[D(2020, 4, 30)][name] for name in shown] == [2019, 3, 52, None, 60]
    assert [found[D(2020, 7, 31)][name] for name in shown] == [2020, 12, 60, 10, None]


def test_a_monthly_score_aims_at_the_years_last_and_never_across_a_change_of_method():
    months = pl.date_range(D(2018, 1, 1), D(2020, 12, 1), "1mo", eager=True)
    found = years_of(
        *(
            ("risk" if day >= D(2020, 3, 1) else "score", day, day, 1.0 * day.month)
            for day in months
        )
    )
    october = found[D(2019, 10, 31)]
    assert (october["year"], october["outcome"], october["outcome_date"]) == (
        2019,
        12,
        D(2019, 12, 31),
    )
    july = found[D(2020, 7, 31)]
    assert (july["scale"], july["last_change"], july["outcome"]) == ("risk", None, 12)


def test_missing_ratios_and_beta_are_derived():
    rows = [
        ("net_income", 5.0),
        ("total_assets", 100.0),
        ("total_liabilities", 60.0),
        ("leverage", 0.7),
    ]
    fundamentals = pl.DataFrame(rows, ["field", "value"], orient="row").with_columns(
        symbol=pl.lit("A"), period_end=D(2019, 12, 31), available_date=D(2020, 4, 30)
    )
    month = pl.date_range(D(2018, 1, 1), D(2020, 12, 1), "1mo", eager=True).dt.month_end()
    market = np.random.default_rng(0).normal(0, 0.05, len(month))
    months = pl.concat(
        pl.DataFrame(
            {"symbol": symbol, "month": month, "log_return": beta * market, "is_simulated": False}
        )
        for symbol, beta in {"A": 1.5, "B": 0.5}.items()
    )
    facts = firm_facts(fundamentals, months, ORIGINS).filter(symbol="A")
    known = dict(facts.filter(origin_date=D(2020, 4, 30)).select("field", "value").rows())
    assert (known["roa"], known["leverage"], known["beta"]) == pytest.approx((5, 0.7, 1.5))
    assert "roa" not in facts.filter(origin_date=D(2020, 1, 31))["field"]
