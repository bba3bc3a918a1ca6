"""Exports to a folder."""

import csv
import datetime as dt
import json
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import openpyxl
import polars as pl
import pytest

from esg_platform.errors import UserError
from esg_platform.reporting.export import WRITERS, folder
from tests.reporting.export.awkward import TEXTS, change, send


@pytest.fixture
def out(workspace):
    return workspace.project.root / "it's out"


def contents(place):
    return {file.name: file.read_bytes() for file in place.iterdir() if file.is_file()}


def test_parquet_keeps_types_and_text(workspace, out):
    counts = send(workspace, "parquet", out, "MINE.typed", "mine.texts", "mine.typed")
    assert counts == {"mine.Typed": 1, "mine.texts": len(TEXTS)}
    typed = pl.read_parquet(out / "mine.Typed.parquet")
    assert typed.rows() == workspace.rows("from mine.typed")
    assert typed["total"][0] == 2**53 + 1
    assert pl.read_parquet(out / "mine.texts.parquet")["text"].to_list() == TEXTS


def test_csv_guards_text_as_esg_sql_does_and_leaves_numbers(workspace, out):
    send(workspace, "csv", out, "mine.texts", "mine.typed")
    written = (out / "mine.texts.csv").read_text(encoding="utf-8")
    assert written.splitlines()[1:4] == ["'=1+1", "'@SUM(A1)", "'-2"]
    assert written == workspace.run("sql", "from mine.texts", "--format", "csv")
    [row] = csv.DictReader((out / "mine.Typed.csv").read_text().splitlines())
    assert row['\'=odd "name".%s'] == "-7"
    assert (row["day"], float(row["ratio"]), row["missing"]) == ("2024-02-29", -0.1 / 3, "")
    assert json.loads(row["tags"]) == ["x", "y"]


def test_xlsx_keeps_types_and_has_no_formulas(workspace, out):
    send(workspace, "xlsx", out, "mine.texts", "mine.typed")
    assert pl.read_excel(out / "mine.texts.xlsx")["text"].to_list() == TEXTS
    sheet = openpyxl.load_workbook(out / "mine.texts.xlsx").active
    assert {cell.data_type for (cell,) in sheet.rows} == {"s"}
    book = openpyxl.load_workbook(out / "mine.Typed.xlsx", read_only=True)
    header, row = book.active.rows
    book.close()
    assert (header[3].value, header[3].data_type) == ('=odd "name".%s', "s")
    assert [cell.value for cell in row] == [
        *(dt.datetime(2024, 2, 29), dt.datetime(2024, 2, 29, 12, 30, 15), -0.1 / 3, -7, True),
        *("9007199254740993", 1.25, '["x","y"]', "1850-01-01", None),
    ]


@pytest.mark.parametrize("form", WRITERS)
def test_every_type_and_an_empty_table_can_be_read_back(workspace, out, form):
    change(workspace, "delete from mine.numbers")
    send(workspace, form, out, "mine.every_type", "mine.numbers")
    read = {
        "parquet": lambda file: duckdb.read_parquet(str(file)).select("columns(*)::varchar").pl(),
        "csv": lambda file: pl.read_csv(file, infer_schema=False),
        "xlsx": lambda file: pl.read_excel(file, infer_schema_length=0, raise_if_empty=False),
    }[form]
    assert read(out / f"mine.every_type.{form}")["int"].to_list() == [
        *map(str, (-(2**31), 2**31 - 1)),
        None,
    ]
    assert read(out / f"mine.numbers.{form}").shape == (0, 1)


def test_the_manifest_lists_every_export_to_the_folder(workspace, out):
    send(workspace, "csv", out, "mine.numbers", "mine.texts")
    (out / "mine.texts.csv").unlink()
    send(workspace, "parquet", out, "mine.typed")
    files = json.loads((out / "manifest.json").read_text())["files"]
    assert {name: (entry["row_count"], entry["run_id"]) for name, entry in files.items()} == {
        "mine.numbers.csv": (3, "good"),
        "mine.Typed.parquet": (1, "good"),
    }


