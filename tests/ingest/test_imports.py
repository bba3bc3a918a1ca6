import datetime as dt
import inspect
from unittest import mock

import duckdb
import polars as pl
import pytest

from esg_platform.cli.importing import import_files
from esg_platform.settings import InboxRule
from esg_platform.warehouse.journal import utc_now
from tests.projects import SETTINGS, Workspace

PRICES = "Date,Close\n2024-01-02,10\n2024-01-03,11\n"
SCORES = "ISIN,Name,Year,ESG\nXS0000000017,Aldermoor Solar,2020,61.5\n"
LSEG = ("--provider", "lseg")
VINTAGES = "select available_date, score from core.scores order by 1"


def test_the_same_file_twice_changes_nothing_and_a_dry_run_stores_nothing(workspace):
    assert "a lag of 6 months" in workspace.load("scores", SCORES, *LSEG, "--dry-run")
    assert not workspace.project.data.exists()
    workspace.load("scores", SCORES, *LSEG)
    assert "nothing changes" in workspace.load("scores", SCORES, *LSEG)
    assert workspace.sql("from raw.scores").height == 1


def test_another_reading_of_a_file_is_stored_though_its_summary_is_the_same(workspace):
    text = "Date,Value\n01/01/2024,1\n02/03/2024,2\n12/12/2024,3\n"
    workspace.load("macro", text, "--symbol", "VIX", "--date-format", "%m/%d/%Y")
    right = ("macro", text, "--symbol", "VIX", "--date-format", "%d/%m/%Y")
    assert "esg imports --withdraw 1" in workspace.load(*right)
    workspace.run("imports", "--withdraw", 1)
    assert workspace.rows("select date from core.macro where value = 2") == [(dt.date(2024, 3, 2),)]
    assert workspace.load(*right).endswith("import 2; nothing changes.\n")


@pytest.mark.parametrize(
    ("kind", "text", "options"),
    [
        ("scores", SCORES, (*LSEG, "--known-on", "2021-02-01")),
        ("prices", "Date,Close\n2024-01-31,10\n2024-02-29,61.5\n", ()),
        ("securities", "Ticker,ISIN,Name\nA,XS0000000017,Fund 61.5\n", ()),
    ],
)
def test_a_file_from_an_earlier_release_does_not_undo_its_correction(
    workspace, kind, text, options
):
    workspace.load(kind, text, *options)
    workspace.load(kind, text.replace("61.5", "70"), *options)
    with duckdb.connect(workspace.project.warehouse) as warehouse:
        warehouse.sql("update ops.imports set content_digest = 'old', summary = 'old'")
        warehouse.sql("update raw.prices set may_be_partial = null")
    assert "already stored as import 1" in workspace.load(kind, text, *options)


def test_a_new_lag_does_not_make_a_file_new_and_a_known_on_date_does(workspace):
    workspace.load("scores", SCORES, *LSEG)
    workspace.project.settings_file.write_text(f"{SETTINGS}[lags]\nscores_months = 3")
    assert "nothing changes" in workspace.load("scores", SCORES, *LSEG)
    assert "import 2," in workspace.load("scores", SCORES, *LSEG, "--known-on", "2021-02-01")


def test_a_dry_run_continues_a_monthly_series_as_the_import_does(workspace):
    history = workspace.file("history.csv", "Date,Close\n2024-01-31,10\n2024-02-29,11\n")
    march = workspace.file("march.csv", "Date,Close\n2024-03-28,12\n")

    def frequencies(*arguments):
        text = workspace.run("import", "prices", *arguments, "--symbol", "A")
        return [line.split()[-1] for line in text.splitlines() if "frequency: " in line]

    assert frequencies(march, "--dry-run") == ["daily"]
    assert frequencies(history, march, "--dry-run") == ["monthly", "monthly"]
    assert frequencies(history) == frequencies(march, "--dry-run") == ["monthly"]
    assert frequencies(march) == ["monthly"]


