"""Scores forecasts of ESG scores and of downgrades."""

from collections.abc import Mapping

import polars as pl

from esg_platform.evaluation.league import Scores, league


def score_score_forecasts(forecasts: Mapping[str, pl.DataFrame], baseline: str) -> list[Scores]:
    """The frames have the forecasts' columns, `outcome` and `fell`. A period is a year."""
    chance, fell = pl.col("downgrade_probability"), pl.col("fell")
    losses = {
        "loss": (pl.col("score") - pl.col("outcome")) ** 2,
        "brier": (chance - fell) ** 2,
        # Letters are whole steps, so an interval can end exactly on one.
        "is_covered": pl.col("outcome").is_between(pl.col("lower") - 1e-9, pl.col("upper") + 1e-9),
    }
    falls, others = (
        fell.filter(chance.is_not_null()).sum(),
        (~fell).filter(chance.is_not_null()).sum(),
    )
    ranks_of_falls = chance.rank().filter(fell).sum()

    def summarise(rows: pl.DataFrame, is_pool: bool) -> Scores:
        return (
            rows.select(
                rmse=pl.mean("loss").sqrt(),
                rmse_ratio=(pl.mean("loss") / pl.mean("loss_baseline")).sqrt(),
                coverage=pl.mean("is_covered"),
                downgrade_rate=fell.mean(),
                mean_probability=chance.mean(),
                brier=pl.mean("brier"),
                brier_ratio=pl.mean("brier") / pl.mean("brier_baseline"),
                auc=(ranks_of_falls - falls * (falls + 1.0) / 2) / (falls * 1.0 * others),
            )
            .select(pl.when(pl.all().is_finite()).then(pl.all()))
            .row(0, named=True)
        )

    rows = {name: found.with_columns(**losses) for name, found in forecasts.items()}
    return league(rows, baseline, 1, summarise, each_symbol=False)
