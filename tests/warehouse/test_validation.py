import numpy as np
import polars as pl
import pytest

from esg_platform.project import PACKAGE
from esg_platform.warehouse.catalog import catalog
from esg_platform.warehouse.dictionary import data_dictionary
from esg_platform.warehouse.table import Column, Table
from esg_platform.warehouse.validation import InvalidBatch, broken_rules, extreme_rows, validate

TABLE = Table(
    "test.rows",
    "",
    key=(Column("id", "INTEGER", ""), Column("kind", "VARCHAR", "", allowed=("a", "b"))),
    values=(Column("share", "DOUBLE", "", low=0, high=1), Column("size", "DOUBLE", "", True)),
)
FAULTS = [
    ("id", None, "id is present"),
    ("id", 0, "is unique"),
    ("kind", "c", "kind is one of"),
    ("share", 1.01, "at most 1"),
    ("share", float("nan"), "share is finite"),
    ("size", float("-inf"), "size is finite"),
    ("size", None, "size is present"),
]


def good_rows():
    shares = [None, *np.random.default_rng(0).uniform(size=499)]
    return TABLE.conform(pl.DataFrame({"id": range(500), "kind": "a", "share": shares, "size": 1}))


def test_good_rows_pass_the_screen_and_the_whole_suite():
    validate(TABLE, good_rows())
    assert broken_rules(TABLE, good_rows()) == []


@pytest.mark.parametrize(("column", "value", "words"), FAULTS)
def test_the_screen_finds_whatever_the_suite_finds_in_the_whole_batch(column, value, words):
    rows = good_rows()
    rows[321, column] = value
    [broken] = broken_rules(TABLE, rows)
    assert words in broken
    with pytest.raises(InvalidBatch, match=words):
        validate(TABLE, rows)


def test_the_audit_sees_a_value_out_of_range():
    rows = good_rows()
    rows[321, "share"] = -1.0
    assert extreme_rows(rows).height < 10
    assert "-1.0" in broken_rules(TABLE, extreme_rows(rows))[0]


def test_every_table_and_column_is_documented():
    for table in catalog().values():
        assert table.description
        assert [column.name for column in table.columns if not column.meaning] == [], table.name


def test_the_data_dictionary_is_current():
    assert (PACKAGE.parent / "docs/tables.md").read_text() == data_dictionary(), "run `make docs`"