@pytest.mark.parametrize(
    ("form", "table", "message"),
    [
        ("xlsx", "mine.long", "1,048,576 rows"),
        ("xlsx", "mine.essay", "32,768 characters"),
        ("csv", "mine.broken", "mine.broken could not be exported.*no data"),
        ("xlsx", "mine.broken", "mine.broken could not be exported.*no data"),
        ("csv", "texts", "Did you mean mine.texts"),
    ],
)
def test_a_refused_export_changes_nothing(workspace, out, form, table, message):
    send(workspace, form, out, "mine.numbers")
    before = contents(out)
    change(
        workspace, "delete from mine.numbers; create view mine.essay as select repeat('a', 32768)"
    )
    with pytest.raises(UserError, match=message):
        send(workspace, form, out, "mine.numbers", table)
    assert contents(out) == before
    assert len([*out.iterdir()]) == len(before)


def test_users_files_and_permissions_are_kept(workspace, out):
    send(workspace, "csv", out, "mine.numbers")
    (out / "mine.numbers.csv").chmod(0o640)
    (out / "notes.csv").write_text("mine")
    send(workspace, "csv", out, "mine.numbers")
    assert (out / "mine.numbers.csv").stat().st_mode & 0o777 == 0o640
    assert (out / "notes.csv").read_text() == "mine"
    (out / "manifest.json").write_text('{"files": {}}')
    with pytest.raises(UserError, match="not written by esg export"):
        send(workspace, "csv", out, "mine.numbers")
    assert (out / "manifest.json").read_text() == '{"files": {}}'


def test_one_file_that_cannot_be_replaced_keeps_all_of_them(workspace, out, monkeypatch):
    send(workspace, "csv", out, "mine.numbers", "mine.texts")
    before, replace = contents(out), Path.replace
    change(workspace, "delete from mine.numbers")

    def as_on_windows(file, target):
        if target.name == "mine.texts.csv":
            raise PermissionError
        return replace(file, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    with pytest.raises(UserError, match=r"mine\.texts\.csv cannot be replaced\. Close it"):
        send(workspace, "csv", out, "mine.numbers", "mine.texts")
    assert contents(out) == before


def test_a_killed_export_leaves_old_files_and_the_next_one_tidies(workspace, out):
    send(workspace, "csv", out, "mine.numbers")
    before = contents(out)
    change(workspace, "delete from mine.numbers")
    script = (
        "import os, esg_platform.cli as cli; "
        "os.fsync = lambda _: os.kill(os.getpid(), 9); cli.main()"
    )
    command = [sys.executable, "-c", script, "-C", workspace.project.root, "export", "mine.numbers"]
    assert subprocess.run([*command, "--format=csv", "--to", out]).returncode == -signal.SIGKILL
    assert before.items() <= contents(out).items()
    assert (out / folder.DRAFTS / "mine.numbers.csv").exists()
    send(workspace, "csv", out, "mine.numbers")
    assert {file.name for file in out.iterdir()} == before.keys()


@pytest.mark.parametrize("form", WRITERS)
def test_running_out_of_room_is_explained(workspace, out, form):
    change(workspace, "create view mine.bulky as select uuid() from range(20000)")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(UserError, match="File too large"):
            send(workspace, form, out, "mine.bulky")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not [*out.iterdir()]


def test_a_refresh_during_an_export_does_not_mix_into_it(workspace, out, monkeypatch):
    write = WRITERS["csv"]

    def write_then_refresh(source, file):
        change(workspace, "delete from mine.numbers")
        return write(source, file)

    monkeypatch.setitem(WRITERS, "csv", write_then_refresh)
    assert send(workspace, "csv", out, "mine.texts", "mine.numbers")["mine.numbers"] == 3
    assert send(workspace, "parquet", out, "mine.numbers")["mine.numbers"] == 0


def test_exports_to_one_folder_take_turns(workspace, out):
    tables = ["mine.numbers", "mine.texts", "mine.Typed", "ops.runs"]
    with ThreadPoolExecutor(len(tables)) as pool:
        [*pool.map(lambda table: send(workspace, "csv", out, table), tables)]
    listed = json.loads((out / "manifest.json").read_text())["files"]
    assert listed.keys() == {f"{table}.csv" for table in tables}


def test_folders_are_relative_to_where_they_were_written(workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "Give both --format and --to" in workspace.attempt("export").text
    workspace.run("export", "mine.numbers", "--format", "CSV", "--to", "typed")
    workspace.file("esg.toml", '[[export]]\nformat = "csv"\nto = "set"\ntables = ["mine.numbers"]')
    assert "mine.numbers" in workspace.run("export")
    assert (tmp_path / "typed/mine.numbers.csv").exists()
    assert (workspace.project.root / "set/mine.numbers.csv").exists()
    outcome = workspace.attempt("export", "mine.texts", "--format=csv", "--to=project/esg.toml/x")
    assert "Cannot write to" in outcome.text
