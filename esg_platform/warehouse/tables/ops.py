"""The warehouse's record of itself."""

from esg_platform.warehouse.table import Column, Table
from esg_platform.warehouse.tables import columns as c

ISSUES = Table(
    "quality.issues",
    "What is set aside, flagged, missing or not forecast at present, and why.",
    key=(),
    values=(
        c.text("step", "The step that found it."),
        c.text(
            "kind",
            "What became of it.",
            "set aside",
            "flagged",
            "failed",
            "missing",
            "not forecast",
        ),
        c.text("subject", "The symbol, series, source or file."),
        Column("date", "DATE", "The first date concerned."),
        Column("end_date", "DATE", "The last date concerned."),
        Column("reason", "VARCHAR", "The cause, in words.", required=True),
    ),
)

RUNS = Table(
    "ops.runs",
    "Every refresh. One that did not publish appears here after the next write.",
    key=(c.RUN_ID,),
    values=(
        Column("started_at", "TIMESTAMP", "When it started, in UTC.", required=True),
        Column("finished_at", "TIMESTAMP", "When it ended, in UTC."),
        c.text("status", "How it ended.", "succeeded", "failed", "interrupted"),
        c.text("error", "What went wrong."),
    ),
    kept=True,
)

IMPORTS = Table(
    "ops.imports",
    "Every imported file, and every download that brought something new.",
    key=(c.IMPORT_ID,),
    values=(
        c.text("kind", "What it holds, such as prices or macro."),
        c.text("source", "Where it came from.", "file", "yahoo", "fred", "simulated"),
        c.text("name", "The file's name, or the source."),
        Column("imported_at", "TIMESTAMP", "When it arrived, in UTC.", required=True),
        Column("known_on", "DATE", "The --known-on date, if one was given."),
        c.count("row_count", "Rows stored."),
        c.text("content_digest", "Fingerprint of the file or the simulation."),
        c.text("kept_as", "The file's copy in data/imports."),
        c.text("summary", "What the import understood."),
        Column("withdrawn_at", "TIMESTAMP", "When it was withdrawn, in UTC."),
    ),
    kept=True,
)

MODELS = Table(
    "ops.models",
    "Every fit that a run has used or attempted.",
    key=(c.text("fit_id", "Fingerprint of the model, its settings and its training rows."),),
    values=(
        c.text("task", "What it forecasts."),
        c.MODEL,
        c.text("scope", "The symbol, or the pool of a pooled model."),
        Column("refit_date", "DATE", "It learned from what was known before this date."),
        Column("train_start", "DATE", "The date of its first training row."),
        c.count("train_rows", "Rows that it learned from."),
        c.text("settings", "The model's settings and version."),
        c.count("seed", "Its random seed, derived from its model, scope and refit date."),
        c.text("status", "fitted, or why it failed."),
    ),
    kept=True,
)

STATE = Table(
    "ops.state",
    "The schema version, and fingerprints of what each table and step last saw.",
    key=(c.text("name", "What is recorded."),),
    values=(c.text("value", "Its version or fingerprint."),),
    kept=True,
)

DIGESTS = Table(
    "ops.digests",
    "A fingerprint of each date's rows in the large tables, so that only changes are written.",
    key=(
        c.text("table_name", "The table."),
        c.text("part", "The column values that select a part of it, as JSON."),
        c.DATE,
    ),
    values=(Column("digest", "UBIGINT", "The sum of the rows' hashes."),),
)
