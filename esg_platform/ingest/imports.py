"""Imports a user's file whole or not at all, and withdraws it again."""

import datetime as dt
import hashlib
import shutil
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from esg_platform.errors import UserError
from esg_platform.ingest.deliveries import deliver
from esg_platform.ingest.restated import restore_restated
from esg_platform.ingest.summary import summarise
from esg_platform.project import Project
from esg_platform.settings import Settings, load_settings
from esg_platform.sources.files import Reading, ReadOptions, read
from esg_platform.warehouse.journal import utc_now
from esg_platform.warehouse.reader import published
from esg_platform.warehouse.steps import Run
from esg_platform.warehouse.store import Store
from esg_platform.warehouse.table import Table
from esg_platform.warehouse.tables import ops, raw
from esg_platform.warehouse.validation import InvalidBatch

RAW_TABLES = {
    "prices": raw.PRICES,
    "macro": raw.MACRO,
    "scores": raw.SCORES,
    "fundamentals": raw.FUNDAMENTALS,
    "securities": raw.SECURITIES,
    "holdings": raw.HOLDINGS,
}
PRICE_SERIES = """
select distinct symbol, frequency from raw.prices join ops.imports using (import_id)
where withdrawn_at is null
"""
# The copy's name holds the bytes' hash, in the imports of every release.
SAME_FILE = """
select import_id, known_on from ops.imports
where kind = $kind and starts_with(kept_as, $stem) and withdrawn_at is null order by import_id
"""
UNUSED_CELLS = """
select 'set aside' as kind, name as subject, place || ': ' || reason as reason
from raw.set_aside join ops.imports using (import_id) where withdrawn_at is null
"""


class DryRun:
    """Reads files as importing them in turn would, and stores nothing."""

    def __init__(self, project: Project) -> None:
        self._settings = load_settings(project)
        self._series: set[tuple[str, str]] = set()
        if project.warehouse.exists():
            with published(project) as warehouse:
                self._series.update(warehouse.sql(PRICE_SERIES).fetchall())

    def read(self, kind: str, file: Path, options: ReadOptions, known_on: dt.date | None) -> str:
        reading, summary = _understand(self._settings, self._series, kind, file, options, known_on)
        if kind == "prices":
            self._series.update(reading.rows.select("symbol", "frequency").unique().rows())
        return f"{file.name}: {summary}"


def _understand(
    settings: Settings,
    price_series: Iterable[tuple[str, str]],
    kind: str,
    file: Path,
    options: ReadOptions,
    known_on: dt.date | None,
) -> tuple[Reading, str]:
    """The file's rows and a summary of how they were read."""
    if known_on and kind in ("prices", "securities", "holdings"):
        raise UserError(f"{file}: --known-on does not apply to {kind}.")
    known = {"providers": settings.all_providers(), "price_series": frozenset(price_series)}
    reading = read(kind, file, options.model_copy(update=known))
    if known_on:
        described = "date" if kind == "macro" else "period_end"
        early = reading.rows.filter(pl.col("release_date").is_null(), pl.col(described) > known_on)
        if early.height:
            raise UserError(
                f"{file}: a value for {early[0, described]} cannot be --known-on {known_on}."
            )
    return reading, summarise(kind, reading, settings.lags, known_on)


def import_file(
    run: Run, kind: str, file: Path, options: ReadOptions, known_on: dt.date | None
) -> str:
    """Returns what to tell the user once the run has published."""
    series = run.store.execute(PRICE_SERIES) if kind == "prices" else []
    reading, summary = _understand(run.settings, series, kind, file, options, known_on)
    arriving = shutil.copyfile(file, run.project.work / "arriving")
    with arriving.open("rb") as stream:
        content = hashlib.file_digest(stream, "sha256").hexdigest()
    stem, rows = content[:16], _raw_rows(kind, reading)
    earlier = dict(run.store.execute(SAME_FILE, kind=kind, stem=stem))
    same = [n for n in earlier if earlier[n] == known_on and _is_stored(run.store, n, rows)]
    # It may be a mistake, or another sheet or column that belongs beside this one.
    advice = "".join(
        f"\n  Import {n} read this file differently. If wrongly, run `esg imports --withdraw {n}`."
        for n in earlier
        if n not in same
    )
    [(newest,)] = run.store.execute(
        "select max(import_id) from ops.imports where kind = $kind and withdrawn_at is null",
        kind=kind,
    )
    # A list of holdings replaces the one before, so going back to an earlier one is a change.
    if same and (kind != "holdings" or newest in same):
        arriving.unlink()
        return f"{file.name}: already stored as import {same[-1]}; nothing changes.{advice}"
    copy = run.project.imported_files / f"{stem}{file.suffix.lower()}"
    copy.parent.mkdir(exist_ok=True)
    arriving.replace(copy)
    record = {
        "name": file.name,
        "known_on": known_on,
        "content_digest": content,
        "kept_as": copy.name,
        "summary": summary,
    }
    try:
        number = deliver(run.store, kind, "file", rows, **record)
    except InvalidBatch as error:
        raise UserError(f"{file}: {error}") from None
    if reading.set_aside.height:
        _list_unused_cells(run.store)
    return f"{file.name}: import {number}, {summary}{advice}"


def withdraw(store: Store, import_id: int) -> str:
    """The import's rows stay in raw.*, and no longer count. Returns its name."""
    found = store.execute(
        "update ops.imports set withdrawn_at = $now "
        "where import_id = $import_id and withdrawn_at is null returning name, kind, source",
        now=utc_now(),
        import_id=import_id,
    )
    if not found:
        raise UserError(f"No import {import_id} is in force. `esg imports` lists them.")
    [(name, kind, source)] = found
    for table in (RAW_TABLES[kind], raw.SECURITIES):
        store.touch(table)
    if (kind, source) == ("prices", "yahoo"):
        restore_restated(store)
    _list_unused_cells(store)
    return name


def _raw_rows(kind: str, reading: Reading) -> dict[Table, pl.DataFrame]:
    rows = {RAW_TABLES[kind]: reading.rows, raw.SET_ASIDE: reading.set_aside}
    if kind == "securities":
        rows[raw.ALIASES] = (
            reading.rows.select("symbol", alias="aliases").explode("alias").drop_nulls().unique()
        )
    else:
        rows[raw.SECURITIES] = reading.securities
    return rows


def _is_stored(store: Store, import_id: int, batches: dict[Table, pl.DataFrame]) -> bool:
    """Leaves out what changes with the day or the release: partial months, and reasons' words."""
    for table in batches.keys() - {raw.SET_ASIDE}:
        names = [name for name in table.schema if name not in ("import_id", "may_be_partial")]
        stored = store.read(table, ", ".join(names), ordered=False, import_id=import_id)
        if not table.conform(batches[table]).select(names).sort(names).equals(stored.sort(names)):
            return False
    return True


def _list_unused_cells(store: Store) -> None:
    store.replace(ops.ISSUES, store.query(UNUSED_CELLS), step="import")
