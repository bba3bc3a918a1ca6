"""Reads a table's declaration from its SQL file.

The file is sql/<schema>/<table>.sql: comment lines, then one SELECT.

    -- What one row is.
    -- key: symbol, date        the grain
    -- view: true               computed when read, not stored
    -- some_column: Its meaning, where no table that the query reads has that column.
"""

import re
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path

import duckdb

from esg_platform.warehouse.table import Column, Table


def name_of(file: Path) -> str:
    return f"{file.parent.name}.{file.stem}"


def tables_read(file: Path, connection: duckdb.DuckDBPyConnection) -> tuple[str, ...]:
    query = file.read_text(encoding="utf-8")
    [(tree,)] = connection.sql("select json_serialize_sql($1)", params=[query]).fetchall()
    found = re.findall(r'"schema_name":"(\w+)","table_name":"(\w+)"', tree)
    return tuple(sorted({f"{schema}.{table}" for schema, table in found}))


def declare(file: Path, connection: duckdb.DuckDBPyConnection, known: Mapping[str, Table]) -> Table:
    """`connection` holds the tables in `known`, which give the columns' types and meanings."""
    query = file.read_text(encoding="utf-8")
    header = [line[2:].strip() for line in takewhile(lambda s: s[:2] == "--", query.splitlines())]
    entries = [re.fullmatch(r"(\w+): (.*)", line) for line in header]
    stated = {entry[1]: entry[2] for entry in entries if entry}
    reads = tables_read(file, connection)
    meanings = {column.name: column.meaning for name in reads for column in known[name].columns}
    meanings |= stated
    relation = connection.sql(query)
    columns = {
        name: Column(name, str(sql_type), meanings.get(name, ""))
        for name, sql_type in zip(relation.columns, relation.types, strict=True)
    }
    return Table(
        name_of(file),
        " ".join(line for line, entry in zip(header, entries, strict=True) if not entry),
        key=tuple(columns.pop(name) for name in re.findall(r"\w+", stated.get("key", ""))),
        values=tuple(columns.values()),
        query=query,
        reads=reads,
        is_view=stated.get("view") == "true",
    )
