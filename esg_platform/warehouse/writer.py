"""One writer at a time works on a private copy of the warehouse, and publishes by renaming it."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from esg_platform.digest import code_digest
from esg_platform.errors import UserError
from esg_platform.project import Project
from esg_platform.warehouse import journal, schema
from esg_platform.warehouse.catalog import catalog
from esg_platform.warehouse.reader import stray_log
from esg_platform.warehouse.store import Store
from esg_platform.warehouse.tables import ops

# The storage version lets DuckDB 1.x drivers, which BI tools ship, open the published file.
CONFIG = {"storage_compatibility_version": "v1.0.0", "autoinstall_known_extensions": "false"}
# DuckDB would keep all that a run reads and writes in memory. Between queries it may keep this.
LIMIT_MEMORY = "set memory_limit = '256MB'"


class Writer(Store):
    def __init__(self, project: Project, working: Path) -> None:
        self._project, self._working = project, working
        self.is_published = False
        self.after_publishing: list[Callable[[], None]] = []
        exists = project.warehouse.exists()
        if exists:
            shutil.copyfile(project.warehouse, working)
        try:
            connection = duckdb.connect(working, config={**CONFIG})
            state = dict(connection.sql("from ops.state").fetchall()) if exists else {}
        except duckdb.Error as error:
            raise UserError(
                f"{project.warehouse} cannot be opened; restore it from a backup. {error}"
            ) from None
        super().__init__(connection, state)
        self.execute("set enable_progress_bar = false")
        self.execute(LIMIT_MEMORY)
        # The copy is private and disposable, so one transaction spares a flush for each write.
        connection.begin()

    def query(self, sql: str, **parameters: Any) -> pl.DataFrame:
        self.execute("reset memory_limit")
        rows = super().query(sql, **parameters)
        self.execute(LIMIT_MEMORY)
        return rows

    def upgrade(self) -> None:
        version = int(self.state.get("schema version", schema.current_version()))
        schema.migrate(self._connection, version)
        if self.state.get("code") != code_digest():
            emptied = schema.align(self._connection, catalog().values())
            self.execute("delete from ops.digests where table_name in $names", names=[*emptied, ""])
        self.state |= {"schema version": str(schema.current_version()), "code": code_digest()}

    @contextmanager
    def on_trial(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """For users' statements, which may be large, or fail and abort the transaction."""
        self._connection.commit()
        self.execute("reset memory_limit")
        self._connection.begin()
        try:
            yield self._connection
        except BaseException:
            self._connection.rollback()
            self._connection.begin()
            raise

    def publish(self) -> None:
        runs = pl.DataFrame(journal.entries(self._project), schema=ops.RUNS.schema)
        self.append(ops.RUNS, runs.join(self.read(ops.RUNS), on="run_id", how="anti"))
        self.remember_unaudited()
        self.replace(
            ops.STATE, pl.DataFrame(list(self.state.items()), ["name", "value"], orient="row")
        )
        self._connection.commit()
        self.execute("checkpoint")  # close() would hide a failure to write
        self.close()
        with self._working.open("rb+") as file:
            os.fsync(file.fileno())
        stray_log(self._project).unlink(missing_ok=True)
        self._working.replace(self._project.warehouse)
        self.is_published = True
        journal.clear(self._project)
        for action in self.after_publishing:
            action()

    def close(self) -> None:
        self._connection.close()


@contextmanager
def writing(project: Project, wait: bool = False) -> Iterator[Writer]:
    """Whatever is not published by the end of the block is discarded.

    `wait` queues behind another writer, for work that nobody is watching.
    """
    with journal.writer_lock(project, wait):
        scratch = project.work / "database"
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            writer = Writer(project, scratch / "working.duckdb")
            try:
                writer.upgrade()
                yield writer
            finally:
                writer.close()
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
