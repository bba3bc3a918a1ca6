"""Imports a user's file: reads it, keeps a copy, and stores its rows, or none of them."""

import datetime as dt
import hashlib
import shutil
from pathlib import Path

import polars as pl

from esg_platform.digest import digest
from esg_platform.errors import UserError
from esg_platform.ingest.deliveries import deliver
from esg_platform.sources.files import Reading, ReadOptions, read
from esg_platform.warehouse.steps import Run, step
from esg_platform.warehouse.tables import raw
from esg_platform.warehouse.validation import InvalidBatch
from esg_platform.wording import some

RAW_TABLES = {"prices": raw.PRICES, "macro": raw.MACRO}


def import_file(
    run: Run, kind: str, file: Path, options: ReadOptions, known_on: dt.date | None
) -> str:
    """Returns what was understood."""
    reading = read(kind, file, options)
    with file.open("rb") as stream:
        content = hashlib.file_digest(stream, "sha256").hexdigest()
    # The names in the rows matter too: they may come from the file's name.
    identity = digest(kind, content, options, known_on, reading.rows.row(0))
    earlier = run.store.execute(
        "from ops.imports where content_digest = $identity and withdrawn_at is null",
        identity=identity,
    )
    if earlier:
        return f"{file.name}: already stored as import {earlier[0][0]}; nothing changes."
    copy = run.project.imported_files / f"{content[:16]}{file.suffix.lower()}"
    copy.parent.mkdir(exist_ok=True)
    shutil.copyfile(file, run.project.work / "arriving").replace(copy)
    summary = summarise(reading)
    try:
        number = deliver(
            run.store,
            kind,
            "file",
            {RAW_TABLES[kind]: reading.rows, raw.SET_ASIDE: reading.set_aside},
            name=file.name,
            known_on=known_on,
            content_digest=identity,
            kept_as=copy.name,
            summary=summary,
        )
    except InvalidBatch as error:
        raise UserError(f"{file}: {error}") from None
    return f"{file.name}: import {number}, {summary}"


def summarise(reading: Reading) -> str:
    rows = reading.rows
    names = rows[:, 0].unique(maintain_order=True)
    first, last = rows.select(pl.min("date").alias("first"), pl.max("date")).row(0)
    lines = [
        f"{rows.height:,} rows for {some(names.to_list())}, {first} to {last}",
        f"layout: {reading.layout}",
        f"used: {some([f'{role}={header}' for role, header in reading.used.items()], 12)}",
        *([f"ignored: {some(reading.ignored, 12)}"] if reading.ignored else []),
        *reading.notes,
        *(
            f"set aside, {reason}: {some(places)}"
            for reason, places in reading.set_aside.group_by("reason", maintain_order=True)
            .agg("place")
            .head(5)
            .rows()
        ),
    ]
    return "\n  ".join(lines)


@step(writes=[raw.SET_ASIDE], always=True)
def list_unused_cells(run: Run) -> None:
    run.report_all(
        run.store.query(
            """
            select 'set aside' as kind, name as subject, place || ': ' || reason as reason
            from raw.set_aside join ops.imports using (import_id) where withdrawn_at is null
            """
        )
    )
