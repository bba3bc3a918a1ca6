"""Gradient-boosted trees with the gamma objective, whose deviance is QLIKE."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from esg_platform.features.arrays import Array
from esg_platform.models.volatility import HORIZONS
from esg_platform.models.volatility.pooled import Pooled, Sample

# These describe whole market regimes, of which history has few. At the longest horizon, trees
# would memorise them.
SLOW_REGIME = [
    "market__recent_volatility_range_20", "market__recent_volatility_squares_6",
    "market__recent_volatility_gaps", "market__long_run_history", "market__returns_21",
    "market__returns_63", "vix__level", "vix__slow",
]  # fmt: skip


@dataclass(frozen=True)
class Trees(Pooled):
    min_rows = 5000

    # More and slower trees cost twice the time, and barely improve the ensemble before 2020.
    trees: int = 60
    learning_rate: float = 0.15
    leaves: int = 16
    rows_per_leaf: int = 300

    def settings(self, seed: int) -> dict[str, Any]:
        """Under the names that both libraries know."""
        return {
            "learning_rate": self.learning_rate,
            "max_leaves": self.leaves,
            "colsample_bytree": 0.35,
            "subsample": 0.3,
            "max_bin": 31,
            "reg_lambda": 50,
            "seed": seed,
            "nthread": 1,
        }


@dataclass(frozen=True)
class LightGbm(Trees):
    def learn(self, sample: Sample) -> list[Any]:
        import lightgbm

        settings = self.settings(sample.seed) | {
            "objective": "gamma",
            "min_data_in_leaf": self.rows_per_leaf,
            "bagging_freq": 5,
            "bin_construct_sample_cnt": 10_000,
            "force_col_wise": True,
            "verbose": -1,
        }
        rows = lightgbm.Dataset(sample.inputs, params=settings).construct()
        return [
            lightgbm.train(settings | {"feature_contri": used}, rows.set_label(target), self.trees)
            for used, target in zip(_usable(sample), sample.targets.T.copy(), strict=True)
        ]

    def log_ratios(self, learned: list[Any], inputs: Array) -> Array:
        rows = np.ascontiguousarray(inputs)
        # The number of threads is one setting for the whole process, and others may be fitting.
        return np.column_stack([one.predict(rows, raw_score=True, nthread=1) for one in learned])

    def contributions(self, learned: list[Any], inputs: Array) -> list[Array]:
        return [trees.predict(inputs, pred_contrib=True)[:, :-1] for trees in learned]


@dataclass(frozen=True)
class XgBoost(Trees):
    def learn(self, sample: Sample) -> list[Any]:
        import xgboost

        settings = self.settings(sample.seed) | {
            "objective": "reg:gamma",
            "min_child_weight": self.rows_per_leaf,
            "grow_policy": "lossguide",
        }
        return [
            xgboost.train(settings, xgboost.DMatrix(sample.inputs * used, target), self.trees)
            for used, target in zip(_usable(sample), sample.targets.T, strict=True)
        ]

    def log_ratios(self, learned: list[Any], inputs: Array) -> Array:
        margins = [trees.inplace_predict(inputs, predict_type="margin") for trees in learned]
        return np.column_stack(margins)


def _usable(sample: Sample) -> list[list[int]]:
    """For each horizon, 1 for each input that its trees may split on and 0 for the others."""
    return [
        [int(horizon < max(HORIZONS) or name not in SLOW_REGIME) for name in sample.names]
        for horizon in HORIZONS
    ]
