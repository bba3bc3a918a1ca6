"""Dates as people write them. A time of day is dropped, so a timestamp keeps its local date."""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import NamedTuple

YEAR = r"(?i)^(?:x|fy|cy|y|yr)?[ _]?((?:19|20)\d\d)(?:\.0+|年| ?fy|a)?$"
_TIME = re.compile(r"(?:T|,?\s+)(\d{1,2}:\d\d.*)$")
_MONTH_NAMES = (
    "january januar|february februar|march märz mär mrz|april|may mai|june juni|july juli|august"
    "|september sept|october oktober okt|november|december dezember dez"
)
_MONTHS = {
    spelling: number
    for number, names in enumerate(_MONTH_NAMES.split("|"), start=1)
    for name in names.split()
    for spelling in (name, name[:3])
}
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+")
_SPELLINGS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<y>\d{4})[-/.年 ](?P<m>\d\d?|[a-zä]+)[-/.月 ](?P<d>\d\d?)日?",
        r"(?P<y>(?:19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)",
        r"(?P<a>\d\d?)[-/.] ?(?P<b>\d\d?)[-/.] ?(?P<y>\d{4})",
        r"(?P<a>\d\d?)[/.](?P<b>\d\d?)[/.](?P<y>\d\d)",  # with dashes, the year could be first
        r"(?P<d>\d\d?)(?:st|nd|rd|th)?\W*(?P<m>[a-zä]+)\W*(?P<y>\d{4}|\d\d)",
        r"(?P<m>[a-zä]+)\W*(?P<d>\d\d?)(?:st|nd|rd|th)?\W+(?P<y>\d{4}|\d\d)",
        r"(?P<y>\d{4})(?:[-/]|-?m)(?P<m>\d\d?)",
        r"(?P<y>\d{4})\W+(?P<m>[a-zä]+)",
        r"(?P<m>[a-zä]+)\W*(?P<y>\d{4})",
        r"(?P<m>\d\d?)/(?P<y>\d{4})",
        r"(?P<y>\d{4})\W?q(?P<q>[1-4])",
        r"q(?P<q>[1-4])\W?(?P<y>\d{4})",
    )
]


class Readings(NamedTuple):
    """What a cell means under each convention; the same date where it does not matter."""

    day_first: date | None = None
    month_first: date | None = None


def read_date(cell: str, date_format: str | None = None, at_end: bool = False) -> Readings:
    """Both readings of a cell. A month or a quarter is dated at its first day.

    With `at_end` it is dated at its last, and a bare year is a date too.
    """
    if at_end and (year := re.match(YEAR, cell)):
        return Readings(*[date(int(year[1]), 12, 31)] * 2)
    if not date_format and len(cell) == 10 and cell[4] == cell[7] == "-":
        with suppress(ValueError):  # the usual spelling, ten times faster than the patterns
            day = date.fromisoformat(cell)
            return Readings(day, day)
    bare = _TIME.sub("", cell)
    for text in (cell, bare) if date_format else ():
        try:
            day = datetime.strptime(text, str(date_format)).date()
        except (ValueError, re.error):
            continue
        if "%y" in str(date_format):
            day = day.replace(year=_full_year(day.year % 100))
        if at_end and "%d" not in str(date_format):
            day = _month_end(day)
        return Readings(day, day)
    # A spreadsheet's true dates are spelled year first, whatever the format of its text cells.
    bare = _WEEKDAY.sub("", bare.lower())
    for spelling in _SPELLINGS[:1] if date_format else _SPELLINGS:
        if match := spelling.fullmatch(bare):
            return _readings(match.groupdict(), at_end)
    return Readings()


def read_date_number(cell: str) -> Readings:
    """A year, or a spreadsheet's day number. Only a column known to hold dates can say so."""
    day = None
    if re.fullmatch(r"(?:18|19|20)\d\d", cell):
        day = date(int(cell), 1, 1)
    elif re.fullmatch(r"[1-5]\d{4}(?:\.0+)?", cell):
        day = date(1899, 12, 30) + timedelta(float(cell))
    return Readings(day, day)


def _readings(parts: dict[str, str], at_end: bool) -> Readings:
    year = _full_year(int(parts["y"])) if len(parts["y"]) == 2 else int(parts["y"])
    if "a" in parts:
        first, second = int(parts["a"]), int(parts["b"])
        return Readings(_valid(year, second, first), _valid(year, first, second))
    if "q" in parts:
        month = 3 * int(parts["q"]) - (0 if at_end else 2)
    else:
        month = int(parts["m"]) if parts["m"].isdigit() else _MONTHS.get(parts["m"], 0)
    day = _valid(year, month, int(parts.get("d", 1)))
    if day and at_end and "d" not in parts:
        day = _month_end(day)
    return Readings(day, day)


def _month_end(day: date) -> date:
    return day.replace(day=monthrange(day.year, day.month)[1])


def _full_year(two_digits: int) -> int:
    """The files hold history, so a year that would lie ahead is in the last century."""
    return two_digits + (2000 if 2000 + two_digits <= date.today().year + 1 else 1900)


def _valid(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day)
    except ValueError:
        return None
