"""Says what an import understood."""

import datetime as dt

import polars as pl

from esg_platform.ingest.macro import lagged_date
from esg_platform.settings import Lags
from esg_platform.sources.files import Reading
from esg_platform.wording import some

MOST_COLUMNS_NAMED = 12
MOST_REASONS_NAMED = 5


def summarise(kind: str, reading: Reading, lags: Lags, known_on: dt.date | None) -> str:
    rows = reading.rows
    subjects = rows[:, 0].unique(maintain_order=True).to_list()
    dates = rows.select(pl.selectors.by_name("date", "period_end", require_all=False)).drop_nulls()
    span = f", {dates.min().item()} to {dates.max().item()}" if dates.height else ""
    used = [f"{role}={header}" for role, header in reading.used.items()]
    reasons = reading.set_aside.group_by("reason", maintain_order=True).agg("place").rows()
    lines = [
        f"{rows.height:,} rows for {some(subjects)}{span}",
        f"layout: {reading.layout}",
        f"used: {some(used, MOST_COLUMNS_NAMED)}",
        f"ignored: {some(reading.ignored, MOST_COLUMNS_NAMED)}" if reading.ignored else "",
        *(
            f"{name}: {some(rows[name].drop_nulls().unique().sort().to_list(), MOST_COLUMNS_NAMED)}"
            for name in ("frequency", "currency", "provider", "pillar", "scale", "field")
            if name in rows.columns and rows[name].count()
        ),
        _availability(kind, rows, lags, known_on),
        *reading.notes,
        f"set aside: {reading.set_aside.height:,}, listed in quality.issues" if reasons else "",
        *(f"  {reason}: {some(places)}" for reason, places in reasons[:MOST_REASONS_NAMED]),
    ]
    return "\n  ".join(filter(None, lines))


def _availability(kind: str, rows: pl.DataFrame, lags: Lags, known_on: dt.date | None) -> str:
    if "release_date" not in rows.columns:
        return ""
    undated = rows.filter(pl.col("release_date").is_null())
    ways = ["the file's own dates"] if undated.height < rows.height else []
    if undated.height and known_on:
        ways.append(f"{known_on} (a value that is already stored keeps its date)")
    elif undated.height and kind == "macro":
        waits = undated.select((lagged_date(lags.macro_days) - pl.col("date")).dt.total_days())
        ways.append(f"a lag of {waits.median().item():g} days from the observation's date")
    elif undated.height:
        months = lags.scores_months if kind == "scores" else lags.fundamentals_months
        ways.append(f"a lag of {months} months from the period's end")
    return f"known from: {', else '.join(ways)}"
