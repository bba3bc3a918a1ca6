"""The one walk-forward engine. The nightly forecast is the last row of the backtest."""

import datetime as dt
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from esg_platform.digest import digest, seed_of
from esg_platform.evaluation.cache import Cache
from esg_platform.evaluation.parallel import parallel_map
from esg_platform.features.arrays import Array
from esg_platform.models.base import FitError, Model, Training

REFIT_INTERVALS = {"yearly": "1y", "quarterly": "1q", "monthly": "1mo"}
FITTED = "fitted"
ROWS_WORTH_A_WORKER = 50_000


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


@dataclass(frozen=True)
class Fit:
    fit_id: str
    task: str
    model: str
    scope: str
    refit_date: dt.date
    train_start: dt.date
    train_rows: int
    settings: str
    seed: int
    status: str


@dataclass(frozen=True)
class Forecasts:
    values: Array  # a row for each of the panel's; NaN where there is no forecast
    fits: list[Fit]
    fit_of_row: NDArray[np.int32]  # a position in `fits`, or -1
    contributions: list[pl.DataFrame]  # for each target: `row`, and each input's contribution

    def training_years(self) -> Array:
        """The span that each row's fit learned from."""
        spans = [(fit.refit_date - fit.train_start).days / 365.25 for fit in self.fits]
        return np.array([*spans, 0])[self.fit_of_row]


def refit_dates(start: dt.date, end: dt.date, refit: str) -> list[dt.date]:
    """Fixed on the calendar, so that they do not move as data arrives."""
    interval = REFIT_INTERVALS[refit]
    return (
        pl.select(pl.date_range(pl.lit(start).dt.truncate(interval), end, interval))
        .to_series()
        .to_list()
    )


@dataclass(frozen=True)
class _Scope:
    """The rows of one symbol or pool, oldest first."""

    name: str
    positions: NDArray[np.uint32]
    dates: NDArray[np.datetime64]


@dataclass(frozen=True)
class _Block:
    """Rows `first` to `last` of a scope, which one fit forecasts."""

    scope: _Scope
    refit_date: dt.date
    first: int
    last: int
    slot: str
    fit_id: str
    key: str


