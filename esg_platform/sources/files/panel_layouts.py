"""Layouts of scores and fundamentals, whose every value has a firm, a date and a field.

A block's field is the header as written; the kind's module gives it a meaning.
"""

import re
from dataclasses import replace

from esg_platform.sources.files import layouts
from esg_platform.sources.files.dates import YEAR
from esg_platform.sources.files.grid import HEAD_LINES
from esg_platform.sources.files.headers import ROW_NUMBER, Candidate, normal
from esg_platform.sources.files.numbers import MISSING, digits
from esg_platform.sources.files.spec import Block, Shape

_FIELD_AND_YEAR = (
    re.compile(r"(?i)(?P<field>.*?[^\W_][)%]*)[\W_]*?(?:fy ?)?(?P<year>(?:19|20)\d\d)[)\]]?"),
    re.compile(r"(?i)(?:fy ?)?(?P<year>(?:19|20)\d\d)[\W_]+(?P<field>\D.*)"),
)


def _takes(at: Candidate, field: str, column: int, start: int = 1) -> bool:
    takes = at.fields.takes(field, at.options)
    is_chosen = at.options.name_for(field) is not None
    return takes and (is_chosen or at.holds_numbers(column, start, HEAD_LINES))


def _known_share(at: Candidate, names: list[str]) -> float:
    return sum(at.fields.knows(name, at.options) for name in names) / max(len(names), 1)


def long(at: Candidate) -> Shape | None:
    """A line per firm and date, with a column per field or a column that names the field."""
    role, labels = at.fields.role, at.labels()
    start = at.first_date()
    if start and ROW_NUMBER.fullmatch(at.cell(0, start[1])):
        labels.setdefault("date", start[1])
    if "date" not in labels and (dated := labels.get("release_date", at.options.as_of)) is not None:
        labels["date"] = dated
    if "date" not in labels or (start and start[1] == labels.get("symbol")):
        return None
    is_index = 0 not in labels.values() and not at.cell(0, 0) and not at.holds_numbers(0, 1)
    if "symbol" not in labels and is_index:
        labels["symbol"] = 0
    if role in labels and "value" in at.roles:
        return at.shape("long", [{**labels, "value": at.roles["value"]}])
    labels.pop(role, None)
    names = dict(enumerate(at.headers)) | {
        at.roles[name]: header for name, header in at.options.columns.items() if name in at.roles
    }
    others = {n: name for n, name in names.items() if n not in labels.values() and name}
    unnamed = others.pop(at.roles.get("value", -1), None)
    blocks: list[Block] = [
        {**labels, role: name, "value": n} for n, name in others.items() if _takes(at, name, n)
    ]
    is_named_by_option = at.options.pillar or at.options.field
    if unnamed and (not blocks or is_named_by_option or "value" in at.options.columns):
        blocks.append({**labels, role: "", "value": at.roles["value"]})
    elif "symbol" not in labels and not at.options.symbol:
        # The file is about one firm, unless these are tickers such as E and REV.
        numeric = [name for n, name in others.items() if at.holds_numbers(n, 1)]
        if is_named_by_option or _known_share(at, numeric) < 1 / 3:
            return None
    # An unknown header over empty cells is no evidence of data.
    has_numbers = any(
        at.is_value(at.cell(row, int(block["value"])))
        for block in blocks
        for row in range(1, len(at.lines))
    )
    is_known = _known_share(at, [str(block[role]) for block in blocks])
    return at.shape("long", blocks) if has_numbers or is_known else None


