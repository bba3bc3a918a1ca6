"""Layouts that several kinds share. Each looks at a possible header and gives a Shape or None."""

import re
from collections.abc import Iterable
from itertools import accumulate, zip_longest

from esg_platform.sources.files.headers import ROW_NUMBER, Candidate
from esg_platform.sources.files.numbers import digits
from esg_platform.sources.files.spec import Block, Shape


def long(at: Candidate) -> Shape | None:
    """Date, Open, Close: one record a line."""
    values = [role for role in at.kind.values if role in at.roles]
    if not values or at.has_dates:
        return None
    if not at.options.columns and _is_ticker_among_tickers(at, at.roles[values[0]]):
        return None
    start = at.first_date()
    is_named = all(at.role_of(at.headers[at.roles[role]]) for role in values)
    if is_named and "date" in at.roles:
        date_column = at.roles["date"]
    elif start and start[0] == 1:
        date_column = start[1]
    else:
        return None
    at.refuse_twins()
    return at.shape("long", [{"date": date_column, **at.roles}])


def _is_ticker_among_tickers(at: Candidate, column: int) -> bool:
    """NAV and LAST are usually fields, but not in a wide file of tickers."""
    short = [header for header in at.headers if header.isupper() and len(header) <= 4]
    unknown = sum(not at.role_of(header) for header in short)
    return at.headers[column] in short and unknown > len(at.headers) / 2


def plain_list(at: Candidate) -> Shape | None:
    """One security a line, with or without a date."""
    if "symbol" not in at.roles or at.roles.keys().isdisjoint(at.kind.values):
        return None
    below = Candidate(at.lines[1:] or at.lines, at.kind, at.options)
    if len(at.roles) == 1 and "symbol" in below.roles and len(below.roles) > 1:
        return None  # a title such as "Ticker, ESGU"
    at.refuse_twins()
    dated: Block = {"date": at.options.as_of} if at.options.as_of else {}
    return at.shape("list", [{**dated, **at.roles}])


def numbered_columns(at: Candidate) -> Shape | None:
    """No header: the user gives each role's column by number."""
    roles = {role: at.roles[role] for role in at.options.columns if role in at.roles}
    if "date" not in roles or not roles.keys() & set(at.kind.values):
        return None
    if not at.is_date(at.headers[roles["date"]]):
        return None
    return Shape("no header", at.lines[0].number - 1, [""] * len(at.headers), [{**roles}])


def stacked_headers(at: Candidate) -> Shape | None:
    """A line of fields above or below a line of symbols, as yfinance and Bloomberg write."""
    start = at.first_date(below=1)
    if not start or any(map(at.is_date, at.headers + at.lines[1].cells)):
        return None
    row, date_column = start
    pairs = list(zip_longest(at.headers, at.lines[1].cells, fillvalue=""))
    pairs += [("", "")] * (date_column + 1 - len(pairs))
    for cells in (list(pairs), [pair[::-1] for pair in pairs]):
        is_labelled = at.role_of(cells[date_column][1]) == at.kind.subject
        if is_labelled or at.role_of(cells[date_column][1]) == "date":
            cells[date_column] = ("", "")
        cells[date_column] = ("date", cells[date_column][1])
        filled = enumerate(unmerged(cells))
        named = [(column, *pair) for column, pair in filled if any(cells[column])]
        blocks = _blocks_by_subject(at, date_column, named)
        # Without a repeated field, this may be a plain header beside a title or a line of data.
        fields = [field for _, field, _ in named if at.role_of(field) in at.kind.values]
        if blocks and (is_labelled or (len(blocks) > 1 and len(set(fields)) < len(fields))):
            # yfinance adds a third line that holds only the word "Date".
            end = 2 if row > 2 and at.role_of(at.cell(2, date_column)) == "date" else 1
            headers = [" ".join(pair).strip() for pair in pairs]
            headers[date_column] = at.cell(end, date_column)
            return Shape("two header lines", at.lines[end].number, headers, blocks)
    return None


def unmerged(pairs: Iterable[tuple[str, str]]) -> Iterable[tuple[str, str]]:
    """Two lines of headers, in which a merged cell holds its text in the first of its columns."""
    return accumulate(pairs, lambda left, own: (own[0] or left[0], own[1] or left[1]))


