"""SGM-BRR: a random forest, GBDT, XGBoost and LightGBM, stacked under Bayesian ridge."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from esg_platform.digest import seed_of
from esg_platform.features.arrays import Array
from esg_platform.models.base import FitError, Model, Training
from esg_platform.models.scores import FACT
from esg_platform.models.scores.inputs import Scaler

# Trees and depth of each learner, and the meta-learner's settings, from the paper's table 5.
LEARNERS = {"rf": (160, 12), "gbdt": (62, 6), "xgboost": (36, 5), "lightgbm": (63, 12)}
RIDGE = {"max_iter": 330, "alpha_1": 6e-5, "alpha_2": 5e-5, "lambda_1": 9e-5, "lambda_2": 1e-5}
PAPER_FIELDS = [
    "financial_expenses", "company_size", "leverage", "eps", "pe_ratio", "total_assets",
    "total_liabilities", "share_capital", "net_income", "current_assets", "roa", "beta",
    "employees", "directors", "female_directors_share", "independent_directors",
    "carbon_emissions", "carbon_per_capita", "carbon_intensity",
]  # fmt: skip
FOLDS, QUICK_FOLDS = 10, 3
FEWEST_ROWS = 100
MOST_NIGHTLY_ROWS = 5000


def learner(name: str, trees: int, depth: int, seed: int) -> Any:
    from lightgbm import LGBMRegressor
    from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
    from xgboost import XGBRegressor

    kinds: dict[str, tuple[Any, dict[str, Any]]] = {
        "rf": (RandomForestRegressor, {}),
        "gbdt": (GradientBoostingRegressor, {}),
        "xgboost": (XGBRegressor, {"n_jobs": 1}),
        "lightgbm": (LGBMRegressor, {"n_jobs": 1, "verbose": -1, "importance_type": "gain"}),
    }
    kind, own = kinds[name]
    return kind(n_estimators=trees, max_depth=depth, random_state=seed, **own)


@dataclass(frozen=True)
class BaseLearners:
    fitted: dict[str, Any]
    out_of_fold: Array  # a column a learner

    def predict(self, inputs: Array) -> Array:
        return np.column_stack([model.predict(inputs) for model in self.fitted.values()])


def fit_base_learners(
    inputs: Array,
    target: Array,
    seed: int,
    sizes: Mapping[str, tuple[int, int]] = LEARNERS,
    quick: bool = False,
) -> BaseLearners:
    """`quick` fits the same learners, and finds their errors with 13 fits instead of 44: by three
    folds, and for the forest from the rows that each tree left out."""
    from sklearn.model_selection import KFold, cross_val_predict

    models = {name: learner(name, *size, seed) for name, size in sizes.items()}
    models["rf"].set_params(oob_score=quick)
    fitted = {name: model.fit(inputs, target) for name, model in models.items()}
    folds = KFold(QUICK_FOLDS if quick else FOLDS, shuffle=True, random_state=seed)
    out_of_fold = [
        model.oob_prediction_
        if quick and name == "rf"
        else cross_val_predict(model, inputs, target, cv=folds)
        for name, model in fitted.items()
    ]
    return BaseLearners(fitted, np.column_stack(out_of_fold))


def paper_inputs(panel: pl.DataFrame) -> pl.DataFrame:
    """The last score, the industry as a number, and the fields of the paper that there are."""
    # A number that depends on the name alone, so that a new industry renumbers no other.
    numbers = {name: seed_of(name) % 1000 for name in panel["sector"].drop_nulls().unique()}
    industry = pl.col("sector").replace_strict(numbers, default=None, return_dtype=pl.Float64)
    facts = [FACT + field for field in PAPER_FIELDS if FACT + field in panel.columns]
    return panel.select("level", *facts, industry=industry)


@dataclass(frozen=True)
class Stack(Model):
    pooled = True
    min_rows = 0

    @staticmethod
    def inputs(panel: pl.DataFrame) -> pl.DataFrame:
        return paper_inputs(panel).hstack(panel.select("firm_year"))

    def fit(self, training: Training, seed: int) -> Any:
        from sklearn.linear_model import BayesianRidge

        # One row a firm-year, as in the paper: copies would sit on both sides of its folds.
        known = training.inputs.with_columns(change=training.targets[:, 0]).drop_nans("change")
        known = known.unique("firm_year", keep="last", maintain_order=True).tail(MOST_NIGHTLY_ROWS)
        if known.height < FEWEST_ROWS:
            raise FitError(f"it needs {FEWEST_ROWS} firm-years with a known next score")
        scaler = Scaler.of(known.drop("firm_year", "change"))
        target = (known["level"] + known["change"]).to_numpy()
        base = fit_base_learners(scaler(known), target, seed, quick=True)
        return scaler, base, BayesianRidge(**RIDGE).fit(base.out_of_fold, target)

    def predict(self, fitted: Any, inputs: pl.DataFrame, first: int) -> Array:
        scaler, base, ridge = fitted
        rows = inputs[first:]
        return (ridge.predict(base.predict(scaler(rows))) - rows["level"].to_numpy())[:, None]
