"""Why each symbol's newest volatility forecast is where it is, and why it moved."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from esg_platform.evaluation.walk_forward import Forecasts
from esg_platform.features.arrays import Array
from esg_platform.models.volatility import HORIZONS, ensemble


def rows_to_explain(rows: pl.DataFrame) -> NDArray[np.uint32]:
    """Each symbol's last two origins."""
    return rows.with_row_index().group_by("symbol").tail(2)["index"].sort().to_numpy()


def drivers(
    rows: pl.DataFrame,
    explained: NDArray[np.uint32],
    results: Mapping[str, Forecasts],
    variances: Mapping[str, Array],
) -> pl.DataFrame:
    """The members' contributions to log variance, weighted by their shares and added by driver."""
    members = {name: variances[name][explained] for name in ensemble.MEMBERS}
    shares = ensemble.shares(members, results["regression"].training_years()[explained])
    effects = [
        terms.unpivot(index="row", variable_name="input").select(
            "row",
            horizon_days=horizon,
            driver=pl.col("input").str.split("__").list.first().str.replace("_", " "),
            # Volatility is the root of variance.
            effect=pl.col("value")
            * np.tile(shares[name][explained.searchsorted(terms["row"]), column], terms.width - 1)
            / 2,
        )
        for name in shares
        for column, (horizon, terms) in enumerate(
            zip(HORIZONS, results[name].contributions, strict=False)
        )
    ]
    if not effects:
        return pl.DataFrame()
    key, effect = ["symbol", "horizon_days", "driver"], pl.col("effect")
    origins = rows.select("symbol", origin_date="date").with_row_index("row")[explained]
    return (
        pl.concat(effects)
        .join(origins, on="row", maintain_order="left")
        .group_by(*key, "origin_date")
        .agg(effect.sum())
        .sort("origin_date")
        .group_by(key)
        .agg(pl.last("origin_date", "effect"), change=effect.diff().last())
        .sort("driver")
        .with_columns(
            rank=effect.abs().rank("ordinal", descending=True).over("symbol", "horizon_days")
        )
    )
