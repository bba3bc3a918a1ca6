"""Predicts the change in a score with ridge regression and shallow trees, averaged.

A provider's change of method moves all firms at once, and says nothing about any one of them. So
the learners see only each firm's change beyond the common one, and the recent drift is added back.

Firms are split into folds. The folds' models are averaged for the forecast, and their errors on the
firms left out give its interval and calibrate its downgrade probability.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from esg_platform.features.arrays import Array
from esg_platform.models.base import FitError, Model, Training
from esg_platform.models.scores import OUTPUTS
from esg_platform.models.scores.inputs import BOOKKEEPING, Scaler, score_inputs
from esg_platform.models.scores.stack import FEWEST_ROWS

FOLDS = 3
MOST_ROWS = 40_000
CALIBRATION_DAYS = np.timedelta64(3 * 366, "D")
INTERVAL_DAYS = np.timedelta64(360, "D")
FEWEST_FOR_BOUNDS = 300
FEWEST_DOWNGRADES = 10
DRIFT_HALF_LIFE_YEARS = 1.5
TRIMMED = 0.03  # of each tail: a few re-ratings would otherwise decide the fit


@dataclass(frozen=True)
class Fitted:
    scaler: Scaler
    drift: float  # a year's change in all firms
    slopes: Array  # the ridge's, with its intercept last
    trees: list[Any]
    spread: list[Any]
    bounds: Array
    classifier: Any  # None where there are too few downgrades
    base_rate: float


@dataclass(frozen=True)
class ScoreEnsemble(Model):
    version = 2
    pooled = True
    min_rows = 0
    outputs = len(OUTPUTS)

    penalty: float = 400
    trees: int = 150
    learning_rate: float = 0.04
    leaves: int = 8
    firm_years_per_leaf: int = 30

    inputs = staticmethod(score_inputs)

    def fit(self, training: Training, seed: int) -> Fitted:
        from sklearn.linear_model import LogisticRegression

        rows = np.flatnonzero(np.isfinite(training.targets[:, 0]))[-MOST_ROWS:]
        known, changes = training.inputs[rows], training.targets[rows, 0]
        firm_years, folds = known["firm_year"].n_unique(), known["fold"].to_numpy() % FOLDS
        if firm_years < FEWEST_ROWS or len(set(folds)) < FOLDS:
            raise FitError(f"it needs {FEWEST_ROWS} firm-years with a known next score")
        copies = len(rows) / firm_years  # each firm-year has a row for each origin
        scaler = Scaler.of(known.drop(BOOKKEEPING))
        scaled = scaler(known)
        linear = _linear(scaled, known)
        dates, reach = training.dates[rows], _reach(known)
        common, surprises, drift = _common_moves(changes, reach**2, dates)
        own = changes - common
        target = (own / reach).clip(*np.quantile(own / reach, [TRIMMED, 1 - TRIMMED])) * reach
        target -= reach**2 * target.sum() / (reach**2).sum()
        out_of_fold, slopes, trees = np.empty(len(rows)), [], []
        for fold in range(FOLDS):
            train, test = folds != fold, folds == fold
            ridge = np.diag([self.penalty * copies] * scaled.shape[1] + [1e-6])
            slopes.append(
                np.linalg.solve(
                    linear[train].T @ linear[train] + ridge, linear[train].T @ target[train]
                )
            )
            trees.append(
                self._grow(scaled[train], target[train], copies, seed + fold, "l2", self.trees)
            )
            out_of_fold[test] = (linear[test] @ slopes[-1] + trees[-1].predict(scaled[test])) / 2

        errors, spreads, spread = own - out_of_fold, np.empty(len(rows)), []
        for fold in range(FOLDS):
            train, test = folds != fold, folds == fold
            sizes = np.abs(errors[train]) / reach[train] + 1e-3
            spread.append(
                self._grow(scaled[train], sizes, 3 * copies, seed, "gamma", self.trees // 3)
            )
            spreads[test] = spread[-1].predict(scaled[test]) * reach[test]
        recent = dates >= dates.max() - CALIBRATION_DAYS
        fell, classifier = (changes <= known["fall"].to_numpy())[recent], None
        if min(fell.sum(), (~fell).sum()) >= FEWEST_DOWNGRADES * copies:
            classifier = LogisticRegression().fit(
                _odds_inputs(out_of_fold + drift * reach**2, spreads, known)[recent], fell
            )
        # Errors shrink and swell with a provider's method, so the bounds follow the newest ones.
        newest = max((dates > dates.max() - INTERVAL_DAYS).sum(), round(FEWEST_FOR_BOUNDS * copies))
        # The next common move may be any past surprise, in either direction.
        drawn = np.random.default_rng(seed).choice([*surprises, *-surprises], len(rows))
        bounds = np.quantile(((errors + drawn * reach**2) / spreads)[-newest:], [0.05, 0.95])
        return Fitted(
            scaler, drift, np.mean(slopes, axis=0), trees, spread, bounds, classifier, fell.mean()
        )

    def predict(self, fitted: Fitted, inputs: pl.DataFrame, first: int) -> Array:
        rows = inputs[first:]
        scaled = fitted.scaler(rows)
        by_trees, spreads = (
            np.mean([trees.predict(scaled) for trees in folds], axis=0)
            for folds in (fitted.trees, fitted.spread)
        )
        spreads *= _reach(rows)
        change = (_linear(scaled, rows) @ fitted.slopes + by_trees) / 2
        change += fitted.drift * rows["years_ahead"].to_numpy()
        chance = np.full(len(change), fitted.base_rate)
        if fitted.classifier:
            chance = fitted.classifier.predict_proba(_odds_inputs(change, spreads, rows))[:, 1]
        return np.column_stack([change, change[:, None] + np.outer(spreads, fitted.bounds), chance])

    def explain(self, fitted: Fitted, inputs: pl.DataFrame) -> list[pl.DataFrame]:
        scaled = fitted.scaler(inputs)
        by_trees = np.mean(
            [trees.predict(scaled, pred_contrib=True) for trees in fitted.trees], axis=0
        )
        shap = (_linear(scaled, inputs) * fitted.slopes + by_trees)[:, :-1] / 2
        found = dict(zip(fitted.scaler.names, shap.T, strict=True))
        # Every pool answers with the same columns, whichever of them it has data for.
        names, zeros = inputs.drop(BOOKKEEPING).columns, np.zeros(len(shap))
        return [pl.DataFrame({name: found.get(name, zeros) for name in names})]

    def _grow(
        self, inputs: Array, target: Array, copies: float, seed: int, objective: str, trees: int
    ) -> Any:
        import lightgbm

        settings = {
            "objective": objective,
            "learning_rate": self.learning_rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": round(self.firm_years_per_leaf * copies),
            "feature_fraction": 0.4,
            "extra_trees": True,
            "max_bin": 31,
            "force_col_wise": True,
            "seed": seed,
            "num_threads": 1,
            "verbose": -1,
        }
        return lightgbm.train(settings, lightgbm.Dataset(inputs, target), trees)


def _common_moves(
    changes: Array, years: Array, dates: NDArray[np.datetime64]
) -> tuple[Array, Array, float]:
    """Each row's share of its origin's mean change; how far that mean, as a yearly rate, was
    from the drift known a year before; and the drift now."""
    origins, cohort = np.unique(dates, return_inverse=True)
    weights = np.bincount(cohort, years)
    rates = np.bincount(cohort, changes) / weights
    age = (origins[-1] - origins) / np.timedelta64(365, "D")
    weights *= 0.5 ** (age / DRIFT_HALF_LIFE_YEARS)
    earlier = (age[None, :] > age[:, None] + 0.9) * weights
    expected = earlier @ rates / earlier.sum(axis=1).clip(1e-12)
    return rates[cohort] * years, (rates - expected)[cohort], np.average(rates, weights=weights)


def _linear(scaled: Array, rows: pl.DataFrame) -> Array:
    """A monthly score has only the rest of the year in which to move."""
    return (
        np.column_stack([scaled.clip(-4, 4), np.ones(len(scaled))])
        * rows[["years_ahead"]].to_numpy()
    )


def _reach(rows: pl.DataFrame) -> Array:
    """Errors grow with the root of the time ahead, as a random walk's do."""
    return rows["years_ahead"].sqrt().to_numpy()


def _odds_inputs(change: Array, spreads: Array, rows: pl.DataFrame) -> Array:
    return np.column_stack(
        [change / spreads, rows["fall"].to_numpy() / spreads, np.log(spreads)]
    ).clip(-10, 10)
