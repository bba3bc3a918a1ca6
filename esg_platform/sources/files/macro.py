"""Macro series: latest values, or every release of each value."""

import re
from dataclasses import replace

import polars as pl

from esg_platform.sources.files import layouts
from esg_platform.sources.files.headers import DATE_HEADERS, Candidate
from esg_platform.sources.files.spec import Kind, ReadOptions, Shape
from esg_platform.sources.files.table import Table

_VINTAGE = re.compile(r"(.+)_(\d{4})(\d\d)(\d\d)")


def long(at: Candidate) -> Shape | None:
    """A column picked with --column keeps its header as the name of its series."""
    shape = layouts.long(at)
    if not shape or "series" in at.roles:
        return shape
    header = at.headers[at.roles["value"]]
    if not re.fullmatch(r"\w+", header) or replace(at, options=ReadOptions()).role_of(header):
        return shape
    return replace(shape, blocks=[shape.blocks[0] | {"series": header}])


def vintage_columns(at: Candidate) -> Shape | None:
    """ALFRED's export: one column per release, headed SERIES_YYYYMMDD."""
    shape = layouts.subject_columns(at)
    if not shape:
        return None
    vintages = [_VINTAGE.fullmatch(str(block.get("series"))) for block in shape.blocks]
    if not any(vintages):
        return None
    blocks = [
        block | {"series": found[1], "release_date": "-".join(found.groups()[1:])}
        if found
        else block
        for block, found in zip(shape.blocks, vintages, strict=True)
    ]
    return replace(shape, layout="one column per release", blocks=blocks)


def _finish(table: Table, options: ReadOptions) -> pl.DataFrame:
    table.name_subject(options.symbol)
    table.ensure(release_date=pl.Date)
    if table.written("value").str.contains("%").any():
        table.notes.append("Percentages are kept as written: 5% is 5.")
    table.sort_unique("series", "date", "release_date")
    return table.rows.select(pl.col("series").cast(pl.String), "date", "release_date", "value")


MACRO = Kind(
    roles={
        "series": "series, series id, series code, symbol, ticker, code, indicator, variable, id",
        "date": DATE_HEADERS,
        "release_date": "release date, realtime start, realtime start date, vintage date, vintage, "
        "available date, publication date, released, published",
        "value": "value, obs value, observation value, actual, close, price, wert",
    },
    subject="series",
    values=("value",),
    numbers=("value",),
    layouts=(
        layouts.numbered_columns,
        long,
        layouts.date_columns,
        vintage_columns,
        layouts.subject_columns,
    ),
    finish=_finish,
)
