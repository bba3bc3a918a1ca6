"""The records of a file: its blocks stacked and parsed, each still knowing where it came from."""

from collections.abc import Callable, Container, Sequence
from typing import NoReturn

import polars as pl

from esg_platform.errors import UserError
from esg_platform.sources.files import numbers
from esg_platform.sources.files.dates import TIME, read_date, read_date_number
from esg_platform.sources.files.grid import Grid
from esg_platform.sources.files.spec import Kind, ReadOptions, Shape

SAMPLE_CELLS = 300
# A few unreadable cells are slips; more mean that the file was misunderstood.
TOLERATED_CELLS = 3
TOLERATED_SHARE = 0.05


class Table:
    """`rows` has one column per role, and `record`: a position in the raw `cells`.

    Labels are enums in alphabetical order, which keeps sorting and grouping cheap.
    """

    def __init__(self, grid: Grid, shape: Shape, kind: Kind, options: ReadOptions) -> None:
        self.grid, self.shape, self.kind, self.options = grid, shape, kind, options
        self.notes: list[str] = []
        self.set_aside: dict[str, str] = {}
        columns = shape.columns(*kind.numbers)
        sample = [
            line.cells[column]
            for line in grid.head
            if line.number > shape.header_end
            for column in columns
            if column < len(line.cells)
        ][:SAMPLE_CELLS]
        mark = options.decimal or numbers.evident_mark(sample)
        # Blocks are stacked, so all number columns must come back as one type.
        self.body = grid.body(shape, floats=columns if mark == "." else [])
        self.cells = self._stack()
        self.rows = self._parse_numbers(mark or self._settle_mark())
        self._parse_dates_and_labels()

    def _stack(self) -> pl.DataFrame:
        blocks, height = self.shape.blocks, self.body.height
        block_of_record = pl.int_range(height * len(blocks), eager=True) // max(height, 1)
        stacked = {}
        for role in self.kind.roles:
            sources = [block.get(role) for block in blocks]
            if any(isinstance(source, str) for source in sources):
                stacked[role] = pl.Series(sources, dtype=pl.String).gather(block_of_record)
            elif columns := self.shape.columns(role):
                absent = self.body[str(columns[0])].clear(height if None in sources else 0)
                parts = [absent if at is None else self.body[str(at)] for at in sources]
                stacked[role] = pl.concat(parts, rechunk=len(parts) > 1)
        return pl.DataFrame(stacked).with_row_index("record")

    def _settle_mark(self) -> str:
        """The decimal mark of a file whose first lines do not show it."""
        doubtful = None
        for role in self._present(self.kind.numbers):
            marked = self.cells.filter(pl.col(role).str.contains(r"\d[.,]\d"))
            distinct = marked[role].unique(maintain_order=True)
            if mark := numbers.evident_mark(distinct):
                return mark
            for cell in filter(numbers.possible_marks, distinct):
                if not doubtful and ("," in cell or not self.grid.writes_points):
                    doubtful = marked.filter(pl.col(role) == cell)["record"][0], role
        if doubtful:
            self.refuse(*doubtful, "may have decimals or thousands; give --decimal . or ,")
        return "."

    def _parse_numbers(self, mark: str) -> pl.DataFrame:
        if mark == ",":
            self.notes.append("Numbers are read with a decimal comma.")
        roles = self._present(self.kind.numbers)
        parsed = (numbers.parse_numbers(self.cells[role], mark) for role in roles)
        self.mark = mark
        return self.cells.with_columns(parsed)

    def _parse_dates_and_labels(self) -> None:
        self._drop_overflowing_lines()
        numeric = self._present(self.kind.numbers)
        labels = [role for role in self._present(self.kind.roles) if role not in numeric]
        for role in labels:
            parse = self._dates if role in self.kind.dates else self._labels
            self.rows = self.rows.with_columns(_map_distinct(self.rows[role], parse))
        has_number = pl.any_horizontal(pl.col(numeric).is_not_null())
        if self.rows["date"].has_nulls():
            self._set_aside_text(self.rows.filter(pl.col("date").is_null() & ~has_number))
            self.rows = self.rows.filter(pl.col("date").is_not_null() | has_number)
        for role in numeric:
            self._check_numbers(role)
        self.rows = self.rows.filter(has_number)
        for role in self._present(self.kind.dates):
            unread = self._unread(role)
            self._tolerate(unread, role, "is not a date", "; give --date-format, such as %d/%m/%Y")
            self._drop(unread)
        self.require("date")

    def _drop_overflowing_lines(self) -> None:
        """An unquoted separator inside a cell moves every later value to the wrong column."""
        records = pl.concat([self.body["overflows"]] * len(self.shape.blocks)).arg_true()
        self._tolerate(records, None, "has more cells than the header", "; quote cells or use tabs")
        self._drop(records)

    def _set_aside_text(self, undated: pl.DataFrame) -> None:
        """Footers, units and repeated headers."""
        lines = self.body[(undated["record"] % self.body.height).unique().sort()]
        for line, *cells in lines.drop("overflows").rows():
            text = " ".join(" ".join(str(cell) for cell in cells if cell is not None).split())
            if text:
                self.set_aside[self.grid.place(line)] = f"{text[:60]!r} is not a line of data"

    def _check_numbers(self, role: str) -> None:
        unread = self._unread(role)
        for record in unread.head(SAMPLE_CELLS):
            marks = numbers.possible_marks(str(self.cells[role][record]))
            if marks and self.mark not in marks:
                cause = f"does not fit the decimal mark {self.mark!r}; correct it or give --decimal"
                self.refuse(record, role, cause)
        self._tolerate(unread, role, "is not a number", f"; see --column {role}=HEADER")

    def _unread(self, role: str) -> pl.Series:
        """The records whose cell holds something that did not parse."""
        records = self.rows["record"].filter(self.rows[role].is_null())
        cells = self.cells.select("record", role)[records]
        return cells.filter(numbers.is_filled(pl.col(role).cast(pl.String)))["record"]

    def _tolerate(self, records: pl.Series, role: str | None, cause: str, advice: str) -> None:
        too_many = max(TOLERATED_CELLS, TOLERATED_SHARE * self.rows.height)
        if len(records) > too_many or 0 < len(records) >= self.rows.height:
            self.refuse(records[0], role, f"{cause} ({len(records):,} in all){advice}")
        for record in records:
            self.set_aside[self.place(record, role)] = f"{self._quote(record, role)} {cause}"

    def _drop(self, records: pl.Series) -> None:
        if len(records):
            self.rows = self.rows.filter(~pl.col("record").is_in(records.implode()))

    def _dates(self, cells: pl.Series) -> pl.Series:
        date_format = self.options.date_format
        readings = [read_date(cell.strip(), date_format) for cell in cells]
        if not date_format and not any(map(any, readings)):
            readings = [read_date_number(cell.strip()) for cell in cells]
            self.notes += [f"Dates are given as numbers, such as {cell}." for cell in cells[:1]]
        day_first = pl.Series([reading.day_first for reading in readings], dtype=pl.Date)
        month_first = pl.Series([reading.month_first for reading in readings], dtype=pl.Date)
        by_day, by_month = day_first.is_not_null(), month_first.is_not_null()
        only_day, only_month = cells.filter(by_day & ~by_month), cells.filter(by_month & ~by_day)
        either = cells.filter(day_first != month_first)
        if len(only_day) and len(only_month):
            doubt = only_day[0], f"has the day first, but {only_month[0]!r} has the month first"
        elif len(only_day) or len(only_month):
            self.notes.append(f"Dates have the {'day' if len(only_day) else 'month'} first.")
            return day_first if len(only_day) else month_first
        elif len(either):
            doubt = either[0], "may have the day or the month first"
        else:
            return day_first
        mark = next(letter for letter in doubt[0] if letter in "/.-")
        advice = "; give --date-format %d/%m/%Y or %m/%d/%Y".replace("/", mark)
        self.refuse((self.cells[cells.name] == doubt[0]).arg_max(), cells.name, doubt[1] + advice)

    def _labels(self, cells: pl.Series) -> pl.Series:
        labels = cells.str.strip_chars().replace("", None)
        if cells.name == self.kind.subject:
            labels = labels.str.to_uppercase()
        return labels.cast(pl.Enum(labels.drop_nulls().unique().sort()))

    def _present(self, roles: Container[str]) -> list[str]:
        return [role for role in self.cells.columns if role in roles]

    def name_subject(self, stem: str) -> None:
        """The option, else the file's own labels, else its name."""
        role, name = self.kind.subject, self.options.symbol
        if role in self.rows.columns:
            if not name:
                return self.require(role)
            found = self.rows[role].drop_nulls().unique().sort()
            if len(found) > 1:
                raise UserError(
                    f"--symbol names one {role}, but the file holds {len(found):,} "
                    f"({', '.join(found[:3])}); leave the option out"
                )
        elif not name:
            self.notes.append(f"The {role} is the file's name; --symbol gives another.")
        name = (name or stem).strip().upper()
        self.rows = self.rows.with_columns(pl.lit(name, pl.Enum([name])).alias(role))
        return None

    def require(self, role: str) -> None:
        """Set aside the records that lack a role."""
        records = self.rows["record"].filter(self.rows[role].is_null())
        for record in records:
            self.set_aside.setdefault(self.place(record, role), f"no {role}")
        self._drop(records)

    def sort_unique(self, *keys: str) -> None:
        """Sort by the keys and collapse exact repeats; refuse records that disagree."""
        columns = [pl.col(key).to_physical() for key in keys]
        rises, is_same = pl.lit(False), pl.lit(True)
        for column in columns:
            rises |= is_same & (column > column.shift()).fill_null(False)
            is_same &= column.eq_missing(column.shift())
        if self.rows.select(rises.slice(1).all()).item():
            return
        rows = self.rows.sort(*columns, "record")
        repeats = rows.select(is_same).to_series().arg_true()
        earlier, later = rows[repeats - 1], rows[repeats]
        for role in rows.drop("record").columns:
            for at in earlier[role].ne_missing(later[role]).arg_true()[:1]:
                self._refuse_conflict(earlier[at], later[at], role, keys)
        self.rows = rows
        if len(repeats):
            self.notes.append(f"Exact repeats dropped: {len(repeats):,}.")
            self._drop(later["record"])

    def _refuse_conflict(
        self, first: pl.DataFrame, second: pl.DataFrame, role: str, keys: Sequence[str]
    ) -> NoReturn:
        records = first["record"][0], second["record"][0]
        places = " and ".join(self.place(record, role) for record in records)
        key = " ".join(str(first[key][0]) for key in keys if first[key][0] is not None)
        times = {time[1] for at in records if (time := TIME.search(self.cells["date"][at]))}
        if len(times) > 1:
            raise UserError(f"{places}: {key} has intraday times; export one line a day")
        raise UserError(
            f"{places}: {key} has {role} {first[role][0]} and {second[role][0]}; remove one, or "
            f"name the column that tells them apart with --column {self.kind.subject}=HEADER"
        )

    def place(self, record: int, role: str | None = None) -> str:
        block, row = divmod(record, self.body.height)
        source = self.shape.blocks[block].get(role or "")
        if isinstance(source, str):
            return self.grid.place(self.shape.header_end)
        return self.grid.place(self.body["line"][row], source)

    def _quote(self, record: int, role: str | None) -> str:
        return repr(str(self.cells[role][record])[:60]) if role else "the line"

    def refuse(self, record: int, role: str | None, cause: str) -> NoReturn:
        raise UserError(f"{self.place(record, role)}: {self._quote(record, role)} {cause}")


def _map_distinct(cells: pl.Series, parse: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Parse each spelling once: millions of records share a few thousand dates and symbols."""
    distinct = cells.unique(maintain_order=True).drop_nulls()
    return parse(distinct).gather(cells.cast(pl.Enum(distinct)).to_physical()).alias(cells.name)
