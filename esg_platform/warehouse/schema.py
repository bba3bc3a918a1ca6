"""Creates tables from their declarations, and brings an older warehouse up to date."""

from collections.abc import Iterable

import duckdb

from esg_platform.errors import UserError
from esg_platform.warehouse.quoting import quoted, quoted_table
from esg_platform.warehouse.table import Table

# MIGRATIONS[n] is the SQL that takes kept tables from version n + 1 to n + 2. New tables and
# derived ones need none: they are created, or rebuilt, from their declarations.
MIGRATIONS = ["alter table raw.prices add column may_be_partial boolean"]


def current_version() -> int:
    return len(MIGRATIONS) + 1


def migrate(connection: duckdb.DuckDBPyConnection, version: int) -> None:
    if version > current_version():
        raise UserError(
            f"The warehouse has schema version {version}, and this esg knows up to "
            f"{current_version()}. Upgrade esg-platform."
        )
    for migration in MIGRATIONS[version - 1 :]:
        connection.execute(migration).fetchall()


def create(connection: duckdb.DuckDBPyConnection, table: Table) -> None:
    columns = ", ".join(f'"{column.name}" {column.type}' for column in table.columns)
    connection.sql(f"create schema if not exists {table.name.split('.')[0]}")
    if table.is_view:
        connection.sql(f"create or replace view {table.name} as {table.query}")
    else:
        connection.sql(f"create table if not exists {table.name} ({columns})")


def align(connection: duckdb.DuckDBPyConnection, tables: Iterable[Table]) -> list[str]:
    """Makes every table match its declaration. Derived ones that differ are emptied, and named."""
    emptied = []
    kinds = dict(
        connection.sql(
            "select table_schema || '.' || table_name, if(table_type = 'VIEW', 'view', 'table') "
            "from information_schema.tables"
        ).fetchall()
    )
    for table in tables:
        kind = "view" if table.is_view else "table"
        if kinds.get(table.name, kind) != kind and not table.kept:
            connection.sql(f"drop {kinds[table.name]} {table.name}")
            emptied.append(table.name)
        create(connection, table)
        found = connection.sql(f"select column_name, column_type from (describe {table.name})")
        declared = {column.name: column.type for column in table.columns}
        if dict(found.fetchall()) != declared:
            if table.kept:
                raise UserError(f"{table.name} does not have the columns that esg gave it.")
            connection.sql(f"drop table {table.name}")
            create(connection, table)
            emptied.append(table.name)
        describe(connection, table)
    return emptied


def describe(connection: duckdb.DuckDBPyConnection, table: Table) -> None:
    name = quoted_table(table.name)
    comments = {f"{'view' if table.is_view else 'table'} {name}": table.description}
    comments |= {f"column {name}.{quoted(c.name)}": c.meaning for c in table.columns}
    script = (f"comment on {on} is {duckdb.ConstantExpression(c)}" for on, c in comments.items())
    connection.execute(";".join(script)).fetchall()
