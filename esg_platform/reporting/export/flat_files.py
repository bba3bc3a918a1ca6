"""Parquet and CSV, which DuckDB streams to a file by itself."""

from pathlib import Path

from duckdb import ConstantExpression

from esg_platform.formulas import inert, inert_in_sql
from esg_platform.reporting.export.columns import HUGE_INTEGERS
from esg_platform.reporting.export.snapshot import Source
from esg_platform.warehouse.quoting import quoted


def write_parquet(source: Source, file: Path) -> int:
    # Any sum of integers is a hugeint, which DuckDB would round to a double.
    values = [
        f"{column.sql}::decimal(38) as {column.sql}" if column.type in HUGE_INTEGERS else column.sql
        for column in source.columns
    ]
    return _copy(source, values, file, "parquet")


def write_csv(source: Source, file: Path) -> int:
    values = [
        f"{inert_in_sql(column.as_text) if column.is_text else column.sql} "
        f"as {quoted(inert(column.name))}"
        for column in source.columns
    ]
    return _copy(source, values, file, "csv")


def _copy(source: Source, values: list[str], file: Path, form: str) -> int:
    statement = f"copy ({source.query(values)}) to {ConstantExpression(str(file))} (format {form})"
    [(rows,)] = source.warehouse.execute(statement).fetchall()
    return rows
