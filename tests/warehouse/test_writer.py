import datetime as dt
import signal
import subprocess
import sys

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from esg_platform.errors import UserError
from esg_platform.warehouse import schema
from esg_platform.warehouse.tables import features
from esg_platform.warehouse.writer import writing

PRICES = "Date,Close\n2024-01-02,10\n2024-01-03,11\n"


def test_a_second_writer_is_told_to_wait(workspace):
    with writing(workspace.project):
        outcome = workspace.attempt("import", "prices", workspace.file("a.csv", PRICES))
    assert outcome.code == 1 and "Another refresh or import is writing" in outcome.text


def test_a_killed_run_leaves_the_warehouse_and_is_reported(workspace):
    workspace.load("prices", PRICES)
    before = workspace.project.warehouse.read_bytes()
    script = (
        "import os, sys; from esg_platform.cli import main; from esg_platform.warehouse.writer "
        "import Writer; Writer.publish = lambda _: os.kill(os.getpid(), 9); main()"
    )
    command = [
        sys.executable,
        "-c",
        script,
        "-C",
        workspace.project.root,
        "refresh",
        "--only",
        "data",
    ]
    assert subprocess.run(command, capture_output=True).returncode == -signal.SIGKILL
    assert workspace.project.warehouse.read_bytes() == before
    assert "did not publish: interrupted" in workspace.attempt("status").text
    workspace.run("refresh", "--only", "data")
    assert workspace.rows("select status from ops.runs order by started_at") == [
        ("interrupted",),
        ("succeeded",),
    ]


def test_migrations_run_once_and_a_newer_warehouse_is_refused(workspace, monkeypatch):
    workspace.load("prices", PRICES)
    with monkeypatch.context() as patch:
        patch.setattr(
            schema, "MIGRATIONS", [*schema.MIGRATIONS, "update raw.prices set close = 2 * close"]
        )
        for _ in range(2):
            with writing(workspace.project) as store:
                store.publish()
    assert workspace.rows("select close from raw.prices order by 1") == [(20,), (22,)]
    with pytest.raises(UserError, match="Upgrade esg-platform"), writing(workspace.project):
        pass


def test_a_derived_table_of_an_older_shape_is_rebuilt(workspace):
    workspace.load("prices", PRICES)
    with duckdb.connect(workspace.project.warehouse) as older:
        older.sql("drop view forecasts.latest_risk")
        older.sql("create table forecasts.latest_risk (symbol varchar)")
        older.sql("alter table core.prices drop column source")
        older.sql("update ops.state set value = 'older' where name = 'code' or name like 'step %'")
    workspace.load("macro", "DATE,UNRATE\n2024-01-01,3.7\n")
    assert workspace.rows("select close, source from core.prices order by 1") == [
        (10, "file.csv"),
        (11, "file.csv"),
    ]


def test_the_published_file_has_comments_and_the_storage_format_of_duckdb_1(workspace):
    workspace.load("prices", PRICES)
    workspace.load("prices", PRICES, "--symbol", "B")
    assert workspace.rows(
        "select count(*) from duckdb_columns() where not internal and comment is null"
    ) == [(0,)]
    assert int.from_bytes(workspace.project.warehouse.read_bytes()[12:20], "little") == 64


def test_writing_only_changed_dates_equals_writing_everything(workspace):
    random, table = np.random.default_rng(0), features.OUTCOMES
    days = pl.date_range(dt.date(2024, 1, 1), dt.date(2024, 1, 8), eager=True)
    grid = pl.DataFrame({"origin_date": days, "end_date": days}).join(
        pl.DataFrame({"symbol": ["A", "B"]}), how="cross"
    )
    with writing(workspace.project) as store:
        for _ in range(15):
            parts = {
                int(horizon): grid.with_columns(
                    realised_return=random.choice([0.0, 0.0, 1.0], 16)
                ).filter(random.uniform(size=16) < 0.8)
                for horizon in random.choice([1, 5, 21], 2)
            }
            store.replace_parts(table, (({"horizon_days": h}, rows) for h, rows in parts.items()))
            expected = pl.concat(
                table.conform(rows.with_columns(horizon_days=h)) for h, rows in parts.items()
            )
            assert_frame_equal(store.read(table), expected, check_row_order=False)
