"""What a layout may ask about a line that could be the header."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

from esg_platform.errors import UserError
from esg_platform.sources.files.dates import YEAR, read_date, read_date_number
from esg_platform.sources.files.grid import Line
from esg_platform.sources.files.numbers import CURRENCY_CODES, MISSING, digits
from esg_platform.sources.files.spec import FACTS, Block, Fields, Kind, ReadOptions, Shape

DATE_HEADERS = (
    "date, dates, observation date, trade date, trading date, price date, effective date, "
    "exchange date, as of date, period start date, datadate, datetime, timestamp, datum, fecha, "
    "data, time period, period, time, day, month, quarter, year"
)
FACT_HEADERS = {
    "name": "name, company name, company, company common name, issuer name, issuer, security name, "
    "long name, short name, id bb global company name, long comp name, conm, firm name, firm, "
    "description, security description, unternehmen, 证券简称, 证券名称",
    "isin": "isin, isin code, id isin, issuer isin",
    "sector": "sector, gics sector name, gics sector, gsector, sector name, trbc economic sector "
    "name, economic sector, bb industry sector, industry sector, industry, industry name, iva "
    "industry, branche, sektor, 行业",
    "country": "country, country name, country of headquarters, country of domicile, domicile, "
    "issuer cntry domicile, country code, location, land",
}
CURRENCY_HEADERS = "currency, ccy, curr, crncy, currency code, währung"
ROW_NUMBER = re.compile(r"|#|[Ii]ndex|No\.|Unnamed: \d+|__index_level_\d+__")
LOOK_AHEAD = 4  # lines of units or codes may stand between a header and the data
_UNIT = re.compile(rf"(?<=.)[(\[].*[)\]]|[ _](?:in )?(?:{CURRENCY_CODES})$", re.IGNORECASE)


@lru_cache(maxsize=50_000)
def normal(header: str) -> str:
    """A header without case, accents, punctuation or unit: "Adj. Close (EUR)" -> "adjclose"."""
    letters = unicodedata.normalize("NFKD", _UNIT.sub("", header).lower())
    return "".join(letter for letter in letters if letter.isalnum() or letter == "%")


@cache
def spellings(headers: str) -> list[str]:
    return [normal(header) for header in headers.split(",")]


@dataclass
class Candidate:
    """The lines from a possible header onwards."""

    lines: Sequence[Line]
    kind: Kind
    options: ReadOptions

    @property
    def headers(self) -> list[str]:
        return self.lines[0].cells

    @property
    def fields(self) -> Fields:
        assert self.kind.fields, "only the layouts of panels ask"
        return self.kind.fields

    def cell(self, row: int, column: int) -> str:
        cells = self.lines[row].cells if row < len(self.lines) else []
        return cells[column] if column < len(cells) else ""

    def role_of(self, header: str) -> str | None:
        name = normal(header)
        for role, chosen in self.options.columns.items():
            if chosen.lower() == header.lower():
                return role
        return next((r for r, usual in self.kind.roles.items() if name in spellings(usual)), None)

    def rank(self, role: str, header: str) -> int:
        """Lower for the header that fits a role better."""
        if self.options.columns.get(role, "").lower() == header.lower():
            return -1
        return spellings(self.kind.roles[role]).index(normal(header))

    @cached_property
    def roles(self) -> dict[str, int]:
        """The column of each role that the user or this line names."""
        chosen = {role: self.find(header) for role, header in self.options.columns.items()}
        found = {role: column for role, column in chosen.items() if column is not None}
        ranked = sorted(
            (self.rank(role, header), column, role)
            for column, header in enumerate(self.headers)
            for role, usual in self.kind.roles.items()
            if role not in chosen and normal(header) in spellings(usual)
            if column not in found.values() or role in FACTS  # an ISIN may also be the symbol
        )
        for _, column, role in ranked:
            found.setdefault(role, column)
        return found

    def find(self, header: str) -> int | None:
        """The column with this header, or with this number."""
        names = [name.lower() for name in self.headers]
        if header.strip().lower() in names:
            return names.index(header.strip().lower())
        return int(header) - 1 if header.isdecimal() and 0 < int(header) <= len(names) else None

    def is_date(self, cell: str) -> bool:
        # The user's format may be wrong; that is better said about a cell than about the layout.
        return any(read_date(cell)) or any(read_date(cell, self.options.date_format))

    @cached_property
    def has_dates(self) -> bool:
        return any(map(self.is_date, self.headers))

    def first_date(self, below: int = 0) -> tuple[int, int] | None:
        """The row and column at which dates begin, shortly below a row."""
        named = self.roles.get("date")
        for row in range(below + 1, min(below + 1 + LOOK_AHEAD, len(self.lines))):
            cells = self.lines[row].cells
            others = (column for column in range(len(cells)) if column not in self.taken)
            for column in others if named is None else [named]:
                cell = self.cell(row, column)
                is_number = column == named and any(read_date_number(cell))
                is_year = self.kind.fields and column in (named, 0) and re.match(YEAR, cell)
                if (self.is_date(cell) or is_number or is_year) and not self._is_title(row, column):
                    return row, column
        return None

    def _is_title(self, row: int, column: int) -> bool:
        """A line such as "As of: 3 Jan 2024": no number beside its date, and no date below."""
        cells, below = self.lines[row].cells, self.cell(row + 1, column)
        has_number = any(self.is_value(cell) for at, cell in enumerate(cells) if at != column)
        return not has_number and not any(read_date(below, None, True)) and not self.is_date(below)

    @cached_property
    def letters(self) -> set[str]:
        return self.kind.letters(self.options)

    def is_value(self, cell: str) -> bool:
        return digits(cell) is not None or cell.upper() in self.letters

    @cached_property
    def taken(self) -> set[int]:
        names = (self.kind.subject, *FACTS)
        return {column for role, column in self.roles.items() if role not in names}

    def holds_numbers(self, column: int, start: int, lines: int = 10) -> bool:
        """Whether a column is mostly numbers or gaps from row `start` on."""
        cells = [
            self.cell(row, column) for row in range(start, min(start + lines, len(self.lines)))
        ]
        filled = [cell for cell in cells if not re.match(MISSING, cell)]
        return 2 * sum(map(self.is_value, filled)) >= len(filled)

    def labels(self) -> Block:
        """The named columns that hold no numbers, which all blocks of a wide file share."""
        labels = self.kind.roles.keys() - self.kind.numbers
        return {role: at for role, at in self.roles.items() if role in labels}

    def shape(self, layout: str, blocks: Sequence[Block]) -> Shape:
        return Shape(layout, self.lines[0].number, self.headers, blocks)

    def refuse_twins(self) -> None:
        """Two columns of numbers under one name need the user's choice."""
        names = [normal(header) for header in self.headers]
        for role in self.kind.numbers:
            if role not in self.roles or role in self.options.columns:
                continue
            column = self.roles[role]
            twins = [at for at, name in enumerate(names) if name == names[column]]
            if len(twins) > 1:
                raise UserError(
                    f"line {self.lines[0].number}: columns {twins[0] + 1} and {twins[1] + 1} could "
                    f"both be the {role}; choose with --column {role}={column + 1}"
                )
