"""The figures that the report shows, for a warehouse whose rows are inserted directly."""

import datetime as dt
import json
import shutil
import subprocess
import sys

import duckdb
import pytest
from bs4 import BeautifulSoup

from esg_platform.reporting.report import formats, source
from esg_platform.warehouse.catalog import catalog
from esg_platform.warehouse.writer import writing
from tests.projects import Workspace

TODAY = dt.date.today()
SETTINGS = 'base_currency = "EUR"\n'
# Users' text, as it might reach a name, a label or a reason.
MARKUP = '</script><script>window.ran=1</script><a href="x">=1+1</a>&amp;'
DAYS = "range(300) as days(ago)"
SECURITIES = "(values ('AAA', 0.2), ('BBB', 0.4), ($markup, 0.1)) as securities(symbol, usual)"
ROWS = {
    "core.securities (symbol, name, is_simulated)": """
        values ('AAA', 'Alder', false), ('BBB', 'Birch', true), ($markup, $markup, false)""",
    "core.prices (symbol, frequency, date)": f"select symbol, 'daily', $today from {SECURITIES}",
    "core.holdings (portfolio, symbol, date, weight)": """
        values ('CORE', 'BBB', $today - 99, 1), ('CORE', 'AAA', $today - 9, 0.6),
            ('CORE', $markup, $today - 9, 0.4)""",
    "ops.runs (run_id, started_at, status)": "values ('2', '2024-05-02 23:30', 'succeeded')",
    "quality.issues (kind, subject, date, reason)": """
        values ('missing', 'CCC', null, $markup), ('flagged', 'OLD', $today - 200, 'a jump'),
            ('set aside', 'NEW', $today - 1, 'no price')""",
    "forecasts.origins": f"""
        select symbol, unnest([1, 21]), $today, $today, $today + 5 from {SECURITIES}""",
    "forecasts.volatility": f"""
        select symbol, $today - ago::int, 21, model, usual + bias + ago / 1000, usual / 2, usual * 2
        from {SECURITIES}, {DAYS}, (values ('ensemble', 0), ('garch', 1)) as models(model, bias)""",
    "forecasts.volatility_drivers (symbol, horizon_days, driver, effect, rank)": """
        values ('AAA', 21, 'earnings', ln(1.25), 1), ('AAA', 21, 'vix', 0.01, 2)""",
    "features.outcomes": f"""
        select symbol, $today - ago::int, 21, $today, usual + ago / 500, null
        from {SECURITIES}, {DAYS} where ago >= 21
        union all
        select symbol, $today - ago::int, 1, $today - ago::int + 1, null,
            if(ago in (2, 40, 280), -0.07, 0.01)
        from {SECURITIES}, {DAYS} where ago >= 1""",
    "forecasts.risk": f"""
        select symbol, $today - ago::int, 1, level, 'ensemble', at_risk * share, at_risk * 1.5
        from (values ('AAA', 0.05), ('BBB', 0.1), ('portfolio:CORE', 0.02)) as own(symbol, at_risk),
            (values (0.99, 1), (0.95, 0.5)) as levels(level, share), {DAYS}""",
    "forecasts.portfolios": f"""
        select 'CORE', $today - ago::int, 1, 0.15, 2e6, 0.9, false, $today - ago::int + 1,
            if(ago > 0, 0.001, null)
        from {DAYS}""",
    "forecasts.contributions": """
        values ('CORE', 'AAA', 1, $today, 0.6, 0.75), ('CORE', $markup, 1, $today, 0.4, 0.25)""",
    "ledger.volatility (symbol, horizon_days, model, issued_at, volatility)": """
        select symbol, 21, 'ensemble', issued_at::timestamp, volatility from (values
            ('AAA', '2024-04-30 23:30', 0.9), ('AAA', '2024-05-01 23:30', 0.25),
            ('AAA', '2024-05-02 23:30', 0.2),
            ('BBB', '2024-05-01 23:30', 0.1), ('BBB', '2024-05-02 23:30', 0.4),
            ('GONE', '2024-04-30 23:30', 0.1), ('GONE', '2024-05-01 23:30', 0.9)
        ) as issued(symbol, issued_at, volatility)""",
    "ledger.risk (symbol, horizon_days, level, model, issued_at, value_at_risk)": """
        values ('portfolio:CORE', 1, 0.99, 'ensemble', '2024-05-01 23:30', 0.018),
            ('portfolio:CORE', 1, 0.99, 'ensemble', '2024-05-02 23:30', 0.02)""",
    """metrics.volatility (symbol, horizon_days, model, origins, qlike, qlike_ratio, p_value,
        verdict, mcs_p_value, coverage)""": """
        values ('(all)', 21, 'gjr_garch', 1200, 0.4, 1, null, 'baseline', 0.02, null),
            ('(all)', 21, 'ensemble', 1200, 0.34, 0.85, 0.004, 'better', 1, 0.88),
            ('(all)', 1, 'ensemble', 1260, 1.5, 1.03, 0.6, 'no evidence', null, 0.9),
            ('AAA', 21, 'ensemble', 400, 0.5, 1.1, 0.01, 'worse', null, 0.9)""",
    """metrics.risk (symbol, horizon_days, level, model, origins, breach_rate, kupiec_p_value,
        shortfall_p_value, traffic_light, p_value, verdict)""": """
        values ('(all)', 1, 0.99, 'ensemble', 900, 0.025, 0.001, 0.01, null, 0.3, 'no evidence'),
            ('portfolio:CORE', 1, 0.99, 'ensemble', 500, 0.012, 0.7, 0.5, 'green', null, null),
            ('BBB', 1, 0.99, 'ensemble', 300, 0.04, 0.0001, 0.5, 'red', null, null)""",
    "core.scales": "values ('msci', 'letters', 1, 7, true, 'CCC B BB BBB A AA AAA')",
    "core.scores (provider, symbol, pillar, scale, period_end, available_date, score)": """
        select 'msci', 'AAA', 'esg', * from (values
            ('letters', date '2021-12-31', date '2022-06-30', 3),
            ('letters', date '2021-12-31', date '2022-09-30', 4),
            ('letters', date '2022-12-31', date '2023-06-30', 5),
            ('letters', date '2023-12-31', $today + 30, 1),
            ('score', date '2020-12-31', date '2021-06-30', 9))""",
    "forecasts.scores": """
        values
            ('msci', 'AAA', 'esg', 2023, $today, 'ensemble', 4.4, 3.2, 5.6, 0.45, 'letters', 5, 6),
            ('msci', 'BBB', 'esg', 2023, $today, 'ensemble', 2, 1, 3, 0.8, 'letters', 3, 6),
            ('msci', $markup, 'esg', 2023, $today, 'ensemble', 2, 1, 3, 0.1, 'letters', 2, 6)""",
    """metrics.scores (provider, pillar, scale, lead_months, model, origins, rmse_ratio, verdict,
        brier_ratio)""": """
        values ('msci', 'esg', 'letters', 3, 'ensemble', 70, 0.5, 'too little data', 0.5),
            ('msci', 'esg', 'letters', 6, 'ensemble', 80, 0.96, 'too little data', 1.04)""",
    "forecasts.returns": """
        values ('AAA', '2024-01-31', 'ensemble', 0.002, -0.1, 0.1, '2024-02-29'),
            ('AAA', '2024-02-29', 'ensemble', 0.004, -0.11, 0.12, '2024-03-31')""",
    "features.monthly (symbol, month, log_return)": """
        values ('AAA', '2024-01-31', ln(0.8)), ('AAA', '2024-02-29', ln(1.3))""",
    "metrics.returns (symbol, model, origins, r2, r2_against_mean, p_value, verdict)": """
        values ('(all)', 'ensemble', 60, 0.02, -0.01, 0.03, 'better')""",
    "metrics.esg_value (provider, target, verdict, firms, months, effect, detectable_effect)": """
        values ('a', 'return', 'helps', 40, 90, 0.031, 0.01),
            ('a', 'volatility', 'hurts', 40, 90, -0.02, 0.01),
            ('b', 'return', 'no evidence', 30, 50, 0.001, 0.045),
            ('b', 'volatility', 'too little data', 1, 5, null, null)""",
}


