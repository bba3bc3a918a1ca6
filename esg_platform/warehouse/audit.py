"""Runs each table's suite on what a refresh wrote, in a second process while the steps go on."""

from collections.abc import Callable

import polars as pl

from esg_platform.warehouse.table import Table
from esg_platform.warehouse.validation import InvalidBatch, broken_rules


class Audit:
    def __init__(self) -> None:
        self._results: dict[str, Callable[[], list[str]]] = {}

    def begin(self, table: Table, rows: pl.DataFrame) -> None:
        from esg_platform.evaluation.parallel import in_background  # `esg import` need not load it

        if rows.height:
            self._results[table.name] = in_background(broken_rules, table, rows)

    def broken(self, table_name: str) -> list[str]:
        return self._results.get(table_name, list)()

    def require_passed(self) -> None:
        for name in self._results:
            if broken := self.broken(name):
                raise InvalidBatch(f"{name} fails its audit: {'; '.join(broken)}")
