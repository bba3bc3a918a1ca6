import datetime as dt
import json
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest

from esg_platform.cli.demo import FIRMS, START
from esg_platform.evaluation import parallel
from esg_platform.project import Project
from esg_platform.settings import load_settings
from esg_platform.sources.simulated.market import simulate_market
from tests.projects import SETTINGS, Workspace, esg, small_stack

DOCS = Path(__file__).parents[2] / "docs"
PRICES = "Date,Close\n2024-01-02,10\n2024-01-03,11\n"


def test_the_demo_is_fresh_and_its_forecasts_follow_the_true_volatility(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "cpu_count", lambda: 1)
    with small_stack():
        outcome = esg("demo", tmp_path)
    assert outcome.code == 0 and "Aldermoor Solar" in outcome.text
    assert esg("-C", tmp_path, "status").code == 0
    demo = Workspace(tmp_path, (tmp_path / "esg.toml").read_text())
    prices = simulate_market(FIRMS, START, dt.date.today()).prices
    truth = prices.select(
        "symbol",
        origin_date="date",
        truth=(252 * pl.col("true_variance").shift(-1).over("symbol")).sqrt(),
    )
    both = demo.sql("from forecasts.volatility where horizon_days = 1").join(
        truth, on=["symbol", "origin_date"]
    )
    error = (pl.col("volatility") / pl.col("truth")).log().abs().mean()
    errors = dict(both.group_by("model").agg(error).rows())
    assert errors["ensemble"] < 0.08 and errors["ensemble"] < errors["ewma"]
    [(ratio,)] = demo.rows("select avg(rmse_ratio) from metrics.scores where model = 'ensemble'")
    assert ratio < 1 and "downgrade_probability" in outcome.text
    assert demo.rows("select count(distinct symbol) from forecasts.score_estimates") == [(1,)]
    coverage = demo.sql("from metrics.volatility where symbol = '(all)' and model = 'ensemble'")[
        "coverage"
    ]
    np.testing.assert_allclose(coverage, [0.9] * 3, atol=0.03)
    assert demo.rows("select count(p_value) from metrics.esg_value") == [(2,)]

    manual = "".join((DOCS / page).read_text() for page in ("querying.md", "extending.md"))
    queries = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    assert len(queries) == 11
    for query in queries:
        assert json.loads(demo.run("sql", "--format", "json", "--", query)), query


@pytest.mark.parametrize(("preset", "symbols"), [("esg-funds", 11), ("dax-esg", 60), ("files", 0)])
def test_init_writes_valid_settings_and_never_overwrites(tmp_path, preset, symbols):
    assert esg("init", tmp_path, "--preset", preset).code == 0
    assert len(load_settings(Project(tmp_path)).yahoo.symbols) == symbols
    for command in ("init", "demo"):
        assert "already a project" in esg(command, tmp_path).text


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ("[[export]]\nto = 'postgresql://me:secret@db/bi'", "export.0.format: Field required"),
        ("backtest_strat = 2020-01-01", "backtest_strat is not a setting"),
        ('backtest_start = "soon"', "backtest_start = 'soon'"),
        ('[schedule]\ntimezone = "Mars/Olympus"', "schedule.timezone"),
        ('[volatility]\nextra_models = ["oracle"]', "'oracle'"),
        ("workers = ", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, settings, named):
    outcome = Workspace(tmp_path, settings).attempt("refresh")
    assert outcome.code == 1 and named in outcome.text


def test_an_empty_project_refreshes_and_says_what_to_do(workspace):
    assert "no warehouse yet" in workspace.attempt("sql", "select 1").text
    assert "holds no data yet" in workspace.run("refresh")


def test_a_failed_run_leaves_the_warehouse_and_fails_status(workspace):
    workspace.load("prices", PRICES)
    before = workspace.project.warehouse.read_bytes()
    workspace.project.settings_file.write_text(f'{SETTINGS}[volatility]\nextra_models = ["oracle"]')
    assert workspace.attempt("refresh").code == 1
    assert workspace.project.warehouse.read_bytes() == before
    outcome = workspace.attempt("status")
    assert outcome.code == 1 and "oracle" in outcome.text