def joined_headers(at: Candidate) -> Shape | None:
    """Field and symbol in one header: AAPL.Close, Close_AAPL or ('Close', 'AAPL')."""
    start = at.first_date()
    if not start or start[0] != 1:
        return None
    named = []
    for column, header in enumerate(at.headers):
        text = re.sub(r"^\('(.*)', '(.*)'\)$", r"\1 \2", header)
        halves = [(text[: cut.start()], text[cut.end() :]) for cut in re.finditer("[ ._]+", text)]
        readings = [
            (column, field, subject)
            for pair in halves
            for field, subject in (pair, pair[::-1])
            if at.role_of(field) in at.kind.numbers and not at.role_of(header)
        ]
        if readings:
            named.append(max(readings, key=lambda reading: len(reading[1])))
    blocks = _blocks_by_subject(at, start[1], named)
    # A lone "Fund Price" describes a column; it does not name a symbol.
    is_match = blocks and len(named) > 1 and 2 * len(named) >= len(at.headers) - 1
    return at.shape("field and symbol in each header", blocks) if is_match else None


def _blocks_by_subject(
    at: Candidate, date_column: int, named: Iterable[tuple[int, str, str]]
) -> list[Block]:
    """One block per subject, from (column, field, subject)."""
    blocks: dict[str, Block] = {}
    ranks: dict[tuple[str, str], int] = {}
    for column, field, subject in named:
        role = at.role_of(field)
        if role == "date":
            date_column = column  # each subject may bring its own dates
        elif role and subject and (rank := at.rank(role, field)) < ranks.get((subject, role), 999):
            ranks[subject, role] = rank
            block = blocks.setdefault(subject, {"date": date_column, at.kind.subject: subject})
            block[role] = column
    return [block for block in blocks.values() if block.keys() & set(at.kind.values)]


def date_columns(at: Candidate) -> Shape | None:
    """One line per symbol and one column per date."""
    dated = [column for column, header in enumerate(at.headers) if at.is_date(header)]
    labels = at.labels()
    if not dated or dated[0] == 0 or "date" in labels or len(at.lines) < 2:
        return None
    is_unbroken = len(dated) > max(1, (dated[-1] - dated[0] + 1) * 0.7)
    if not (is_unbroken or at.kind.subject in labels) or not at.holds_numbers(dated[0], 1):
        return None
    if at.is_date(at.cell(1, 0)) or at.role_of(at.cell(1, dated[0])):
        return None
    shared: Block = {at.kind.subject: 0, **labels}
    value = at.kind.values[0]
    blocks: list[Block] = [{**shared, "date": at.headers[n], value: n} for n in dated]
    return at.shape("one column per date", blocks)


def subject_columns(at: Candidate) -> Shape | None:
    """One line per date and one column per symbol or series, as FRED and S&P export."""
    start = at.first_date()
    if not start or at.has_dates or start[1] >= len(at.headers):
        return None
    row, date_column = start
    is_label = [
        at.role_of(at.cell(above, date_column)) in ("date", at.kind.subject) for above in range(row)
    ]
    if row > 1 and (not is_label[0] or any(is_label[1:])):
        return None  # the header is further down
    shared = {role: column for role, column in at.labels().items() if column != date_column}
    value, blocks = at.kind.values[0], []
    for column, header in enumerate(at.headers):
        if ROW_NUMBER.fullmatch(header):
            continue
        if header == at.cell(0, date_column):
            date_column = column  # each subject may bring its own dates
        elif column not in shared.values() and at.holds_numbers(column, row):
            blocks.append({at.kind.subject: header, **shared, "date": date_column, value: column})
    headers = [at.headers[int(block[value])] for block in blocks]
    fields = sum(at.role_of(header) in at.kind.numbers for header in headers)
    unnamed = sum(
        digits(cell) is not None and not at.cell(0, column)
        for column, cell in enumerate(at.lines[row].cells)
        if column > date_column
    )
    # LOW and OPEN are tickers, but among few columns they are fields whose close is missing.
    if 3 * fields >= len(blocks) or unnamed > len(blocks):
        return None
    if len(headers) > 3 and all(at.is_date(f"{header} 2000") for header in headers[:4]):
        return None  # Jan, Feb, Mar, Apr or Q1 to Q4 are periods of the line's year
    if at.kind.subject in shared:
        return at.shape("long", blocks) if len(blocks) == 1 else None
    if len(blocks) == 1 and " " in headers[0] and not at.kind.fields:
        del blocks[0][at.kind.subject]  # a description, not a name
    return at.shape(f"one column per {at.kind.subject}", blocks)