class WalkForward:
    def __init__(
        self, panel: Panel, refits: list[dt.date], cache: Cache, workers: int | None = None
    ) -> None:
        self._panel, self._refits, self._cache, self._workers = panel, refits, cache, workers
        self._dates = panel.rows["date"].to_numpy()
        self._identity = panel.rows.select("symbol", "date").hash_rows()

    def run(
        self, models: Mapping[str, Model], explained: NDArray[np.uint32] | None = None
    ) -> dict[str, Forecasts]:
        """Models that share their `inputs` function share its result. `explained` names the
        rows whose forecasts pooled models break down by input."""
        results = {}
        for read in dict.fromkeys(model.inputs for model in models.values()):
            inputs = read(self._panel.rows)
            hashes = inputs.with_columns(self._identity.alias("identity")).hash_rows().to_numpy()
            for name, model in models.items():
                if model.inputs is read:
                    results[name] = self._run(name, model, inputs, hashes, explained)
        return {name: results[name] for name in models}

    def _run(
        self,
        name: str,
        model: Model,
        inputs: pl.DataFrame,
        hashes: NDArray[np.uint64],
        explained: NDArray[np.uint32] | None,
    ) -> Forecasts:
        blocks = list(self._blocks(name, model, hashes))
        stored = {block.slot: self._cache.get(block.slot, block.key) for block in blocks}
        due = [block for block in blocks if stored[block.slot] is None]
        for block, (status, fitted) in self._fits(model, inputs, due):
            history = 0 if not model.pooled else block.first
            rows = inputs[block.scope.positions[history : block.last]]
            predicted = (
                model.predict(fitted, rows, block.first - history) if status == FITTED else np.nan
            )
            stored[block.slot] = (status, predicted)
            self._cache.put(block.slot, block.key, (status, predicted))

        values = np.full((inputs.height, model.outputs or self._panel.targets.shape[1]), np.nan)
        fit_of_row = np.full(len(values), -1, np.int32)
        fits: list[Fit] = []
        for block in blocks:
            positions = block.scope.positions[block.first : block.last]
            status, values[positions] = stored[block.slot]
            fit_of_row[positions] = len(fits)
            fits.append(
                Fit(
                    block.fit_id,
                    self._panel.task,
                    name,
                    block.scope.name,
                    block.refit_date,
                    block.scope.dates[0].item(),
                    block.first,
                    f"{model} version {model.version}",
                    seed_of(block.slot),
                    status,
                )
            )
        wanted = explained if model.pooled and explained is not None else np.array([], np.uint32)
        rows_of = {
            blocks[at].slot: wanted[fit_of_row[wanted] == at]
            for at in set(fit_of_row[wanted]) - {-1}
        }
        explanations = [
            [
                terms.with_columns(row=rows_of[block.slot])
                for terms in model.explain(fitted, inputs[rows_of[block.slot]])
                if terms.width
            ]
            for block, (status, fitted) in self._fits(
                model, inputs, [b for b in blocks if b.slot in rows_of]
            )
            if status == FITTED
        ]
        return Forecasts(
            values, fits, fit_of_row, [pl.concat(same) for same in zip(*explanations, strict=True)]
        )

    def _fits(
        self, model: Model, inputs: pl.DataFrame, blocks: list[_Block]
    ) -> Iterator[tuple[_Block, tuple[str, Any]]]:
        missing = []
        for block in blocks:
            if cached := self._cache.get(f"fit {block.slot}", block.fit_id):
                yield block, cached
            else:
                missing.append(block)
        calls = ((model, self._training(block, inputs), seed_of(block.slot)) for block in missing)
        is_long = len(missing) > 1 and missing[0].first > ROWS_WORTH_A_WORKER
        for fit, block in zip(
            parallel_map(_fit, calls, self._workers, is_long), missing, strict=True
        ):
            self._cache.put(f"fit {block.slot}", block.fit_id, fit)
            yield block, fit

    def _training(self, block: _Block, inputs: pl.DataFrame) -> Training:
        positions = block.scope.positions[: block.first]
        is_known = self._panel.known_on[positions] < np.datetime64(block.refit_date)
        targets = np.where(is_known, self._panel.targets[positions], np.nan)
        return Training(inputs[positions], targets, block.scope.dates[: block.first])

    def _blocks(self, name: str, model: Model, hashes: NDArray[np.uint64]) -> Iterator[_Block]:
        refits = np.array(self._refits, "datetime64[D]")
        target_hashes = np.column_stack(
            [
                pl.DataFrame({"row": self._identity, "y": y}).hash_rows()
                for y in self._panel.targets.T
            ]
        )
        # The first refit that may learn from each target. NaT sorts last.
        learnable_from = refits.searchsorted(self._panel.known_on, side="right")
        for scope in self._scopes("pool" if model.pooled else "symbol"):
            # Running sums of hashes fingerprint every prefix of the rows in one pass.
            rows_to = np.concatenate([np.zeros(1, np.uint64), hashes[scope.positions].cumsum()])
            targets_at = np.zeros(len(refits) + 1, np.uint64)
            np.add.at(
                targets_at,
                learnable_from[scope.positions].ravel(),
                target_hashes[scope.positions].ravel(),
            )
            edges = [*map(int, scope.dates.searchsorted(refits)), len(scope.dates)]
            for index, targets in enumerate(targets_at.cumsum()[:-1].tolist()):
                first, last, date = edges[index], edges[index + 1], self._refits[index]
                if first < last and first >= model.min_rows:
                    slot = f"{self._panel.task} {name} {scope.name} {date}"
                    fit_id = digest(slot, model, model.version, int(rows_to[first]), targets)
                    yield _Block(
                        scope, date, first, last, slot, fit_id, digest(fit_id, int(rows_to[last]))
                    )

    def _scopes(self, column: str) -> Iterator[_Scope]:
        groups = (
            self._panel.rows.select(column)
            .with_row_index()
            .group_by(column)
            .agg("index")
            .sort(column)
        )
        for name, rows in zip(groups[column], groups["index"], strict=True):
            positions = rows.to_numpy()
            positions = positions[self._dates[positions].argsort(kind="stable")]
            yield _Scope(name, positions, self._dates[positions])


def _fit(model: Model, training: Training, seed: int) -> tuple[str, Any]:
    try:
        return FITTED, model.fit(training, seed)
    except (FitError, ValueError, ArithmeticError, RuntimeError) as error:
        return f"failed: {error}", None
