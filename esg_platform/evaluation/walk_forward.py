"""The one walk-forward engine. The nightly forecast is the last row of the backtest."""

import datetime as dt
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from esg_platform.digest import seed_of
from esg_platform.evaluation.blocks import Block, Panel, Splitter
from esg_platform.evaluation.cache import Cache
from esg_platform.evaluation.parallel import Workers, parallel_map
from esg_platform.features.arrays import Array
from esg_platform.models.base import FitError, Model, Training

FITTED = "fitted"
ROWS_WORTH_A_WORKER = 50_000


class Fit(NamedTuple):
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


class _Done(NamedTuple):
    """A block's forecasts as they are cached: of its rows before `last`, with their fingerprint."""

    status: str
    seed: int
    values: Array
    last: int
    rows: int


@dataclass(frozen=True)
class _Job:
    """All that a worker needs for some fits of one scope: it shares no file with the caller."""

    model: Model
    inputs: pl.DataFrame
    targets: Array
    known_on: NDArray[np.datetime64]
    dates: NDArray[np.datetime64]
    fits: list[tuple[dt.date, int, int, int]]  # refit date, first and last row, seed


class WalkForward:
    def __init__(
        self, panel: Panel, refits: list[dt.date], cache: Cache, workers: Workers = None
    ) -> None:
        self.panel, self._cache, self._workers = panel, cache, workers
        self._splitter = Splitter(panel, refits)

    def run(
        self, models: Mapping[str, Model], explained: NDArray[np.uint32] | None = None
    ) -> dict[str, Forecasts]:
        """Models that share their `inputs` function share its result. `explained` names the
        rows whose forecasts pooled models break down by input."""
        results = {}
        # Pooled inputs take the most memory, so they go before workers and results add theirs.
        in_turn = sorted(models.values(), key=lambda model: not model.pooled)
        for read in dict.fromkeys(model.inputs for model in in_turn):
            inputs = read(self.panel.rows)
            hashes = self._splitter.fingerprints(inputs)
            for name, model in models.items():
                if model.inputs == read:
                    scopes = list(self._splitter.blocks(name, model, hashes))
                    results[name] = self._run(name, model, inputs, scopes, explained)
        return {name: results[name] for name in models}

    def _run(
        self,
        name: str,
        model: Model,
        inputs: pl.DataFrame,
        scopes: list[list[Block]],
        explained: NDArray[np.uint32] | None,
    ) -> Forecasts:
        width = model.outputs or self.panel.targets.shape[1]
        values = np.full((inputs.height, width), np.nan, order="F")  # Polars shares whole columns
        fit_of_row = np.full(len(values), -1, np.int32)
        fits: list[Fit] = []
        blocks, settings = [], model.described()
        for block, done in self._forecasts(model, inputs, scopes):
            if done.status == FITTED:
                values[block.positions] = done.values
            fit_of_row[block.positions] = len(fits)
            window = (block.scope.name, block.refit_date, block.scope.start, block.first)
            task = self.panel.task
            fits.append(Fit(block.fit_id, task, name, *window, settings, done.seed, done.status))
            blocks.append(block)

        explanations = []
        if explained is not None and type(model).explain is not Model.explain:
            for at in set(fit_of_row[explained].tolist()) - {-1}:
                if fits[at].status == FITTED:
                    rows = explained[fit_of_row[explained] == at]
                    found = model.explain(self._fitted(model, inputs, blocks[at]), inputs[rows])
                    explanations.append([one.with_columns(row=rows) for one in found if one.width])
        contributions = [pl.concat(same).sort("row") for same in zip(*explanations, strict=True)]
        return Forecasts(values, fits, fit_of_row, contributions)

    def _forecasts(
        self, model: Model, inputs: pl.DataFrame, scopes: list[list[Block]]
    ) -> Iterator[tuple[Block, _Done]]:
        batches: list[list[Block]] = []
        for blocks in scopes:
            unfitted = []
            for block in blocks:
                if done := self._from_cache(model, inputs, block):
                    yield block, done
                else:
                    unfitted.append(block)
            if unfitted:
                batches += [[block] for block in unfitted] if model.pooled else [unfitted]
        calls = ((self._job(model, inputs, batch),) for batch in batches)
        is_long = len(batches) > 1 and batches[0][0].first > ROWS_WORTH_A_WORKER
        worked = parallel_map(_work, calls, self._workers, is_long, model.in_threads)
        for results, batch in zip(worked, batches, strict=True):
            for (status, fitted, values), block in zip(results, batch, strict=True):
                self._cache.put(f"fit {block.slot}", block.fit_id, (status, fitted))
                yield block, self._keep(block, status, values)

    def _from_cache(self, model: Model, inputs: pl.DataFrame, block: Block) -> _Done | None:
        """Forecasts just the rows that are new. None if that takes a fit."""
        self._cache.used.add(f"fit {block.slot}")
        done: _Done | None = self._cache.get(block.slot, block.fit_id)
        if done and (done.last > block.last or done.rows != block.rows_to[done.last]):
            done = None
        if done and done.last == block.last:
            return done
        if not (fit := self._cache.get(f"fit {block.slot}", block.fit_id)):
            return None
        status, fitted = fit
        if status != FITTED:
            return self._keep(block, status, np.empty(0))
        first = done.last if done else block.first
        history = first if model.pooled else 0
        rows = inputs[block.scope.positions[history : block.last]]
        values = _predict(model, fitted, rows, first - history)
        return self._keep(block, status, np.vstack([done.values, values]) if done else values)

    def _keep(self, block: Block, status: str, values: Array) -> _Done:
        done = _Done(
            status, seed_of(block.slot), values, block.last, int(block.rows_to[block.last])
        )
        self._cache.put(block.slot, block.fit_id, done)
        return done

    def _fitted(self, model: Model, inputs: pl.DataFrame, block: Block) -> Any:
        if not (fit := self._cache.get(f"fit {block.slot}", block.fit_id)):
            fit = _work(self._job(model, inputs, [block]))[0][:2]
            self._cache.put(f"fit {block.slot}", block.fit_id, fit)
        return fit[1]

    def _job(self, model: Model, inputs: pl.DataFrame, blocks: list[Block]) -> _Job:
        newest = blocks[-1]
        rows, dropped = newest.scope.positions[: newest.last], 0
        if model.pooled and newest.first > model.most_rows:
            random = np.random.default_rng(seed_of(newest.slot))
            sample = np.sort(random.choice(newest.first, model.most_rows, replace=False))
            rows, dropped = np.append(rows[sample], newest.positions), newest.first - len(sample)
        fits = [
            (b.refit_date, b.first - dropped, b.last - dropped, seed_of(b.slot)) for b in blocks
        ]
        targets, known_on = self.panel.targets[rows], self.panel.known_on[rows]
        return _Job(model, inputs[rows], targets, known_on, self._splitter.dates[rows], fits)


def _work(job: _Job) -> list[tuple[str, Any, Array]]:
    """For each fit: its status, the fitted model and its forecasts."""
    results = []
    for refit_date, first, last, seed in job.fits:
        is_known = job.known_on[:first] < np.datetime64(refit_date)
        targets = np.where(is_known, job.targets[:first], np.nan)
        history = first if job.model.pooled else 0
        try:
            fitted = job.model.fit(Training(job.inputs[:first], targets, job.dates[:first]), seed)
            values = _predict(job.model, fitted, job.inputs[history:last], first - history)
            results.append((FITTED, fitted, values))
        except (FitError, ValueError, ArithmeticError, RuntimeError) as error:
            results.append((f"failed: {error}", None, np.empty(0)))
    return results


def _predict(model: Model, fitted: Any, inputs: pl.DataFrame, first: int) -> Array:
    values = np.asarray(model.predict(fitted, inputs, first), float)
    if len(values) != inputs.height - first:
        raise FitError(
            f"it forecast {len(values)} rows, not the {inputs.height - first} from `first`"
        )
    return values.reshape(len(values), -1)