def filled(folder, rows):
    workspace = Workspace(folder, SETTINGS)
    known = {"today": TODAY, "markup": MARKUP}
    with writing(workspace.project) as store:
        for table, query in rows.items():
            used = {name: value for name, value in known.items() if f"${name}" in query}
            store.execute(f"insert into {table} {query}", **used)
        watchlist = catalog()["forecasts.downgrade_watchlist"]
        store.execute(f"insert into {watchlist.name} by name {watchlist.query}")
        store.publish()
    return workspace


def words(element):
    return " ".join(element.get_text().split())


class Page:
    def __init__(self, workspace):
        assert workspace.run("report") == f"Wrote {workspace.project.report}\n"
        self.html = BeautifulSoup(workspace.project.report.read_text("utf-8"), "html.parser")
        self.notices = [words(p) for p in self.html.select("body > .notice:not([hidden])")]
        self.cards = [
            [words(part) for part in card.select(".answer, li")]
            for card in self.html.select("article")
        ]
        self.sections = {words(part.h2): part for part in self.html.select("section")}

    def sentences(self, section):
        return [words(p) for p in self.sections[section].select(".lead, .empty")]

    def figure(self, section, title):
        figures = self.sections[section].select("figure")
        return next(figure for figure in figures if figure.h3.contents[0].strip() == title)

    def table(self, section, title):
        return [[words(td) for td in tr] for tr in self.figure(section, title).select("tbody tr")]

    def chart(self, section, title):
        return json.loads(self.figure(section, title).script.string)

    def series(self, section, title):
        choices = self.chart(section, title)["choices"]
        return {choice["label"]: choice["panels"][0]["series"] for choice in choices}


