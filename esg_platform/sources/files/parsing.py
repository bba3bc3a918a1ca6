"""From cells to values: settle the file's conventions, then hold every cell to them."""

from collections.abc import Callable
from functools import partial
from itertools import islice

import polars as pl

from esg_platform.sources.files import numbers
from esg_platform.sources.files.dates import read_date, read_date_number
from esg_platform.sources.files.grid import Grid
from esg_platform.sources.files.spec import DATES, Kind, ReadOptions, Shape
from esg_platform.sources.files.table import Table

SAMPLE_CELLS = 300


def parse(grid: Grid, shape: Shape, kind: Kind, options: ReadOptions) -> Table:
    """The records that have a date and a number, where the kind has those.

    Labels become enums in alphabetical order. A letter rating is NaN until its scale is known.
    """
    columns = shape.columns(*kind.numbers)
    lines = (line.cells for line in grid.head if line.number > shape.header_end)
    sample = (cells[column] for cells in lines for column in columns if column < len(cells))
    mark = options.decimal or numbers.evident_mark(islice(sample, SAMPLE_CELLS))
    table = Table(grid, shape, kind, grid.body(shape, floats=columns if mark == "." else []))
    mark = mark or _settle_mark(table)
    if mark == ",":
        table.notes.append("Numbers are read with a decimal comma.")
    _drop_overflowing_lines(table)

    for role in table.present(kind.roles):
        if role in kind.numbers:
            values = numbers.parse_numbers(table.rows[role], mark)
            if letters := kind.letters(options):
                is_letter = table.written(role).str.to_uppercase().is_in(letters).fill_null(False)
                values = values.set(is_letter, float("nan"))
        elif role in DATES:
            values = _map_distinct(table.rows[role], partial(_dates, table, options.date_format))
        else:
            values = _map_distinct(table.rows[role], partial(_labels, role == kind.subject))
        table.update(values)
    if not kind.numbers:
        return table

    has_number = pl.any_horizontal(pl.col(table.present(kind.numbers)).is_not_null())
    is_dated = "date" in table.rows.columns
    is_text = ~has_number & (pl.col("date").is_null() if is_dated else False)
    _set_aside_text(table, table.where(is_text))
    for role in table.present(kind.numbers):
        _check_numbers(table, role, mark)
    table.rows = table.rows.filter(has_number)
    for role in table.present(DATES):
        unread = _unread(table, role)
        table.tolerate(unread, role, "is not a date", "give --date-format, such as %d/%m/%Y")
        table.drop(unread)
    if is_dated:
        table.require("date")
    return table


def _settle_mark(table: Table) -> str:
    """The decimal mark of a file whose first lines do not show it."""
    doubts = []
    for role in table.present(table.kind.numbers):
        marked = table.cells.filter(pl.col(role).str.contains(r"\d[.,]\d"))
        marked = marked.unique(role, keep="first", maintain_order=True)
        if mark := numbers.evident_mark(marked[role]):
            return mark
        doubts += [
            (record, role)
            for record, cell in marked.select("record", role).rows()
            if numbers.possible_marks(cell) and ("," in cell or not table.grid.writes_points)
        ]
    if doubts:
        raise table.refusal(*doubts[0], "may have decimals or thousands; give --decimal . or ,")
    return "."


def _drop_overflowing_lines(table: Table) -> None:
    """An unquoted separator inside a cell moves every later value to the wrong column."""
    records = pl.concat([table.body["overflows"]] * len(table.shape.blocks)).arg_true()
    advice = "quote the cells that hold the separator"
    table.tolerate(records, None, "has more cells than the header", advice)
    table.drop(records)


def _set_aside_text(table: Table, records: pl.Series) -> None:
    """Footers, units and repeated headers. An empty line, or block of a line, is just dropped."""
    roles = table.present({*table.kind.numbers, "date"})
    is_filled = pl.any_horizontal(numbers.is_filled(pl.col(roles).cast(pl.String)))
    for record in table.cells[records].filter(is_filled)["record"]:
        if (place := table.place(record)) not in table.set_aside:
            table.set_aside[place] = f"{table.line_text(record)[:60]!r} is not a line of data"
    table.drop(records)


