"""The records of a file, each of which still knows the cells it came from."""

import re
from collections.abc import Container, Sequence

import polars as pl

from esg_platform.errors import UserError
from esg_platform.sources.files.grid import Grid
from esg_platform.sources.files.spec import FACTS, Kind, Shape

# A few unreadable cells are slips; more mean that the file was misunderstood.
TOLERATED_CELLS = 3
TOLERATED_SHARE = 0.05


class Table:
    """The blocks of a shape, stacked: one column per role, and `record`.

    `cells` stays as written. `rows` is parsed and thinned; its `record` is a position in `cells`.
    """

    def __init__(self, grid: Grid, shape: Shape, kind: Kind, body: pl.DataFrame) -> None:
        self.grid, self.shape, self.kind, self.body = grid, shape, kind, body
        self.notes: list[str] = []
        self.set_aside: dict[str, str] = {}  # place -> reason
        self.cells = self.rows = self._stack()

    def _stack(self) -> pl.DataFrame:
        stacked = {}
        for role in self.kind.roles:
            sources = [block.get(role) for block in self.shape.blocks]
            if any(isinstance(source, str) for source in sources):
                height = self.body.height
                block = pl.int_range(height * len(sources), eager=True) // max(height, 1)
                stacked[role] = pl.Series(sources, dtype=pl.String).gather(block)
            elif columns := self.shape.columns(role):
                absent = self.body[str(columns[0])].clear(self.body.height * (None in sources))
                parts = [absent if at is None else self.body[str(at)] for at in sources]
                stacked[role] = pl.concat(parts, rechunk=len(parts) > 1)
        return pl.DataFrame(stacked).with_row_index("record")

    def present(self, roles: Container[str]) -> list[str]:
        return [role for role in self.cells.columns if role in roles]

    def ensure(self, **roles: type[pl.DataType]) -> None:
        """Add the roles that the file lacks, as nulls."""
        absent = roles.keys() - self.rows.columns
        self.update(**{role: pl.lit(None, roles[role]) for role in roles if role in absent})

    def update(self, *columns: pl.Expr | pl.Series, **named: pl.Expr | pl.Series) -> None:
        self.rows = self.rows.with_columns(*columns, **named)

    def assign(self, role: str, value: pl.Expr, where: pl.Expr) -> None:
        self.update(pl.when(where).then(value).otherwise(role).alias(role))

    def written(self, role: str) -> pl.Series:
        """The text behind each of `rows`."""
        return self.cells[role].gather(self.rows["record"]).cast(pl.String).str.strip_chars()

    def lacking(self, role: str) -> pl.Series:
        return self.rows["record"].filter(self.rows[role].is_null())

    def drop(self, records: pl.Series) -> None:
        if len(records):
            self.rows = self.rows.filter(~pl.col("record").is_in(records.implode()))

    def require(self, role: str) -> None:
        """Set aside the records that lack a role."""
        self.reject(self.lacking(role), role, f"no {role}")

    def where(self, condition: pl.Expr) -> pl.Series:
        return self.rows.filter(condition)["record"]

    def reject(self, records: pl.Series, role: str, reason: str) -> None:
        for record in records:
            self.set_aside.setdefault(self.place(record, role), reason)
        self.drop(records)

    def tolerate(
        self, records: pl.Series, role: str | None, cause: str, advice: str, among: int = 0
    ) -> None:
        """Report a few faulty records; refuse the file for many, of all or of `among`."""
        among = among or self.rows.height
        # A cell that all blocks share is one slip, however many records it spoils.
        is_shared = role is None or len(self.shape.columns(role)) == 1
        slips = TOLERATED_CELLS * (len(self.shape.blocks) if is_shared else 1)
        if len(records) > max(slips, TOLERATED_SHARE * among) or 0 < len(records) >= among:
            raise self.refusal(records[0], role, f"{cause} ({len(records):,} in all); {advice}")
        for record in records:
            self.set_aside[self.place(record, role)] = f"{self._quote(record, role)} {cause}"

    def name_subject(self, name: str | None, option: str = "--symbol") -> None:
        """The given name, else the file's own labels, else the file's name."""
        role = self.kind.subject
        found = self.rows.get_column(role, default=pl.Series()).drop_nulls().unique().sort()
        if len(found) and not name:
            self.require(role)
            return
        if len(found) > 1:
            raise UserError(
                f"{option} names one {role}, but the file holds {len(found):,} "
                f"({', '.join(found[:3])}); leave the option out"
            )
        if not name:
            self.notes.append(f"The {role} is the file's name; {option} gives another.")
        name = (name or self.grid.path.stem).strip().upper()
        self.update(pl.lit(name, pl.Enum([name])).alias(role))

    def sort_unique(self, *keys: str, advice: str = "") -> None:
        """Sort by the keys and collapse exact repeats; refuse records that disagree."""
        columns = [pl.col(key).to_physical() for key in keys]
        rises, is_repeat = pl.lit(False), pl.lit(True)
        for column in columns:
            rises |= is_repeat & (column > column.shift()).fill_null(False)
            is_repeat &= column.eq_missing(column.shift())
        if self.rows.select(rises.slice(1).all()).item():
            return
        self.rows = self.rows.sort(columns)
        repeats = self.rows.select(is_repeat).to_series().arg_true()
        earlier, later = self.rows[repeats - 1], self.rows[repeats]
        for role in self.rows.drop("record", *FACTS, strict=False).columns:
            if len(conflicts := earlier[role].ne_missing(later[role]).arg_true()):
                pair = self.rows.slice(repeats[conflicts[0]] - 1, 2).sort("record")
                raise self._conflict(pair, role, keys, advice)
        if len(repeats):
            self.notes.append(f"Exact repeats dropped: {len(repeats):,}.")
            self.drop(later["record"])

    def _conflict(
        self, pair: pl.DataFrame, role: str, keys: Sequence[str], advice: str
    ) -> UserError:
        places = " and ".join(self.place(record, role) for record in pair["record"])
        key = " ".join(str(value) for value in pair.select(keys).row(0) if value is not None)
        first, second = (re.findall(r"\d:\d\d", self.line_text(at)) for at in pair["record"])
        if first != second:
            return UserError(f"{places}: {key} has intraday times; export one line a day")
        return UserError(
            f"{places}: {key} has {role} {pair[role][0]} and {pair[role][1]}; remove one, or "
            f"name the column that tells them apart with --column {self.kind.subject}=HEADER"
            f"{advice}"
        )

    def line_text(self, record: int) -> str:
        cells = self.body.drop("line", "overflows").row(record % self.body.height)
        return " ".join(word for cell in cells if cell is not None for word in str(cell).split())

    def place(self, record: int, role: str | None = None) -> str:
        block, row = divmod(record, self.body.height)
        source = self.shape.blocks[block].get(role or "")
        if isinstance(source, str):
            return self.grid.place(self.shape.header_end)
        return self.grid.place(self.body["line"][row], source)

    def refusal(self, record: int, role: str | None, cause: str) -> UserError:
        return UserError(f"{self.place(record, role)}: {self._quote(record, role)} {cause}")

    def header_refusal(self, cause: str) -> UserError:
        return UserError(f"{self.grid.place(self.shape.header_end)}: {cause}")

    def _quote(self, record: int, role: str | None) -> str:
        return repr(str(self.cells[role][record])[:60]) if role else "the line"
