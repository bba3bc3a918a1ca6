import math
from pathlib import Path

import dagster as dg
import polars as pl
import pytest

from esg_platform.assets.definitions import project_definitions
from esg_platform.assets.history import open_history
from esg_platform.forecasts import daily
from esg_platform.warehouse import store
from esg_platform.warehouse.tables import core
from esg_platform.warehouse.writer import writing
from tests.projects import Workspace

SNAPSHOT = Path(__file__).with_name("graph.txt")


def lineage(definitions):
    graph = definitions.resolve_asset_graph()
    nodes = sorted(graph.asset_nodes, key=lambda node: (node.group_name, node.key))
    return "".join(
        f"{node.group_name}: {'.'.join(node.key.path)} <-"
        + "".join(f" {'.'.join(parent.path)}" for parent in sorted(node.parent_keys))
        + "\n"
        for node in nodes
    )


def test_the_asset_graph_is_as_recorded(workspace):
    assert lineage(project_definitions(workspace.project)) == SNAPSHOT.read_text()


def test_the_schedule_is_on_at_the_chosen_time_and_zone(tmp_path):
    workspace = Workspace(tmp_path, '[schedule]\ntime = "06:15"\ntimezone = "Europe/Berlin"\n')
    nightly = project_definitions(workspace.project).resolve_schedule_def("nightly")
    assert (nightly.cron_schedule, nightly.execution_timezone) == ("15 6 * * *", "Europe/Berlin")
    assert nightly.default_status == dg.DefaultScheduleStatus.RUNNING


def test_a_selection_made_in_the_ui_is_checked_and_published(workspace):
    workspace.load("prices", "Date,Close\n2024-01-02,10\n2024-01-03,11\n")
    job = project_definitions(workspace.project).resolve_job_def("refresh")
    result = job.execute_in_process(asset_selection=[dg.AssetKey("features.daily")])
    assert [check.passed for check in result.get_asset_check_evaluations()] == [True]
    assert workspace.sql("from features.daily").height == 2


@pytest.fixture
def unscreened(workspace, monkeypatch):
    workspace.load("prices", "Date,Close\n2024-01-02,10\n2024-01-03,11\n")
    monkeypatch.setattr(store, "validate", lambda table, rows: None)
    monkeypatch.setattr(daily, "daily_features", lambda bars: bars.with_columns(rsi=101))
    return workspace


def check_of(table):
    return dg.AssetCheckKey(dg.AssetKey(table), "expectations")


def run_in_the_ui(workspace, assets, checks):
    job = project_definitions(workspace.project).resolve_job_def("refresh")
    chosen = job.get_subset(asset_selection=assets, asset_check_selection=checks)
    return chosen.execute_in_process(raise_on_error=False)


def test_a_batch_that_slips_past_the_screen_fails_its_check_and_is_not_published(unscreened):
    outcome = unscreened.attempt("refresh")
    assert outcome.code == 1
    assert "features.daily fails its audit: rsi is finite" in outcome.text
    assert unscreened.sql("from features.daily").is_empty()
    with open_history(unscreened.project) as history:
        record = history.get_latest_asset_check_evaluation_record(check_of("features.daily"))
        assert record.status.value == "FAILED"


def test_a_selection_without_its_checks_is_audited_too(unscreened):
    assert not run_in_the_ui(unscreened, {dg.AssetKey("features.daily")}, set()).success
    assert "features.daily fails its audit" in unscreened.attempt("status").text
    assert unscreened.sql("from features.daily").is_empty()


def test_a_check_chosen_by_itself_reads_the_stored_table(unscreened):
    assert run_in_the_ui(unscreened, set(), {check_of("core.prices")}).success
    assert "did not publish" not in unscreened.attempt("status").text
    with writing(unscreened.project) as writer:
        writer.execute("update core.prices set adjusted_close = -1")
        writer.publish()
    assert not run_in_the_ui(unscreened, set(), {check_of("core.prices")}).success


def test_a_refresh_audits_what_an_import_wrote(unscreened):
    with writing(unscreened.project) as writer:
        writer.append(core.MACRO, pl.DataFrame({"series": ["VIX"], "value": [math.inf]}))
        writer.publish()
    assert "core.macro fails its audit" in unscreened.attempt("refresh").text
