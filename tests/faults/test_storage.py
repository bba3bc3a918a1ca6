import json
import re
import resource
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from sqlalchemy import Engine, event

from benchmarks.faults import contents
from esg_platform.warehouse import journal
from tests.projects import Workspace

pytestmark = pytest.mark.xdist_group("faults")

RUNNING = (Path(__file__).parents[2] / "docs/running.md").read_text()
VOLATILITY = (
    "select * exclude (volatility, lower, upper), volatility.round(9) from forecasts.volatility"
)


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def assert_fails_in_a_line(outcome, cause):
    last_line = outcome.text.splitlines()[-1]
    assert outcome.code == 1 and last_line.startswith("Error: ") and cause in last_line
    assert "Traceback" not in outcome.text


@pytest.mark.parametrize("room", [-1, 1], ids=["while copying", "while publishing"])
def test_a_full_disk_leaves_the_warehouse(night, next_day, room):
    before = night.project.warehouse.read_bytes()
    with files_limited_to(len(before) + room):
        outcome = night.attempt("import", "prices", next_day)
    assert_fails_in_a_line(outcome, "File too large")
    assert ": import 2" not in outcome.text
    assert night.project.warehouse.read_bytes() == before
    assert not (night.project.work / "database").exists()


def test_a_disk_that_fills_under_dagsters_history_is_named_and_drops_none_of_it(night):
    def no_more_pages(connection, _):
        connection.execute("pragma max_page_count = 1")

    earlier = [*night.project.dagster_home.glob("history/runs/*.db")]
    event.listen(Engine, "connect", no_more_pages)
    try:
        outcome = night.attempt("refresh", "--only", "data")
    finally:
        event.remove(Engine, "connect", no_more_pages)
    assert_fails_in_a_line(outcome, "dagster_home: database or disk is full")
    assert len(earlier) == 2 and all(file.exists() for file in earlier)


def test_a_read_only_project_answers_and_refuses_to_write(night):
    journal.note(night.project, "killed", journal.utc_now(), "interrupted")
    script = (
        'mount --bind -o ro "$0" "$0" && echo mounted && '
        'for command in status "imports --withdraw 1"; do "$@" -C "$0" $command; done'
    )
    command = [night.project.root, sys.executable, "-m", "esg_platform"]
    if not shutil.which("unshare"):
        pytest.skip("a read-only mount needs unshare")
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script, *command], capture_output=True, text=True
    )
    if "mounted" not in done.stdout:
        pytest.skip(f"cannot mount: {done.stderr}")
    assert "did not publish: interrupted" in done.stdout
    assert re.fullmatch(r"Error: .*Read-only file system: .*data/work.*\n", done.stderr)


def test_damage_to_all_that_is_not_backed_up_is_mended(night, next_day):
    project, before = night.project, night.sql(f"{VOLATILITY} order by all")
    with closing(sqlite3.connect(project.cache / "fits.sqlite")) as cache, cache:
        assert cache.execute("update entries set value = zeroblob(length(value))").rowcount
    night.file("data/work/database/working.duckdb", "not a database")
    night.file("data/work/database/working.duckdb.wal", "not a log")
    night.file("data/work/writer.lock", "not a lock")
    night.file("data/work/exports.json", '["cut sh')
    for number, note in enumerate(["", "[]", json.dumps({"run_id": "x", "started_at": "soon"})]):
        night.file(f"data/work/run-{number}.json", note)
    night.file("dagster_home/history/runs.db", "not a database" * 100)
    assert "succeeded" in night.attempt("status").text

    night.file("data/inbox/prices/new.csv", next_day.read_text())
    assert "was damaged, and starts anew" in night.run("refresh", "--only", "volatility")
    after = night.sql(f"{VOLATILITY} order by all")
    assert after.height > before.height
    assert after.filter(after["origin_date"] <= before["origin_date"].max()).equals(before)
    assert night.rows("select status from ops.runs") == [("succeeded",)] * 2


def test_a_damaged_table_is_named_and_raises_the_alarm(night, next_day):
    project = night.project
    project.settings_file.write_text("[alerts]\ncommand = 'cat > alert.txt'\n")
    [(block,)] = night.rows(
        "select max(block_id) from pragma_storage_info('core.prices') where column_name = 'date'"
    )
    with project.warehouse.open("rb+") as file:
        file.seek(3 * 4096 + block * 256 * 1024 + 100)
        file.write(b"damage")
    for command in (["status", "--alert"], ["report"], ["import", "prices", next_day]):
        assert_fails_in_a_line(night.attempt(*command), "restore it from a backup")
    assert "Corrupt" in (project.root / "alert.txt").read_text()


def test_what_the_manual_says_to_back_up_restores_everything(night, tmp_path):
    night.file("sql/mine/last.sql", "select max(date) as day from core.prices")
    restored = Workspace(tmp_path / "restored")
    for name in re.findall(r"^\| `(\S+)` \|.*\| yes \|$", RUNNING, re.MULTILINE):
        source, target = night.project.root / name, restored.project.root / name
        target.parent.mkdir(exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, target)
    restored.run("refresh", "--only", "data")
    assert contents(restored.project) == contents(night.project)
    assert restored.rows("from mine.last") == night.rows("select max(date) from core.prices")
