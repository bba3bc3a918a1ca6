"""A score from fundamentals, sector and country alone, validated on firms left out of training."""

from typing import Any

import numpy as np
import polars as pl

FEWEST_FIRMS = 50
FOLDS = 5
GROUPS = ["sector", "country"]


def estimate_unrated(rated: pl.DataFrame, unrated: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Both have a row a firm; `rated` also has `last_score`."""
    from lightgbm import LGBMRegressor
    from sklearn.model_selection import KFold, cross_val_predict

    both = pl.concat([rated.drop("last_score"), unrated]).drop("symbol")
    inputs = both.with_columns(pl.col(GROUPS).rank("dense")).cast(pl.Float64).to_numpy()
    known, target = inputs[: rated.height], rated["last_score"].to_numpy()
    trees = LGBMRegressor(
        n_estimators=150,
        learning_rate=0.04,
        num_leaves=8,
        min_child_samples=10,
        colsample_bytree=0.5,
        random_state=seed,
        n_jobs=1,
        verbose=-1,
    )
    groups: dict[str, Any] = {"categorical_feature": [both.columns.index(name) for name in GROUPS]}
    errors = target - cross_val_predict(
        trees, known, target, cv=KFold(FOLDS, shuffle=True, random_state=seed), params=groups
    )
    score = trees.fit(known, target, **groups).predict(inputs[rated.height :])
    values = np.add.outer(score, [0, *np.quantile(errors, [0.05, 0.95])]).clip(
        target.min(), target.max()
    )
    return pl.DataFrame(values, ["score", "lower", "upper"], orient="row").with_columns(
        unrated["symbol"],
        rmse_left_out=np.sqrt(np.mean(errors**2)),
        rmse_of_mean=target.std(ddof=1),
    )
