"""A step fills tables from other tables. A run executes steps, and skips those with no news."""

import datetime as dt
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from esg_platform.digest import code_digest, digest
from esg_platform.project import Project
from esg_platform.settings import Settings, load_settings
from esg_platform.warehouse import journal
from esg_platform.warehouse.audit import Audit
from esg_platform.warehouse.table import Table
from esg_platform.warehouse.tables import ops
from esg_platform.warehouse.writer import Writer, writing


@dataclass(frozen=True)
class Step:
    name: str
    fill: Callable[["Run"], None]
    reads: tuple[str, ...]
    writes: tuple[Table, ...]
    always: bool = False
    watches: Callable[[], object] = tuple


def step(
    *,
    reads: Sequence[Table | str] = (),
    writes: Sequence[Table],
    always: bool = False,
    watches: Callable[[], object] = tuple,
) -> Callable[[Callable[["Run"], None]], Step]:
    """`always` is for steps that look outside the warehouse, unless `watches` can tell when
    that has changed."""
    names = tuple(table if isinstance(table, str) else table.name for table in reads)
    return lambda fill: Step(fill.__name__, fill, names, tuple(writes), always, watches)


def sql_step(table: Table) -> Step:
    def fill(run: Run) -> None:
        if table.is_view:
            run.store.touch(table)
        else:
            run.store.replace(table, run.store.query(str(table.query)))

    return Step(table.name.replace(".", "_"), fill, table.reads, (table,))


class Run:
    def __init__(self, project: Project, settings: Settings, store: Writer, run_id: str) -> None:
        self.project, self.settings, self.store, self.id = project, settings, store, run_id
        self.started_at = journal.utc_now()
        self.audit = Audit()
        self.finished: set[str] = set()
        self.progress: Callable[[str, float], None] | None = None
        self._issues: list[pl.DataFrame] = []

    def execute(self, step: Step) -> bool:
        """Whether the step had anything to do."""
        versions = [self.store.version(name) for name in step.reads]
        fingerprint = digest(code_digest(), self.settings, versions, step.watches())
        if not step.always and self.store.state.get(f"step {step.name}") == fingerprint:
            return False
        with self.reporting(step.name):
            step.fill(self)
        self.store.state[f"step {step.name}"] = fingerprint
        return True

    @contextmanager
    def reporting(self, name: str) -> Iterator[None]:
        """What is reported inside replaces what was reported under this name before."""
        self._issues = [ops.ISSUES.empty()]
        yield
        self.store.replace(ops.ISSUES, pl.concat(self._issues), step=name)

    def report(self, kind: str, subject: str, reason: str, date: dt.date | None = None) -> None:
        row = {"kind": kind, "subject": subject, "reason": reason, "date": date, "end_date": date}
        self.report_all(pl.DataFrame([row]))

    def report_all(self, issues: pl.DataFrame) -> None:
        self._issues.append(ops.ISSUES.conform(issues))

    @contextmanager
    def watching(self, name: str) -> Iterator[None]:
        """Records how a step of a refresh ends."""
        started = time.monotonic()
        try:
            yield
        except Exception as error:
            if not self.store.is_published:
                self.note("failed", f"{name}: {error}")
            raise
        self.finished.add(name)
        if self.progress:
            self.progress(name, time.monotonic() - started)

    def note(self, status: str, error: str | None = None) -> None:
        journal.note(self.project, self.id, self.started_at, status, error)

    def publish_refresh(self) -> None:
        self.audit.require_passed()
        record = {"run_id": self.id, "started_at": self.started_at, "status": "succeeded"}
        self.store.append(ops.RUNS, pl.DataFrame([record | {"finished_at": journal.utc_now()}]))
        self.store.publish()


@contextmanager
def open_run(project: Project, run_id: str | None = None, wait: bool = False) -> Iterator[Run]:
    settings = load_settings(project)
    with writing(project, wait) as store:
        yield Run(project, settings, store, run_id or str(uuid.uuid4()))
