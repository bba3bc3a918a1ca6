"""The one reader: open the file, find its layout, parse, and say what was understood."""

import codecs
import zipfile
from pathlib import Path

import fastexcel
import polars as pl

from esg_platform.errors import UserError
from esg_platform.sources.files.dates import read_date
from esg_platform.sources.files.firms import facts
from esg_platform.sources.files.fundamentals import FUNDAMENTALS
from esg_platform.sources.files.grid import Grid, open_grids
from esg_platform.sources.files.headers import Candidate
from esg_platform.sources.files.holdings import HOLDINGS
from esg_platform.sources.files.macro import MACRO
from esg_platform.sources.files.numbers import currency_code
from esg_platform.sources.files.parsing import parse
from esg_platform.sources.files.prices import PRICES
from esg_platform.sources.files.scores import SCORES, provider_named
from esg_platform.sources.files.securities import SECURITIES
from esg_platform.sources.files.spec import Kind, Reading, ReadOptions, Shape

KINDS = {
    "prices": PRICES,
    "macro": MACRO,
    "scores": SCORES,
    "fundamentals": FUNDAMENTALS,
    "securities": SECURITIES,
    "holdings": HOLDINGS,
}
MAX_TITLE_LINES = 50
DAMAGE = (
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)


def read(kind: str, path: Path, options: ReadOptions) -> Reading:
    """Read a file as tidy rows, or raise a UserError with the file, the place and the cause."""
    try:
        _check_options(kind, options)
        return _read(KINDS[kind], path, options)
    except UserError as error:
        cause = str(error)
    except UnicodeError:
        cause = (
            f"not {options.encoding or 'UTF-8'} text; save it as CSV UTF-8, or give --encoding, "
            "such as cp1252 or utf-16"
        )
    except OSError as error:
        cause = error.strerror or str(error)
    except DAMAGE as error:
        cause = f"damaged, or not a table: {str(error).splitlines()[0][:200]}"
    raise UserError(f"{path}: {cause}")


def _check_options(kind: str, options: ReadOptions) -> None:
    roles = KINDS[kind].roles
    # Scores and fundamentals take any other role as the name of a pillar or field.
    if (unknown := sorted(options.columns.keys() - roles.keys())) and not KINDS[kind].fields:
        raise UserError(f"--column has no role {unknown[0]!r}; choose from {', '.join(roles)}")
    if options.decimal not in (None, ".", ","):
        raise UserError(f"--decimal takes . or , and not {options.decimal!r}")
    if options.currency and not currency_code(options.currency):
        raise UserError(f"--currency takes a code such as USD or GBp, not {options.currency!r}")
    if options.weights not in (None, "percent", "fraction"):
        raise UserError(f"--weights takes percent or fraction, not {options.weights!r}")
    if options.as_of and not any(read_date(options.as_of, at_end=bool(KINDS[kind].fields))):
        raise UserError(f"--as-of takes a date such as 2024-12-31, not {options.as_of!r}")
    if options.provider and kind == "scores":
        provider_named(options.provider, options)
    try:
        codecs.lookup(options.encoding or "utf-8")
    except LookupError:
        raise UserError(f"--encoding {options.encoding!r} is unknown") from None


def _read(kind: Kind, path: Path, options: ReadOptions) -> Reading:
    grids = [grid for grid in open_grids(path, options) if grid.head]
    if not grids:
        raise UserError("the file is empty")
    found = [(grid, shape) for grid in grids if (shape := _find_shape(grid, kind, options))]
    if not found:
        raise UserError(_why_no_layout(grids[0], kind, options))
    if len(found) > 1:
        names = ", ".join(repr(grid.sheet) for grid, _ in found)
        raise UserError(f"the sheets {names} all hold data; choose one with --sheet")
    grid, shape = found[0]
    table = parse(grid, shape, kind, options)
    rows = kind.finish(table, options)
    if rows.is_empty():
        why = next((f"; {place}: {reason}" for place, reason in table.set_aside.items()), "")
        raise UserError(f"no usable {kind.values[0]} below {grid.place(shape.header_end)}{why}")
    if len(grids) > 1:
        table.notes.append(f"Only the sheet {grid.sheet!r} was read.")
    used = set(shape.columns())
    return Reading(
        rows=rows,
        layout=shape.layout,
        used={role: text for role in kind.roles if (text := _describe(shape, role))},
        ignored=[name for at, name in enumerate(shape.headers) if name and at not in used],
        set_aside=pl.DataFrame(
            {"place": list(table.set_aside), "reason": list(table.set_aside.values())},
            schema={"place": pl.String, "reason": pl.String},
        ),
        notes=list(dict.fromkeys(table.notes)),
        securities=facts(table),
    )


def _find_shape(grid: Grid, kind: Kind, options: ReadOptions) -> Shape | None:
    """The first line that some layout accepts as its header, with every role the user named."""
    chosen = options.columns.keys() & kind.roles.keys()
    for start in range(min(len(grid.head), MAX_TITLE_LINES)):
        candidate = Candidate(grid.head[start:], kind, options)
        for layout in kind.layouts:
            shape = layout(candidate)
            if shape and all(_obeys(shape, candidate, role) for role in chosen):
                return shape
    return None


def _obeys(shape: Shape, candidate: Candidate, role: str) -> bool:
    """Whether a role went to the column that the user chose, or to one field of a wide file."""
    chosen, columns = candidate.options.columns[role], shape.columns(role)
    if chosen.isdecimal():
        return candidate.find(chosen) in columns
    return any(chosen.strip().lower() in shape.headers[column].lower() for column in columns)


def _why_no_layout(grid: Grid, kind: Kind, options: ReadOptions) -> str:
    widest = max(grid.head[:MAX_TITLE_LINES], key=lambda line: sum(map(bool, line.cells)))
    at = Candidate([widest], kind, options)
    place, value = grid.place(widest.number), kind.values[0]
    cells = ", ".join(widest.cells[:12])[:200]
    for role, header in options.columns.items():
        if at.find(header) is None:
            return f"{place}: --column {role}={header} matches none of {cells!r}"
    if kind in (SECURITIES, HOLDINGS):
        wanted = " ".join(f"--column {role}=HEADER" for role in dict.fromkeys(("symbol", value)))
        return f"{place}: found no list under {cells!r}; name the columns with {wanted}"
    if kind.fields:
        example = "esg" if kind.fields.has_letters else "revenue"
        return (
            f"{place}: found no firms, dates and {kind.fields.role}s under {cells!r}; name the "
            f"columns with --column symbol=HEADER --column date=HEADER --column {example}=HEADER, "
            "or date the whole file with --as-of"
        )
    if at.has_dates:
        return (
            f"{place}: no header above {cells!r}; add one, or number the columns, as in "
            f"--column date=1 --column {value}=2"
        )
    return (
        f"{place}: found no dates with a {value} under {cells!r}; name the columns with "
        f"--column date=HEADER --column {value}=HEADER"
    )


def _describe(shape: Shape, role: str) -> str:
    headers = [shape.headers[at] or f"column {at + 1}" for at in shape.columns(role)]
    if len(headers) > 1:
        return f"{headers[0]} … {headers[-1]} ({len(headers):,} columns)"
    return headers[0] if headers else "the header" if role in shape.blocks[0] else ""