@pytest.mark.parametrize(
    "change", ["drop schema if exists {} cascade", "alter table {}.{} rename column {} to old"]
)
def test_every_reader_asks_for_a_refresh_of_another_versions_warehouse(workspace, change):
    workspace.load("prices", PRICES)
    with duckdb.connect(workspace.project.warehouse) as warehouse:
        for column in ("core.securities.name", "ops.imports.withdrawn_at", "ops.runs.status"):
            warehouse.sql(change.format(*column.split(".")))
    for command in (
        ["status"],
        ["match"],
        ["imports"],
        ["report"],
        ["export", "--format", "csv", "--to", workspace.project.root / "out"],
        ["import", "prices", workspace.project.root / "file.csv", "--dry-run"],
    ):
        outcome = workspace.attempt(*command)
        assert outcome.code == 1 and "Run `esg refresh`" in outcome.text, command
    assert "Another version" not in workspace.attempt("sql", "select typo").text


def test_a_refused_file_stops_no_other(workspace):
    files = [
        workspace.file("bad.csv", "nothing,here\n1,2\n"),
        workspace.project.root / "absent.csv",
    ]
    outcome = workspace.attempt("import", "prices", *files, workspace.file("good.csv", PRICES))
    assert outcome.code == 1 and "bad.csv" in outcome.text and "absent.csv" in outcome.text
    assert workspace.rows("select distinct symbol from core.prices") == [("GOOD",)]
    [copy] = workspace.project.imported_files.iterdir()
    assert copy.read_text() == PRICES


def test_flat_short_and_delisted_symbols_are_explained(workspace):
    days = pl.date_range(dt.date(2017, 1, 1), dt.date(2020, 3, 1), eager=True)
    moving = 10 + np.random.default_rng(0).uniform(size=len(days))
    series = {
        "FLAT": (days, 10.0),
        "ONE": (days[-1:], 10.0),
        "GONE": (days[:300], moving[:300]),
        "FINE": (days, moving),
    }
    workspace.load(
        "prices",
        pl.concat(
            pl.DataFrame({"symbol": s, "date": d, "close": c}) for s, (d, c) in series.items()
        ),
    )
    workspace.run("refresh")
    assert workspace.rows("select distinct symbol, is_stale from forecasts.latest_volatility") == [
        ("FINE", True)
    ]
    assert set(workspace.sql("from quality.issues where kind = 'not forecast'")["subject"]) == {
        "FLAT",
        "ONE",
        "GONE",
        "lightgbm",
    }
    assert "Stale" in workspace.attempt("status").text


def test_sql_prints_each_format_and_cannot_write(workspace):
    workspace.load("prices", PRICES)
    query = "select date, close, '=1+1' as note from core.prices order by 1 limit 1"
    assert (
        workspace.run("sql", query, "--format", "csv") == "date,close,note\n2024-01-02,10.0,'=1+1\n"
    )
    assert json.loads(workspace.run("sql", query, "--format", "json")) == [
        {"date": "2024-01-02", "close": 10, "note": "=1+1"}
    ]
    assert workspace.run("sql", query).splitlines()[-1].split() == ["2024-01-02", "10", "=1+1"]
    assert "read-only" in workspace.attempt("sql", "delete from core.prices").text
    assert "nowhere" in workspace.attempt("sql", "from nowhere").text


def test_a_query_imports_no_heavy_library(workspace):
    workspace.load("prices", PRICES)
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "esg_platform",
        "-C",
        workspace.project.root,
    ]
    log = subprocess.run(
        [*command, "sql", "select 1"], capture_output=True, text=True, check=True
    ).stderr
    imported = {line.split("|")[-1].strip().split(".")[0] for line in log.splitlines()}
    assert "duckdb" in imported and not imported & {"polars", "pandas", "dagster"}
