"""What the score ensemble reads, and how the score models scale their inputs."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from esg_platform.features.arrays import Array
from esg_platform.features.firm_years import PILLARS
from esg_platform.models.base import FitError
from esg_platform.models.scores import FACT

BOOKKEEPING = ["fold", "firm_year", "fall"]  # carried along, but no input of a learner
SHRINKAGE = 5  # a group of this many firms shows half its gap to all firms


def score_inputs(panel: pl.DataFrame) -> pl.DataFrame:
    """An input's name is its driver, two underscores, and a detail."""
    level, change, peers = pl.col("level"), pl.col("change"), ["pool", "date"]

    def group_mean(values: pl.Expr, group: str) -> pl.Expr:
        total, count = values.sum().over(*peers, group), values.count().over(*peers, group)
        return (total + SHRINKAGE * values.mean().over(peers)) / (count + SHRINKAGE)

    series = ["pool", "symbol"]
    firm = ["provider", "scale", "symbol", "date"]
    own = {
        "level": level - level.mean().over(peers),
        "change": change,
        "gap": level - pl.col("own_level"),
    }
    pillars = {
        f"other_pillars__{pillar}_{name}": pl.when(pl.col("pillar") == pillar)
        .then(name)
        .max()
        .over(firm)
        for pillar in PILLARS
        for name in own
    }
    facts = sorted(name for name in panel.columns if name.startswith(FACT))
    rows = panel.select(
        *BOOKKEEPING,
        *firm,
        "pillar",
        "pool",
        "years_ahead",
        **own,
        score_level__own=level,
        score_level__is_worst=level == 0,
        score_level__squared=level**2,
        own_history__change=change,
        own_history__size=change.abs(),
        own_history__earlier=pl.col("earlier"),
        own_history__quarter=pl.col("quarter"),
        own_history__gap=own["gap"],
        own_history__recent_gap=(level - level.ewm_mean(half_life=6)).over(series),
        own_history__below_peak=(level - level.cum_max()).over(series),
        own_history__above_low=(level - level.cum_min()).over(series),
        own_history__swings=change.abs().ewm_mean(half_life=12, ignore_nulls=True).over(series),
        own_history__years=(1 + pl.col("years_rated")).log(),
        own_history__is_new=pl.col("years_rated") < 1,
        sector__gap=level - group_mean(level, "sector"),
        sector__change=group_mean(change, "sector") - change.mean().over(peers),
        country__gap=level - group_mean(level, "country"),
        country__change=group_mean(change, "country") - change.mean().over(peers),
        **{
            name.replace(FACT, "fundamentals__"): (
                pl.col(name).rank() / (pl.col(name).count() + 1)
            ).over(peers)
            for name in facts
        },
    )
    undisclosed = pl.col("^fundamentals__.*$").is_null().name.suffix(" undisclosed")
    rows = rows.with_columns(undisclosed, **pillars).drop(*firm, "pillar", "pool", *own)
    return rows.with_columns(pl.exclude(BOOKKEEPING).cast(pl.Float32))


@dataclass(frozen=True)
class Scaler:
    """Z-scores of the columns that vary in training. A gap becomes the training mean."""

    names: list[str]
    means: Array
    scales: Array

    @classmethod
    def of(cls, inputs: pl.DataFrame) -> "Scaler":
        names = [column.name for column in inputs if column.drop_nulls().n_unique() > 1]
        if not names:
            raise FitError("no input varies")
        values = inputs[names].cast(pl.Float64).to_numpy()
        return cls(names, np.nanmean(values, axis=0), np.nanstd(values, axis=0))

    def __call__(self, inputs: pl.DataFrame) -> Array:
        return np.nan_to_num(
            (inputs[self.names].cast(pl.Float64).to_numpy() - self.means) / self.scales
        )