def _check_numbers(table: Table, role: str, mark: str) -> None:
    unread = _unread(table, role)
    for record, cell in zip(unread, table.cells[role].gather(unread), strict=True):
        marks = numbers.possible_marks(str(cell))
        if marks and mark not in marks:
            cause = f"does not fit the decimal mark {mark!r}; correct it, or give --decimal"
            raise table.refusal(record, role, cause)
    table.tolerate(unread, role, "is not a number", f"see --column {role}=HEADER")


def _unread(table: Table, role: str) -> pl.Series:
    """The records whose cell holds something that did not parse."""
    cells = table.cells.select("record", role)[table.lacking(role)]
    return cells.filter(numbers.is_filled(pl.col(role).cast(pl.String)))["record"]


def _map_distinct(cells: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Convert each spelling once: millions of records share a few thousand dates and symbols."""
    coded = cells.cast(pl.Categorical(pl.Categories.random()))
    distinct = coded.unique(maintain_order=True).drop_nulls()
    codes = distinct.to_physical()
    if codes.is_empty():
        return convert(cells.clear()).clear(len(cells)).alias(cells.name)
    position = pl.zeros(codes.sort()[-1] + 1, pl.UInt32, eager=True)
    position.scatter(codes, pl.int_range(len(codes), dtype=pl.UInt32, eager=True))
    by_code = convert(distinct.cast(pl.String)).gather(position)
    return by_code.gather(coded.to_physical()).alias(cells.name)


def _labels(upper_case: bool, cells: pl.Series) -> pl.Series:
    plain = cells.str.normalize("NFKC").str.replace_all(r"[\s\p{Cc}\p{Cf}]+", " ")
    labels = plain.str.strip_chars().replace("", None)
    labels = labels.str.to_uppercase() if upper_case else labels
    return labels.cast(pl.Enum(labels.drop_nulls().unique().sort()))


def _dates(table: Table, date_format: str | None, cells: pl.Series) -> pl.Series:
    """Whether the day or the month comes first is decided once for the whole column."""
    readings = [read_date(cell.strip(), date_format, bool(table.kind.fields)) for cell in cells]
    if not date_format and not any(map(any, readings)):
        readings = [read_date_number(cell.strip()) for cell in cells]
        if any(map(any, readings)):
            table.notes.append("Dates are read as years, or as a spreadsheet's day numbers.")
    day_first = pl.Series([reading.day_first for reading in readings], dtype=pl.Date)
    month_first = pl.Series([reading.month_first for reading in readings], dtype=pl.Date)
    by_day, by_month = day_first.is_not_null(), month_first.is_not_null()
    only_day, only_month = cells.filter(by_day & ~by_month), cells.filter(by_month & ~by_day)
    either = cells.filter(day_first != month_first)
    # Dates spelled some other way that would still be dates with day and month exchanged.
    settled = day_first.filter(
        (day_first == month_first) & (day_first.dt.day() != day_first.dt.month())
    )
    is_half_converted = len(settled) and (settled.dt.day() <= 12).all() and not len(either)

    cell = next(iter(pl.concat([only_day, only_month, either])), None)
    if cell is None:
        return day_first
    if len(only_day) and len(only_month):
        cause = f"has the day first, but {only_month[0]!r} has the month first; correct one"
    elif not len(only_day) and not len(only_month):
        mark = next(letter for letter in cell if letter in "/.-")
        year = "%Y" if len(cell.split(mark)[2].split()[0]) > 3 else "%y"
        formats = f"%d/%m/{year} or %m/%d/{year}".replace("/", mark)
        cause = f"may have the day or the month first; give --date-format {formats}"
    elif is_half_converted:
        cause = (
            "is text among true dates, whose day and month a spreadsheet has probably exchanged; "
            "import the original file, or confirm the text's order with --date-format"
        )
    else:
        table.notes.append(f"Dates have the {'day' if len(only_day) else 'month'} first.")
        return day_first if len(only_day) else month_first
    raise table.refusal((table.cells[cells.name] == cell).arg_true()[0], cells.name, cause)
