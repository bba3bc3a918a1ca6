"""Reads the published warehouse for the report."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import duckdb

from esg_platform.warehouse.reader import MissingColumn

PORTFOLIO = "portfolio:"
# With this many in every chooser, the file stays under 15 MB.
MOST_SYMBOLS = 550

SECURITIES = "select symbol, name, is_simulated from core.securities"
HELD = """
select symbol from core.holdings
qualify date is not distinct from max(date) over (partition by portfolio)
    and coalesce(weight, quantity) != 0
"""


class Row(SimpleNamespace):
    def __getattr__(self, name: str) -> Any:
        raise MissingColumn(name)


class Source:
    def __init__(self, warehouse: duckdb.DuckDBPyConnection) -> None:
        self._warehouse = warehouse

    def rows(self, query: str, **parameters: Any) -> list[Row]:
        relation = self._warehouse.sql(query, params=parameters or None)
        names = relation.columns
        return [Row(**dict(zip(names, row, strict=True))) for row in relation.fetchall()]

    def points(self, query: str, shown: list[Row]) -> dict[str, list[list[Any]]]:
        """From a query of `symbol` and `points` for `$symbols`. One that it lacks has none."""
        found = self.rows(query, symbols=[row.symbol for row in shown])
        return defaultdict(list, {row.symbol: row.points for row in found})

    @cached_property
    def securities(self) -> dict[str, Row]:
        return {row.symbol: row for row in self.rows(SECURITIES)}

    @cached_property
    def held(self) -> set[str]:
        return {row.symbol for row in self.rows(HELD)}

    @cached_property
    def simulated(self) -> set[str]:
        return {symbol for symbol, row in self.securities.items() if row.is_simulated}

    def label(self, symbol: str) -> str:
        """The symbol with its name, and a mark if it is simulated among real ones."""
        name = getattr(self.securities.get(symbol), "name", None)
        is_marked = symbol in self.simulated and len(self.simulated) < len(self.securities)
        return (
            short_label(symbol)
            + (f" · {name}" if name and name != symbol else "")
            + (" (simulated)" if is_marked else "")
        )

    def yours_first(self, rows: list[Row]) -> list[Row]:
        """Portfolios, then holdings, then the rest, each in the order given, as far as they fit."""
        return sorted(
            rows,
            key=lambda row: (not row.symbol.startswith(PORTFOLIO), row.symbol not in self.held),
        )[:MOST_SYMBOLS]


def short_label(symbol: str) -> str:
    return symbol.replace(PORTFOLIO, "Portfolio ")


def grouped(rows: Iterable[Row], *names: str) -> dict[Any, list[Row]]:
    """By one column's value, or by a tuple of several, in order of first appearance."""
    groups = defaultdict(list)
    for row in rows:
        key = tuple(getattr(row, name) for name in names)
        groups[key if len(key) > 1 else key[0]].append(row)
    return dict(groups)