def day_number(date):
    return (date - dt.date(1970, 1, 1)).days


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    return filled(tmp_path_factory.mktemp("full"), ROWS)


@pytest.fixture(scope="module")
def page(full):
    return Page(full)


@pytest.fixture
def changed(full, workspace):
    """The page after these statements, on a copy of the warehouse."""

    def page_after(*statements):
        shutil.copytree(full.project.root, workspace.project.root, dirs_exist_ok=True)
        with duckdb.connect(workspace.project.warehouse) as warehouse:
            for statement in statements:
                warehouse.sql(statement)
        return Page(workspace)

    return page_after


def test_the_first_screen_answers_four_questions(page):
    today, yesterday = formats.day(TODAY), formats.day(TODAY - dt.timedelta(1))
    fresh, risk, changes, attention = page.cards
    assert fresh == [
        "Yes",
        f"Prices: 3 symbols, the newest from {today}.",
        "Scores: 1 symbol, the newest from 30 Jun 2023.",
        "Last refreshed 2 May 2024, 23:30 UTC.",
    ]
    assert risk == [
        "2.00% (40,000 EUR) in a day",
        "CORE should lose more than this on 1 day in 100. On such a day, expect 3.00%.",
        "In the backtest that happened on 6 of 500 days (1.2%).",
        f"Its volatility is 15.0% a year, as of {today}. Only 90.0% of it is priced.",
    ]
    assert changes == [
        "Volatility rose for 1 of 2",
        "Portfolio CORE: value at risk up from 1.80% to 2.00%.",
        "AAA: volatility down from 25.0% to 20.0%.",
        "BBB: volatility up from 10.0% to 40.0%.",
        "Against the forecasts issued before.",
    ]
    # Not listed: older breaches, an old odd tick, and the downgrade of BBB, which was sold.
    assert attention == [
        "5 things to look at",
        "1 breach of the 99% value at risk in the newest week: "
        f"AAA lost 7.0% on {yesterday} (limit 5.0%).",
        "Breached too often to be trusted (Basel’s red zone): BBB.",
        "A downgrade has a chance of 30% or more for 1 holding: AAA (ESG, 45%).",
        "Data is missing: CCC. See Data below.",
        "Recent data was set aside: NEW. See Data below.",
    ]


