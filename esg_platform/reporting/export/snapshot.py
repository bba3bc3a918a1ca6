"""One version of the published warehouse, and the tables in it that an export names."""

import datetime as dt
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import duckdb

from esg_platform.errors import UserError
from esg_platform.project import Project
from esg_platform.reporting.export.columns import Column
from esg_platform.warehouse.quoting import quoted
from esg_platform.warehouse.reader import published
from esg_platform.wording import some

STAR_SCHEMA = (
    "bi.securities",
    "bi.dates",
    "forecasts.latest_volatility",
    "forecasts.latest_risk",
    "forecasts.latest_scores",
    "forecasts.latest_returns",
    "bi.portfolio_risk",
    "forecasts.holding_risk",
    "bi.volatility_history",
    "bi.risk_history",
    "bi.score_history",
    "bi.return_history",
    "metrics.volatility",
    "metrics.risk",
    "metrics.scores",
    "metrics.returns",
    "metrics.esg_value",
)
MEMORY_LIMIT = "1GB"
MOST_THREADS = 4  # each buffers rows of its own, within that limit

TABLES = """
select schema_name, table_name, comment from duckdb_tables()
union all
select schema_name, view_name, comment from duckdb_views() where not internal
"""
MEANINGS = """
select column_name, comment from duckdb_columns() where schema_name = ? and table_name = ?
"""
LAST_RUN = """
select arg_max(run_id, finished_at), max(finished_at) from ops.runs where status = 'succeeded'
"""


@dataclass(frozen=True)
class Source:
    """A table or a view."""

    warehouse: duckdb.DuckDBPyConnection
    schema: str
    table: str
    description: str | None
    columns: list[Column]

    @property
    def name(self) -> str:
        return f"{self.schema}.{self.table}"

    def query(self, expressions: Sequence[str]) -> str:
        return f"select {', '.join(expressions)} from {quoted(self.schema)}.{quoted(self.table)}"


@dataclass(frozen=True)
class Snapshot:
    sources: list[Source]
    run_id: str | None
    refreshed_at: dt.datetime | None
    exported_at: dt.datetime

    def manifest_entry(self, source: Source, rows: int) -> dict[str, Any]:
        return {
            "table_name": source.name,
            "row_count": rows,
            "run_id": self.run_id,
            "refreshed_at": self.refreshed_at,
            "exported_at": self.exported_at,
        }


@contextmanager
def open_snapshot(project: Project, names: Sequence[str]) -> Iterator[Snapshot]:
    """One connection serves the whole export, so a refresh meanwhile changes nothing in it."""
    with published(project) as warehouse:
        [(threads,)] = warehouse.sql("select current_setting('threads')").fetchall()
        settings = {
            "memory_limit": MEMORY_LIMIT,
            "threads": min(threads, MOST_THREADS),
            # Made only if a view spills. The default folder is shared with every other reader.
            "temp_directory": f"{tempfile.gettempdir()}/esg-export-{uuid.uuid4().hex}",
            "enable_progress_bar": False,
        }
        for setting, value in settings.items():
            warehouse.sql(f"set {setting} = {duckdb.ConstantExpression(value)}")
        [(run_id, refreshed_at)] = warehouse.sql(LAST_RUN).fetchall()
        yield Snapshot(
            _find(warehouse, names or STAR_SCHEMA),
            run_id,
            refreshed_at and refreshed_at.replace(tzinfo=dt.UTC, microsecond=0),
            dt.datetime.now(dt.UTC).replace(microsecond=0),
        )


def _find(warehouse: duckdb.DuckDBPyConnection, names: Sequence[str]) -> list[Source]:
    known = {f"{row[0]}.{row[1]}".lower(): row for row in warehouse.sql(TABLES).fetchall()}
    sources = []
    for name in dict.fromkeys(name.lower() for name in names):
        if name not in known:
            raise UserError(f"The warehouse has no table {name}. {_advice(name, [*known])}")
        schema, table, description = known[name]
        meanings = dict(warehouse.sql(MEANINGS, params=[schema, table]).fetchall())
        with reading(name):
            relation = warehouse.sql(f"from {quoted(schema)}.{quoted(table)}")
            typed = zip(relation.columns, relation.types, strict=True)
        columns = [Column(column, kind.id, meanings.get(column)) for column, kind in typed]
        sources.append(Source(warehouse, schema, table, description, columns))
    return sources


def _advice(name: str, known: list[str]) -> str:
    if name in STAR_SCHEMA:
        return "Run `esg refresh` to add it."
    alike = [other for other in known if name in other.split(".")] or get_close_matches(name, known)
    if alike:
        return f"Did you mean {some(sorted(alike))}?"
    return 'List them with `esg sql "select schema, name from (show all tables)"`.'


@contextmanager
def reading(name: str) -> Iterator[None]:
    """A view can fail at any row. Arrow passes DuckDB's errors on as OSError."""
    try:
        yield
    except (duckdb.Error, OSError) as error:
        raise UserError(f"{name} could not be exported: {error}") from None
