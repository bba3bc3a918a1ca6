"""Reads and validated writes on the working database."""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import duckdb
import polars as pl

from esg_platform.warehouse.table import Table
from esg_platform.warehouse.tables import ops
from esg_platform.warehouse.validation import extreme_rows, validate

# Column values that select a part of a table. The empty part is the whole table.
Part = Mapping[str, str | int | float]


class Store:
    def __init__(self, connection: duckdb.DuckDBPyConnection, state: dict[str, str]) -> None:
        self._connection = connection
        self.state = state
        self._extremes: dict[str, list[pl.DataFrame]] = defaultdict(list)
        self._unaudited = set(json.loads(state.get("unaudited", "[]")))

    def query(self, sql: str, **parameters: Any) -> pl.DataFrame:
        return self._connection.sql(sql, params=parameters or None).pl()

    def execute(self, sql: str, **parameters: Any) -> list[tuple[Any, ...]]:
        return self._connection.execute(sql, parameters).fetchall()

    def read(
        self, table: Table, columns: str = "*", *, ordered: bool = True, **part: Any
    ) -> pl.DataFrame:
        """The table, or a part of it, sorted by the key columns that were asked for."""
        query = f"select {columns} from {table.name} where {_matching(part)}"
        rows = self._connection.sql(query, params=part or None).pl()
        key = [name for name in table.key_names if name in rows.columns and name not in part]
        return rows.sort(key) if key and ordered else rows

    def row_count(self, table: Table) -> int:
        return self.execute(f"select count(*) from {table.name}")[0][0]

    def version(self, table_name: str) -> str | None:
        return self.state.get(f"table {table_name}")

    def touch(self, table: Table) -> None:
        """Tells the steps that read the table to run again."""
        self.state[f"table {table.name}"] = uuid.uuid4().hex

    def append(self, table: Table, rows: pl.DataFrame) -> None:
        self.append_all({table: rows})

    def append_all(self, batches: Mapping[Table, pl.DataFrame]) -> None:
        """Writes nothing unless every batch is valid."""
        conformed = {table: table.conform(rows) for table, rows in batches.items()}
        for table, rows in conformed.items():
            validate(table, rows)
        for table, rows in conformed.items():
            self._insert(table, rows)

    def replace(self, table: Table, rows: pl.DataFrame, **part: str | int | float) -> None:
        """Makes `rows` the content of the table, or of the part with these column values."""
        rows = table.conform(rows.with_columns(**{k: pl.lit(v) for k, v in part.items()}))
        if table.by_date:
            self._replace_changed_dates(table, table.by_date, rows, part)
        elif not _same_rows(rows, self.read(table, "*", ordered=False, **part)):
            validate(table, rows)
            self._delete(table, _matching(part), **part)
            self._insert(table, rows)

    def replace_parts(self, table: Table, parts: Iterable[tuple[Part, pl.DataFrame]]) -> None:
        """Replaces a whole `by_date` table, holding one part in memory at a time."""
        stored = self.read(ops.DIGESTS, "distinct part", table_name=table.name)
        left_over = set(stored["part"])
        for part, rows in parts:
            self.replace(table, rows, **part)
            left_over.discard(json.dumps(part))
        for label in left_over:
            self.replace(table, table.empty(), **json.loads(label))

    def rows_to_audit(self, table: Table, whole: bool = False) -> pl.DataFrame:
        """The extreme rows of the whole table, or of what was written since its last audit."""
        written = self._extremes.pop(table.name, [])
        if whole or table.name in self._unaudited:
            written = [extreme_rows(self.read(table, ordered=False))]
        self._unaudited.discard(table.name)
        return pl.concat([table.empty(), *written]).unique()

    def remember_unaudited(self) -> None:
        """An import leaves the audit, which takes seconds to load, to the next refresh."""
        self.state["unaudited"] = json.dumps(sorted({*self._unaudited, *self._extremes}))

    def _replace_changed_dates(
        self, table: Table, date: str, rows: pl.DataFrame, part: Part
    ) -> None:
        owner: dict[str, Any] = {"table_name": table.name, "part": json.dumps(part)}
        hashes = rows.drop(*part).hash_rows()
        digests = rows.select(date=date, digest=hashes).group_by("date").agg(pl.sum("digest"))
        stored = self.read(ops.DIGESTS, "date, digest", ordered=False, **owner)
        fresh = digests.join(stored, on=["date", "digest"], how="anti")
        outdated = stored.join(digests, on=["date", "digest"], how="anti")
        if fresh.is_empty() and outdated.is_empty():
            return
        if fresh.height < digests.height:
            rows = rows.filter(pl.col(date).is_in(fresh["date"].implode()))
        validate(table, rows)
        if outdated.height:
            self._connection.register("outdated", outdated)
            self._delete(
                table, f"{_matching(part)} and {date} in (select date from outdated)", **part
            )
            self._delete(
                ops.DIGESTS, f"{_matching(owner)} and date in (select date from outdated)", **owner
            )
        self._insert(table, rows)
        self._copy_in(ops.DIGESTS, fresh.with_columns(**{k: pl.lit(v) for k, v in owner.items()}))

    def _delete(self, table: Table, condition: str, **parameters: Any) -> None:
        self.execute(f"delete from {table.name} where {condition}", **parameters)
        self.touch(table)

    def _insert(self, table: Table, rows: pl.DataFrame) -> None:
        if rows.is_empty():
            return
        self._extremes[table.name].append(extreme_rows(rows))
        self.touch(table)
        self._copy_in(table, rows)

    def _copy_in(self, table: Table, batch: pl.DataFrame) -> None:
        # DuckDB finds the variable by name. Registered, it would stay in memory until the commit.
        self._connection.execute(f"insert into {table.name} by name from batch").fetchall()


def _matching(part: Part) -> str:
    return " and ".join(f"{column} = ${column}" for column in part) or "true"


def _same_rows(one: pl.DataFrame, other: pl.DataFrame) -> bool:
    return one.height == other.height and one.hash_rows().sort().equals(other.hash_rows().sort())