def test_stale_data_and_a_run_that_revised_nothing_are_called_so(changed):
    page = changed(
        "update forecasts.origins set fresh_until = origin_date - 2",
        "update ops.runs set started_at = '2024-05-03 23:30'",
    )
    fresh, risk, changes, attention = page.cards
    assert fresh[0] == "No" and fresh[1].startswith("Stale: ")
    assert "That is stale." in risk[-1]
    assert changes[-1].endswith("revised none of these. They are from 2 May 2024, 23:30 UTC.")
    assert "may be incomplete" in attention[-1]
    assert len(page.figure("Volatility", "Newest forecasts").select(".badge.warning")) == 3


def test_a_first_run_is_set_against_the_session_before(changed):
    page = changed("delete from ledger.volatility", "delete from ledger.risk")
    assert page.cards[2][:2] == [
        "Volatility fell for 3 of 3",
        "Portfolio CORE: value at risk stays at 2.00%.",
    ]
    assert "AAA: volatility down from 20.1% to 20.0%." in page.cards[2]
    assert page.cards[2][-1].startswith("Against the session before")


def test_a_portfolio_shows_its_losses_and_who_carries_them(page):
    assert page.table("Portfolios", "What it could lose") == [
        ["1 session", "95%", "1.00%", "3.00%", "20,000"],
        ["1 session", "99%", "2.00%", "3.00%", "40,000"],
    ]
    assert page.table("Portfolios", "Holdings") == [
        ["AAA · Alder", "60.0%", "75.0%"],
        [MARKUP, "40.0%", "25.0%"],
    ]


def test_each_volatility_forecast_stands_beside_its_own_outcome(page):
    by_label = page.series("Volatility", "Forecast against what happened")
    assert list(by_label) == ["AAA · Alder", MARKUP, "BBB · Birch (simulated)"]  # holdings first
    series = by_label["AAA · Alder"]
    ages = [day_number(TODAY) - day for day in series["day"]]
    assert ages == sorted(ages, reverse=True) and ages[-1] == 0 and len(ages) in (43, 44)
    assert series["forecast"] == pytest.approx([0.2 + age / 1000 for age in ages])
    assert series["outcome"] == pytest.approx([0.2 + a / 500 if a >= 21 else None for a in ages])
    assert (set(series["lower"]), set(series["upper"])) == ({0.1}, {0.4})
    assert page.table("Volatility", "Newest forecasts")[0][1:] == [
        *("20.0%", "10.0% to 40.0%", formats.day(TODAY), "earnings +25%", "+10.0%", "worse")
    ]


def test_the_league_gives_the_baseline_and_the_significance(page):
    assert page.sentences("Volatility") == [
        "Over 1,200 past forecasts, the error was 15.0% lower than that of GJR-GARCH, a standard "
        "model. The gain is statistically significant (p = 0.004). The 90% interval held 88% of "
        "the outcomes."
    ]
    assert page.table("Volatility", "Volatility models") == [
        ["ensemble", "better", "0.004", "−15.0%", "0.340", "88.0%", "yes"],
        ["gjr_garch", "baseline", "–", "0.0%", "0.400", "–", "no"],
    ]


def test_the_backtest_marks_breaches_and_admits_its_failures(page):
    series = page.series("Value at risk", "Daily returns against the value at risk")["AAA · Alder"]
    assert series["day"] == list(range(day_number(TODAY) - 249, day_number(TODAY) + 1))
    assert set(series["limit"]) == {-0.05}
    assert series["breach_day"] == [day_number(TODAY) - 39, day_number(TODAY) - 1]
    assert series["breach"] == [-0.07, -0.07]
    [record] = page.sentences("Value at risk")
    assert "2.50% were breached, against a target of 1%, a gap too wide for chance" in record
    assert "larger than the expected shortfall" in record
    assert "no evidence that it beats the baseline (p = 0.300)" in record


def test_a_score_path_has_the_newest_known_vintages_on_one_scale(page):
    series = page.series("ESG scores", "Score paths")["AAA · Alder (msci)"]
    assert series["day"] == [day_number(dt.date(year, 12, 31)) for year in (2021, 2022)]
    assert (series["score"], series["forecast"], series["ends"]) == ([4, 5], [4.4], [3.2, 5.6])


