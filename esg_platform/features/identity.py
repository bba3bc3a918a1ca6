"""Decides which identifiers name the same security, and proposes matches where no rule does."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher

# Bloomberg's exchange codes, and Yahoo's suffix for the same market.
BLOOMBERG_SUFFIXES = {
    code: suffix
    for suffix, codes in {
        "": "US UN UW UQ UA UP UR", ".DE": "GY GR", ".F": "GF", ".L": "LN", ".PA": "FP",
        ".AS": "NA", ".BR": "BB", ".MI": "IM", ".MC": "SM SQ", ".SW": "SW SE VX", ".ST": "SS",
        ".CO": "DC", ".OL": "NO", ".HE": "FH", ".VI": "AV", ".LS": "PL", ".IR": "ID",
        ".WA": "PW", ".TO": "CN CT", ".AX": "AU AT", ".T": "JP JT", ".HK": "HK", ".SI": "SP",
        ".KS": "KS", ".TW": "TT", ".SS": "CG", ".SZ": "CS", ".SA": "BZ", ".JO": "SJ",
    }.items()
    for code in codes.split()
}  # fmt: skip
# Reuters' and Chinese vendors' suffixes, where they are not Yahoo's.
OTHER_SUFFIXES = {
    "O": "", "OQ": "", "N": "", "K": "", "P": "", "S": ".SW", "SH": ".SS", "XSHG": ".SS",
    "XSHE": ".SZ", "A": "-A", "B": "-B",
}  # fmt: skip
LEGAL_FORMS = {
    "A", "AB", "AG", "ASA", "B", "CO", "COMPANY", "CORP", "CORPORATION", "GROUP", "HOLDING",
    "HOLDINGS", "INC", "KGAA", "LIMITED", "LTD", "NV", "OYJ", "PLC", "SA", "SE", "SPA", "THE",
}  # fmt: skip
CLOSE_ENOUGH = 0.8


def yahoo_spelling(identifier: str) -> str:
    """SAP GY EQUITY is SAP.DE, and AAPL.O is AAPL. Anything else is left as it is."""
    bloomberg = re.fullmatch(r"(\S+) +(\w\w)( +EQUITY)?", identifier)
    if bloomberg and bloomberg[2] in BLOOMBERG_SUFFIXES:
        root, suffix = bloomberg[1].rstrip("/").replace("/", "-"), BLOOMBERG_SUFFIXES[bloomberg[2]]
        return (root.zfill(4) if suffix == ".HK" else root) + suffix
    root, _, suffix = identifier.rpartition(".")
    return root + OTHER_SUFFIXES[suffix] if root and suffix in OTHER_SUFFIXES else identifier


@dataclass(frozen=True)
class Identities:
    symbol_of: dict[str, str]
    ambiguous: dict[str, list[str]]


def resolve(
    statements: Iterable[tuple[str, list[str]]], identifiers: Iterable[str], priced: Collection[str]
) -> Identities:
    """`statements` give an alias with the symbols that one import named for it, oldest first."""
    links: dict[str, str] = {}
    ambiguous = {}

    def follow(name: str) -> str:
        while name in links:
            name = links[name]
        return name

    names = set(identifiers)
    for alias, symbols in statements:
        names |= {alias, *symbols}
        choices = [symbol for symbol in symbols if symbol in priced] or symbols
        if len(choices) > 1:
            ambiguous[alias] = sorted(choices)
            continue
        ambiguous.pop(alias, None)
        links.pop(alias, None)
        if follow(choices[0]) == alias:  # the newer statement reverses an older one
            del links[choices[0]]
        links[alias] = choices[0]

    # A suffix rule only joins identifiers that are both present; it renames nothing on its own.
    spellings = defaultdict(list)
    for name in sorted(names):
        spellings[yahoo_spelling(name)].append(name)
    for spelling, group in spellings.items():
        best = follow(
            max(group, key=lambda name: (name in links, name in priced, name == spelling))
        )
        links |= {name: best for name in group if name not in links and name != best}
    return Identities({alias: follow(alias) for alias in links}, ambiguous)


def proposals(
    unmatched: Mapping[str, str | None], priced: Mapping[str, str | None]
) -> list[tuple[str, str, str]]:
    """Up to three (identifier, symbol, reason) for each. Both arguments give names."""
    by_word, by_root = defaultdict(list), defaultdict(list)
    for symbol, name in priced.items():
        by_word[_plain(name).partition(" ")[0]].append(symbol)
        by_root[_root(symbol)].append(symbol)
    found = []
    for identifier, name in unmatched.items():
        plain, root = _plain(name), _root(identifier)
        likeness = {
            symbol: SequenceMatcher(None, plain, _plain(priced[symbol])).ratio()
            for symbol in (by_word[plain.partition(" ")[0]] if plain else [])
        }
        ranked = sorted(likeness, key=lambda symbol: -likeness[symbol])
        reasons = {symbol: "similar name" for symbol in ranked if likeness[symbol] >= CLOSE_ENOUGH}
        # A RIC often adds a letter to the ticker: SAPG.DE is SAP.DE.
        market = identifier.rpartition(".")[2]
        shorter = [symbol for symbol in by_root[root[:-1]] if symbol.endswith(f".{market}")]
        for symbol in [*by_root[root], *shorter]:
            reasons.setdefault(symbol, "similar ticker")
        found += [(identifier, symbol, reason) for symbol, reason in list(reasons.items())[:3]]
    return found


def _plain(name: str | None) -> str:
    words = re.findall(r"\w+", (name or "").upper().replace(".", ""))
    return " ".join(word for word in words if word not in LEGAL_FORMS)


def _root(identifier: str) -> str:
    return re.split(r"[. ]", yahoo_spelling(identifier))[0]