def test_a_closed_pipe_undoes_no_import(workspace):
    with mock.patch("typer.echo", side_effect=OSError("Broken pipe")):
        outcome = workspace.attempt("import", "prices", workspace.file("a.csv", PRICES))
    assert outcome.code == 1 and workspace.sql("from core.prices").height == 2


def test_the_command_and_the_inbox_take_the_same_options():
    options = inspect.signature(import_files).parameters.keys() - {"context", "kind", "dry_run"}
    assert options ^ InboxRule.model_fields.keys() == {"files", "pattern", "column", "columns"}


def test_a_restatement_is_a_new_vintage_until_it_is_withdrawn(workspace):
    workspace.load("scores", SCORES, *LSEG)
    workspace.load("scores", SCORES.replace("61.5", "70"), *LSEG, name="wrong.csv")
    assert workspace.rows(VINTAGES) == [(dt.date(2021, 6, 30), 61.5), (utc_now().date(), 70)]
    assert "wrong.csv" in workspace.run("imports", "--withdraw", 2)
    assert workspace.rows(VINTAGES) == [(dt.date(2021, 6, 30), 61.5)]
    assert workspace.run("imports").splitlines()[-1].endswith("True")
    assert "No import 2 is in force" in workspace.attempt("imports", "--withdraw", 2).text


def test_a_value_cannot_be_known_before_its_period_ends(workspace):
    outcome = workspace.attempt(
        "import", "scores", workspace.file("s.csv", SCORES), *LSEG, "--known-on", "2020-06-01"
    )
    assert outcome.code == 1 and "2020-12-31" in outcome.text


def test_a_later_alias_joins_what_is_already_imported(workspace):
    workspace.load("scores", SCORES, *LSEG)
    workspace.load("prices", PRICES, "--symbol", "ALD.DE")
    workspace.load("securities", "Ticker,Name\nALD.DE,Aldermoor Solar AG\n")
    joined = "select distinct symbol from core.scores join core.prices using (symbol)"
    proposed = workspace.run("match", "--format", "csv")
    assert "XS0000000017,Aldermoor Solar,ALD.DE" in proposed and workspace.rows(joined) == []
    assert "Every scored" in workspace.run("match", "--accept", "xs0000000017=ald.de")
    assert workspace.rows(joined) == [("ALD.DE",)]
    workspace.run("imports", "--withdraw", 4)
    assert workspace.rows(joined) == []
    workspace.load("securities", proposed)
    assert workspace.rows(joined) == [("ALD.DE",)]
    assert workspace.rows("select symbol, isin from core.securities") == [
        ("ALD.DE", "XS0000000017")
    ]


def test_sources_in_two_currencies_are_not_chained(workspace):
    workspace.load("prices", PRICES.replace("01-0", "01-1"), "--symbol", "A", "--currency", "USD")
    workspace.load("prices", PRICES, "--symbol", "A", "--currency", "EUR")
    assert workspace.sql("from core.prices").height == 2
    assert "in USD, not EUR" in workspace.sql("from quality.issues")["reason"].item()


def test_a_new_list_of_holdings_replaces_the_old_one_whole(workspace):
    held = "select symbol, date, weight from core.holdings order by all"
    workspace.load("holdings", "Symbol,Weight\nA,60%\nB,40%\n")
    workspace.load("holdings", "Symbol,Weight\nA,90%\nCash,10%\n")
    assert workspace.rows(held) == [("A", None, 0.9), ("CASH", None, 0.1)]
    workspace.load("holdings", "Date,Symbol,Weight\n2024-01-31,B,100%\n")
    assert workspace.rows(held) == [("B", dt.date(2024, 1, 31), 1)]


