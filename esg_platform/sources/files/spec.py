"""What goes into the reader, what comes out, and how kinds and layouts are described."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import polars as pl
from pydantic import Field

from esg_platform.providers import BUILT_IN, Provider
from esg_platform.settings import FileOptions

if TYPE_CHECKING:
    from esg_platform.sources.files.headers import Candidate
    from esg_platform.sources.files.table import Table

FACTS = ("name", "isin", "sector", "country")
DATES = ("date", "release_date")


class ReadOptions(FileOptions):
    """The user's options, and what the project already knows."""

    providers: Mapping[str, Provider] = Field(default_factory=BUILT_IN.copy)
    price_series: frozenset[tuple[str, str]] = frozenset()  # stored symbols and frequencies

    def name_for(self, field: str) -> str | None:
        """The name that --column NAME=HEADER gives to a field."""
        chosen = {header.strip().lower(): name for name, header in self.columns.items()}
        return chosen.get(field.lower())


@dataclass(frozen=True)
class Reading:
    rows: pl.DataFrame
    layout: str
    used: dict[str, str]  # role -> header
    ignored: list[str]
    set_aside: pl.DataFrame  # place, reason: what held something but could not be used
    notes: list[str]  # what was assumed
    securities: pl.DataFrame  # symbol and FACTS, as far as the file gives them beside its numbers


# Where the roles of one record are: in a column (int), or spelled out by a header (str).
Block = dict[str, int | str]


@dataclass(frozen=True)
class Shape:
    """How to reshape one file: every row below `header_end` gives one record per block.

    A long file has one block; a wide file has one per symbol, date or vintage.
    """

    layout: str
    header_end: int  # the number of the header's last line
    headers: Sequence[str]
    blocks: Sequence[Block]

    def columns(self, *roles: str) -> list[int]:
        """The columns that play one of `roles`, or any role if none is given."""
        cells = (cell for block in self.blocks for cell in block.items())
        return sorted(
            {at for role, at in cells if isinstance(at, int) and (not roles or role in roles)}
        )


class Fields(NamedTuple):
    """How a kind with many measures per firm and date tells them from other columns."""

    role: str  # the label that says which measure a value is
    knows: Callable[[str, ReadOptions], bool]  # a usual name of a measure
    takes: Callable[[str, ReadOptions], bool]  # a name under which numbers are read
    has_letters: bool = False


@dataclass(frozen=True)
class Kind:
    """One kind of file. A role that is neither in DATES nor a number is a label."""

    roles: Mapping[str, str]  # role -> its usual headers, best first, separated by commas
    subject: str  # the role that names what a record is about
    values: Sequence[str]  # a record needs one of these; a bare number plays the first
    numbers: Sequence[str]
    layouts: Sequence[Callable[[Candidate], Shape | None]]
    finish: Callable[[Table, ReadOptions], pl.DataFrame]
    fields: Fields | None = None

    def letters(self, options: ReadOptions) -> set[str]:
        """The ratings that may stand in the place of a number."""
        providers = options.providers.values() if self.fields and self.fields.has_letters else ()
        return {letter for each in providers for scale in each.scales for letter in scale.letters}