def test_the_watchlist_speaks_in_letters_with_the_record_of_as_far_ahead(page):
    first, second, _ = page.table("ESG scores", "Downgrade watchlist")
    assert first[:2] == ["BBB · Birch (simulated)", "80%"]
    assert second[:6] == ["AAA · Alder", "45%", "A", "BBB", "BB to AA", "2023"]
    assert second[7] == "CORE"
    [record] = page.sentences("ESG scores")
    assert record.startswith(
        "About 6 months ahead: over 80 past forecasts, the error was 4.0% lower"
    )
    assert record.endswith("no better than the base rate.")


def test_a_return_forecast_stands_beside_its_month_and_the_past_mean(page):
    series = page.series("Returns", "Forecast against what happened")["AAA · Alder"]
    assert (series["forecast"], series["outcome"]) == ([0.002, 0.004], [0.3, None])
    [record] = page.sentences("Returns")
    assert "2.0% lower than that of always forecasting zero" in record
    assert "1.0% higher than that of forecasting the past mean" in record


def test_each_verdict_on_esg_data_is_in_plain_words(page):
    helps, hurts, unknown, untested = page.sentences("Does ESG data help?")
    assert helps.startswith("Yes: the a scores improve") and "lowered the error by 3.10%" in helps
    assert hurts.startswith("No: the a scores worsen") and "raised the error by 2.00%" in hurts
    assert unknown.startswith("No evidence") and "A true gain of 4.5%" in unknown
    assert untested.startswith("Too little data") and untested.endswith("1 firm and 5 months.")


def test_simulated_data_is_announced(page, changed):
    assert page.notices == ["Simulated data: 1 of the 3 securities are invented, and marked so."]
    [notice] = changed("update core.securities set is_simulated = true").notices
    assert "every firm, price and score" in notice


def test_beyond_the_limit_holdings_stay_and_the_rest_is_counted(full, monkeypatch):
    monkeypatch.setattr(source, "MOST_SYMBOLS", 2)
    page = Page(full)
    assert [row[0] for row in page.table("Volatility", "Newest forecasts")] == [
        "AAA · Alder",
        MARKUP,
    ]
    assert "These are 2 of 3" in page.figure("Volatility", "Newest forecasts").text


def test_an_empty_warehouse_says_what_to_import(workspace):
    assert "no warehouse yet" in workspace.attempt("report").text
    page = Page(filled(workspace.project.root, {}))
    assert not page.notices
    assert page.cards[0] == ["No", "No refresh has finished yet. Run esg refresh."]
    for section, command in {
        "Portfolios": "esg import holdings FILE",
        "Volatility": "esg import prices FILE",
        "ESG scores": "esg import scores FILE --provider NAME",
        "Studies": "esg study NAME",
    }.items():
        assert page.sections[section].code.string == command


@pytest.mark.parametrize(
    "statement", ["drop schema studies cascade", "alter table metrics.esg_value drop verdict"]
)
def test_another_versions_warehouse_asks_for_a_refresh(changed, statement):
    with pytest.raises(AssertionError, match=r"Another version published this warehouse\. Run"):
        changed(statement)


def test_a_failed_write_leaves_the_last_report(full, page, monkeypatch):
    def fill_the_disk(path, text, encoding):
        path.write_bytes(text[:99].encode())
        raise OSError("No space left on device")

    before = full.project.report.read_bytes(), sorted(full.project.data.iterdir())
    monkeypatch.setattr("pathlib.Path.write_text", fill_the_disk)
    assert full.attempt("report").code == 1
    assert (full.project.report.read_bytes(), sorted(full.project.data.iterdir())) == before


def test_the_command_loads_no_heavy_library(full):
    command = [sys.executable, "-X", "importtime", "-m", "esg_platform", "-C", full.project.root]
    log = subprocess.run([*command, "report"], check=True, capture_output=True, text=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "jinja2" in loaded and not loaded & {"dagster", "pandas", "polars"}
