"""Numbers as people write them: 1.234,5  $1,234.50  (3.2)  4.25M  #N/A."""

import re
from collections.abc import Iterable

import polars as pl

MISSING = (
    r"(?i)^(?:|[-–—.?]+|n[./]?[adv]\.?|nan|nat|null|none|nil|missing|k\.a\.|<na>|#.*|\$\$er.*"
    r"|n/?r|not rated|unrated|not available)$"
)
CURRENCY_CODES = (
    "USD|EUR|GBP|GBp|GBX|CHF|JPY|CNY|HKD|CAD|AUD|NZD|SGD|SEK|NOK|DKK|PLN|INR|KRW|BRL|ZAR"
)
SIGN = rf"{CURRENCY_CODES}|(?:US|[ACR]|HK|NZ)?\$|[€£¥₹₩]|p$"
# "$" and "¥" are left out: each stands for several currencies.
_CURRENCY_OF = {"€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "US$": "USD", "A$": "AUD"}
_CURRENCY_OF |= {"C$": "CAD", "R$": "BRL", "HK$": "HKD", "NZ$": "NZD"}
_CURRENCY_OF |= {"p": "GBp", "GBp": "GBp", "GBX": "GBp", "ZAc": "ZAc"}
_MULTIPLES = {"K": "e3", "k": "e3", "M": "e6", "B": "e9", "T": "e12"}
_DECORATION = rf"{SIGN}|[\s'’\"%]"
_DIGITS = re.compile(r"[-+−(]?([\d.,]*\d)(?:[eE][-+]?\d+)?[KkMBT]?[-)]?")
_GRAMMAR = {
    mark: rf"(?:\d*|[1-9]\d{{0,2}}(?:(?:[{group}]\d{{2}})*[{group}]\d{{3}})+)(?:[{mark}]\d*)?"
    for mark, group in (".,", ",.")
}


def digits(cell: str) -> str | None:
    """The digits and marks of a cell that looks like a number."""
    match = _DIGITS.fullmatch(re.sub(_DECORATION, "", cell))
    return match[1] if match else None


def possible_marks(cell: str) -> str:
    """The decimal marks under which a cell is a number: both for 12 and for 1.234."""
    number = digits(cell)
    return "".join(m for m, grammar in _GRAMMAR.items() if number and re.fullmatch(grammar, number))


def evident_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most of the cells which allow only one call for."""
    marks = [possible_marks(cell) for cell in cells]
    return max(".,", key=marks.count) if {".", ","} & set(marks) else None


def is_filled(cells: pl.Expr) -> pl.Expr:
    return ~cells.str.strip_chars().str.contains(MISSING).fill_null(True)


def parse_numbers(cells: pl.Series, mark: str) -> pl.Series:
    """Finite floats, null wherever a cell is not a number with this decimal mark."""
    if cells.dtype == pl.String:
        plain = cells.cast(pl.Float64, strict=False)
        is_dressed = plain.is_null() | (cells.str.contains(".", literal=True) & (mark != "."))
        dressed = (is_dressed & cells.is_not_null()).arg_true()
        cells = plain.scatter(dressed, _undress(cells[dressed], mark)) if len(dressed) else plain
    is_finite = cells.is_finite()
    return cells if is_finite.all() else cells.set(~is_finite.fill_null(True), None)


def _undress(cells: pl.Series, mark: str) -> pl.Series:
    bare = (
        cells.str.normalize("NFKC")
        .str.replace_all(_DECORATION, "")
        .str.replace("−", "-", literal=True)
        .str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
    )
    is_number = bare.str.contains(rf"^[-+]?{_GRAMMAR[mark]}(?:[eE][-+]?\d+|[KkMBT])?$")
    plain = {",": ""} if mark == "." else {".": "", ",": "."}
    floats = bare.str.replace_many(plain | _MULTIPLES).cast(pl.Float64, strict=False)
    return floats.set(~is_number, None)


def currency_code(spelling: str) -> str | None:
    """The code for a sign or a code in any case. Pence, GBp, stay apart from pounds."""
    code = _CURRENCY_OF.get(spelling) or _CURRENCY_OF.get(spelling.upper(), spelling.upper())
    return code if re.fullmatch("[A-Za-z]{3}", code) else None
