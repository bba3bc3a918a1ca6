"""Sets models beside a baseline: for each symbol, and for all of them together."""

from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from esg_platform.evaluation.comparison import diebold_mariano
from esg_platform.evaluation.confidence_set import confidence_p_values

POOLED = "(all)"
FEWEST_PERIODS = 20
Scores = dict[str, Any]


def league(
    forecasts: Mapping[str, pl.DataFrame],
    baseline: str,
    overlap: int,
    summarise: Callable[[pl.DataFrame, bool], Scores],
    each_symbol: bool = True,
) -> list[Scores]:
    """Each model's frame has `symbol`, `period`, `in_pool` and `loss`, by symbol and period.

    `summarise` gets one symbol's rows or the pool's, with the baseline's columns as `*_baseline`.
    Securities move together, so pooled tests first average the symbols of each period.
    """
    scores: list[Scores] = []
    if baseline not in forecasts:
        return scores
    confidence = _confidence(forecasts, overlap)
    difference = pl.col("loss") - pl.col("loss_baseline")
    for model, own in forecasts.items():
        rows = own.join(
            forecasts[baseline], on=["symbol", "period"], suffix="_baseline", maintain_order="left"
        )
        rows = rows.with_columns(difference=difference)
        parts = rows.partition_by("symbol", as_dict=True) if each_symbol else {}
        groups = {str(key[0]): group for key, group in parts.items()}
        if rows["in_pool"].any():
            groups[POOLED] = rows.filter("in_pool")
        for symbol, group in groups.items():
            is_pool = symbol == POOLED
            by_period = by_date(group, pl.mean("difference")) if is_pool else group
            test = diebold_mariano(by_period["difference"].to_numpy(), overlap)
            verdict = {
                "dm_statistic": test.statistic,
                "p_value": test.p_value,
                "verdict": test.verdict,
            }
            scores.append(
                {"symbol": symbol, "model": model, "origins": group.height}
                | {"mcs_p_value": confidence.get(model) if is_pool else None}
                | ({"verdict": "baseline"} if model == baseline else verdict)
                | summarise(group, is_pool)
            )
    return scores


def by_date(rows: pl.DataFrame, *means: pl.Expr) -> pl.DataFrame:
    return rows.group_by("period").agg(*means).sort("period")


def _confidence(forecasts: Mapping[str, pl.DataFrame], overlap: int) -> dict[str, float]:
    """On the origins that every model forecast."""
    first, *others = (
        rows.filter("in_pool").select("symbol", "period", **{model: "loss"})
        for model, rows in forecasts.items()
    )
    for other in others:
        first = first.join(other, on=["symbol", "period"], maintain_order="left")
    losses = by_date(first, pl.mean(*forecasts)).drop("period")
    if losses.height < FEWEST_PERIODS * overlap:
        return {}
    return dict(zip(forecasts, confidence_p_values(losses.to_numpy(), overlap), strict=True))