def dated_columns(at: Candidate) -> Shape | None:
    """A column per date or year, whose header may also name the field, as ESG2020 does."""
    role, labels = at.fields.role, at.labels()
    if labels.pop("date", None) is not None and at.first_date():
        return None
    dated = {n: parts for n, header in enumerate(at.headers) if (parts := _field_date(at, header))}
    is_data = any(digits(header) for n, header in enumerate(at.headers) if n not in dated)
    if is_data or not dated or ("symbol" not in labels and (0 in dated or len(dated) < 2)):
        return None
    if "symbol" not in labels and 0 not in labels.values():
        first_cells = [line.cells[0] for line in at.lines[1:]]
        is_statement = not at.options.field and _known_share(at, first_cells) > 0.1
        labels[role if is_statement else "symbol"] = 0
    if any(field for field, _ in dated.values()):
        labels.pop(role, None)
        blocks: list[Block] = [
            {**labels, role: field, "date": date, "value": n}
            for n, (field, date) in dated.items()
            if field and _takes(at, field, n)
        ]
        return at.shape("field and year in each header", blocks) if blocks else None
    blocks = [{**labels, "date": date, "value": n} for n, (_, date) in dated.items()]
    holds_numbers = at.holds_numbers(min(dated), 1, HEAD_LINES)
    return at.shape("one column per date", blocks) if holds_numbers else None


def _field_date(at: Candidate, header: str) -> tuple[str, str] | None:
    if re.match(YEAR, header) or at.is_date(header):
        return "", header
    if at.is_date(bare := header.removeprefix("X")):  # as R writes a date
        return "", bare
    for pattern in _FIELD_AND_YEAR:
        if match := pattern.fullmatch(header):
            is_longer_number = header[: match.start("year")][-1:].isdigit()  # as in WC02001
            if not is_longer_number or _known_share(at, [match["field"]]):
                return match["field"], match["year"]
    return None


def firm_columns(at: Candidate) -> Shape | None:
    """A line per date and a column per firm or Datastream code, perhaps below a line of names."""
    has_names = at.roles.get("name") == 0 and normal(at.cell(1, 0)) == "code"
    shape = layouts.subject_columns(replace(at, lines=at.lines[1:]) if has_names else at)
    if not shape or shape.columns("symbol"):
        return None
    if 2 * len({block["symbol"] for block in shape.blocks}) < len(shape.blocks):
        return None  # headers that repeat so often are fields
    blocks = [
        block | ({"name": at.cell(0, int(block["value"]))} if has_names else {})
        for block in shape.blocks
    ]
    return replace(shape, blocks=blocks)


def firms_over_fields(at: Candidate) -> Shape | None:
    """A line of firms above or below a line of fields, as Bloomberg's BDH writes."""
    # Bloomberg leaves a line of "#N/A Requesting Data..." between the two.
    is_gap = len(at.lines) > 1 and all(re.match(MISSING, cell) for cell in at.lines[1].cells)
    second = 1 + is_gap
    if len(at.lines) <= second + 1 or not (start := at.first_date(below=second)):
        return None
    width = max(len(at.headers), len(at.lines[second].cells))
    lines = [[at.cell(row, n) for n in range(width)] for row in (0, second)]
    firms, fields = sorted(lines, key=lambda cells: _known_share(at, list(filter(None, cells))))
    if not _known_share(at, fields) or "symbol" in map(at.role_of, fields):
        return None
    if any(at.is_date(cell) or re.match(YEAR, cell) for cell in firms + fields):
        return None
    blocks: list[Block] = []
    date_column = start[1]
    for n, (firm, field) in enumerate(layouts.unmerged(zip(firms, fields, strict=True))):
        if at.role_of(fields[n]) == "date" or n == date_column:
            date_column = n  # each firm may bring its own dates
        elif firm and (firms[n] or fields[n]) and at.fields.takes(field, at.options):
            blocks.append({"symbol": firm, "date": date_column, at.fields.role: field, "value": n})
    # One name above a plain header is a title, unless it is a Bloomberg ticker.
    named = {str(block["symbol"]).lower() for block in blocks}
    if len(named) < 2 and not any(re.fullmatch(r"\S+ \w\w equity", name) for name in named):
        return None
    headers = [f"{firm} {field}".strip() for firm, field in zip(firms, fields, strict=True)]
    return Shape("two header lines", at.lines[second].number, headers, blocks)


IN_ORDER = (firms_over_fields, dated_columns, long, firm_columns)
