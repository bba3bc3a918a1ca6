"""Splits a panel into the blocks of rows that one fit forecasts, and fingerprints them."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from esg_platform.digest import digest
from esg_platform.features.arrays import Array
from esg_platform.features.ordering import day_numbers, ranks
from esg_platform.models.base import Model

REFIT_INTERVALS = {"yearly": "1y", "quarterly": "1q", "monthly": "1mo"}


@dataclass(frozen=True)
class Panel:
    """Origins sorted by `symbol` and `date`, with `pool` and whatever the models read.

    Targets are held apart from the rows, so that no model can take one as an input.
    """

    task: str
    rows: pl.DataFrame
    targets: Array
    known_on: NDArray[np.datetime64]  # when each target became known; NaT if it has not

    @property
    def last_date(self) -> dt.date | None:
        return self.rows.select(pl.max("date")).item()


def refit_dates(start: dt.date, end: dt.date, refit: str) -> list[dt.date]:
    """Fixed on the calendar, so that they do not move as data arrives."""
    interval = REFIT_INTERVALS[refit]
    return (
        pl.select(pl.date_range(pl.lit(start).dt.truncate(interval), end, interval))
        .to_series()
        .to_list()
    )


@dataclass(frozen=True)
class Scope:
    """The rows of one symbol or pool, oldest first."""

    name: str
    positions: NDArray[np.uint32]
    start: dt.date
    edges: list[int]  # its first row from each refit date, and its length
    targets: list[int]  # a fingerprint of the targets that each refit may learn from


class Block(NamedTuple):
    """Rows `first` to `last` of a scope, which one fit forecasts."""

    scope: Scope
    refit_date: dt.date
    first: int
    last: int
    slot: str
    fit_id: str
    rows_to: NDArray[np.uint64]  # a fingerprint of the scope's inputs before each row

    @property
    def positions(self) -> NDArray[np.uint32]:
        return self.scope.positions[self.first : self.last]


class Splitter:
    def __init__(self, panel: Panel, refits: list[dt.date]) -> None:
        self._panel, self._refits = panel, refits
        self.dates = panel.rows["date"].to_numpy()
        self._identity = panel.rows.select("symbol", "date").hash_rows()

    def fingerprints(self, inputs: pl.DataFrame) -> NDArray[np.uint64]:
        return inputs.with_columns(self._identity.alias("identity")).hash_rows().to_numpy()

    def blocks(self, name: str, model: Model, hashes: NDArray[np.uint64]) -> Iterator[list[Block]]:
        """Those of each scope in turn."""
        settings = model.described()
        for scope in self._scopes["pool" if model.pooled else "symbol"]:
            # Running sums of hashes fingerprint every prefix of the rows in one pass.
            rows_to = np.cumulative_sum(hashes[scope.positions], include_initial=True)
            found = []
            spans = zip(self._refits, scope.edges, scope.edges[1:], scope.targets, strict=False)
            for date, first, last, targets in spans:
                if first < last and first >= model.min_rows:
                    slot = f"{self._panel.task} {name} {scope.name} {date}"
                    fit_id = digest(slot, settings, int(rows_to[first]), targets)
                    found.append(Block(scope, date, first, last, slot, fit_id, rows_to))
            yield found

    @cached_property
    def _scopes(self) -> dict[str, list[Scope]]:
        rows, refits = self._panel.rows, np.array(self._refits, "datetime64[D]")
        hashes = [
            self._identity.to_frame().with_columns(y=y).hash_rows() for y in self._panel.targets.T
        ]
        scopes: dict[str, list[Scope]] = {"symbol": [], "pool": []}
        for column, found in scopes.items():
            names, numbers = rows[column].unique().sort(), ranks(rows[column])
            order = day_numbers(numbers, rows["date"]).argsort(kind="stable").astype(np.uint32)
            groups = np.split(order, np.bincount(numbers).cumsum()[:-1])
            for name, positions in zip(names, groups, strict=False):
                dates, targets = self.dates[positions], np.zeros(len(refits) + 1, np.uint64)
                for known_on, hashed in zip(self._panel.known_on.T, hashes, strict=True):
                    # The first refit that may learn from each target. NaT sorts last.
                    learnable_from = refits.searchsorted(known_on[positions], side="right")
                    np.add.at(targets, learnable_from, hashed.to_numpy()[positions])
                edges = [*dates.searchsorted(refits).tolist(), len(dates)]
                found.append(
                    Scope(name, positions, dates[0].item(), edges, targets.cumsum().tolist())
                )
        return scopes