def test_the_inbox_uses_its_patterns_and_leaves_a_refused_file(tmp_path):
    rules = (
        '[providers.Fenn]\nlow = 0\nhigh = 80\n[[inbox]]\npattern = "FENN_*"\nprovider = "fenn"\n'
    )
    workspace = Workspace(tmp_path, SETTINGS + rules)
    good = workspace.file("data/inbox/scores/fenn_2020.csv", SCORES)
    refused = workspace.file("data/inbox/scores/other.csv", SCORES)
    workspace.run("refresh", "--only", "data")
    assert workspace.rows("select provider, score from core.scores") == [("fenn", 61.5)]
    assert (
        refused.exists() and not good.exists() and (good.parent / "imported" / good.name).exists()
    )
    [(subject, reason)] = workspace.rows("select subject, reason from quality.issues")
    assert subject == "scores/other.csv" and "--provider" in reason


def test_real_bad_ticks_go_and_real_crashes_stay(workspace, reference_data):
    files = ["dax/RWE.DE.csv", "dax/LIN.DE.csv", "us/AAPL.csv", "us/C.csv"]
    workspace.run("import", "prices", *(reference_data / "prices" / name for name in files))
    slips = workspace.rows(
        "select date::varchar from quality.issues where reason like '%of 100' order by 1"
    )
    assert slips == [("2021-04-06",), ("2021-04-09",), ("2021-04-13",)]
    moves = workspace.sql("select symbol, exp(log_return) - 1 as move from core.returns")
    assert moves.filter(symbol="AAPL")["move"].min() == pytest.approx(-0.519, abs=1e-3)
    assert moves.filter(symbol="C")["move"].max() == pytest.approx(0.578, abs=1e-3)
    assert moves.filter(pl.col("symbol").str.ends_with(".DE"))["move"].abs().max() < 0.2


def test_real_scores_join_real_prices(workspace, reference_data):
    prices, scores = reference_data / "prices", reference_data / "scores"
    workspace.run("import", "prices", prices / "europe_monthly.csv", prices / "us/AAPL.csv")
    workspace.run("import", "scores", scores / "lseg/DS_ESGScore_Y.xlsx", *LSEG)
    workspace.run("import", "scores", scores / "sustainalytics.csv", "--provider", "sustainalytics")
    joined = workspace.sql("from core.scores semi join core.prices using (symbol)")
    assert (
        joined.filter(symbol="DE0007164600", available_date=dt.date(2021, 6, 30))["score"].item()
        == 92.57
    )
    assert set(joined.filter(symbol="AAPL")["scale"]) == {"score", "risk"}
    direction = """
        select scale, corr(score, percentile).round() from core.scores
        where provider = 'sustainalytics' and pillar = 'esg' group by 1 order by 1
    """
    assert workspace.rows(direction) == [("risk", -1), ("score", 1)]


def test_a_restated_score_keeps_what_was_known_at_its_release(workspace):
    for letter in ("BBB", "AAA"):
        workspace.load("scores", f"Ticker,Date,ESG\nA,2020-03-02,{letter}\n", "--provider", "msci")
    assert workspace.rows(VINTAGES) == [(dt.date(2020, 3, 2), 4), (utc_now().date(), 7)]


def test_two_aliases_that_disagree_in_one_file_are_set_aside(workspace):
    workspace.load("scores", "Ticker,Year,ESG\nALV.DE,2020,80\nALV GY Equity,2020,20\n", *LSEG)
    assert workspace.rows(VINTAGES) == []
    assert workspace.rows("select kind, subject from quality.issues") == [("set aside", "ALV.DE")]


def test_an_earlier_list_can_return_and_a_replaced_one_does_not(workspace):
    dated, undated = "Date,Symbol,Weight\n202{}-01-03,{},1\n", "Symbol,Weight\n{},1\n"
    for text in (dated.format(3, "OLD"), *map(undated.format, "ABA")):
        workspace.load("holdings", text)
    assert workspace.rows("select symbol from core.holdings") == [("A",)]
    workspace.load("holdings", dated.format(4, "NEW"))
    assert workspace.rows("select symbol from core.holdings") == [("NEW",)]


def test_a_bar_from_the_future_is_set_aside(workspace):
    workspace.load("prices", PRICES + "2024-01-04,12\n2142-01-05,13\n")
    assert workspace.rows("select max(date) from core.prices") == [(dt.date(2024, 1, 4),)]
