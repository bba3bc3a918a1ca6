"""The out-of-sample metrics of the volatility and risk forecasts."""

from typing import Any

import polars as pl

from esg_platform.evaluation.league import Scores
from esg_platform.evaluation.risk import score_risk, separate_windows
from esg_platform.evaluation.volatility import score_volatility
from esg_platform.forecasts.portfolios import PREFIX
from esg_platform.models import risk, volatility
from esg_platform.models.risk.registry import BASELINE as RISK_BASELINE
from esg_platform.models.volatility.registry import BASELINE as VOLATILITY_BASELINE
from esg_platform.warehouse.steps import Run, step
from esg_platform.warehouse.table import Table
from esg_platform.warehouse.tables import features, forecasts, metrics


def _outcomes(run: Run, horizon: int) -> pl.DataFrame:
    outcomes = run.store.read(features.OUTCOMES, horizon_days=horizon).drop("horizon_days")
    return outcomes.with_columns(in_pool=~pl.col("symbol").str.starts_with(PREFIX))


def _beside(run: Run, table: Table, outcomes: pl.DataFrame, **part: Any) -> dict[str, pl.DataFrame]:
    """Each model's forecasts with their outcomes, in the outcomes' order."""
    stored = run.store.read(table, f"* exclude ({', '.join(part)})", ordered=False, **part)
    by_model = stored.partition_by("model", as_dict=True, include_key=False)
    return {
        str(model): outcomes.join(rows, on=["symbol", "origin_date"], maintain_order="left")
        for (model,), rows in sorted(by_model.items())
    }


def _store(run: Run, table: Table, scores: list[Scores]) -> None:
    run.store.replace(table, pl.DataFrame(scores, schema=table.schema))


@step(reads=[forecasts.VOLATILITY, features.OUTCOMES], writes=[metrics.VOLATILITY])
def score_volatility_models(run: Run) -> None:
    scores = []
    for horizon in volatility.HORIZONS:
        outcomes = _outcomes(run, horizon).with_columns(period="origin_date")
        rows = _beside(run, forecasts.VOLATILITY, outcomes, horizon_days=horizon)
        scores += [
            {"horizon_days": horizon} | score
            for score in score_volatility(rows, VOLATILITY_BASELINE, horizon)
        ]
    _store(run, metrics.VOLATILITY, scores)


@step(reads=[forecasts.RISK, features.OUTCOMES, forecasts.PORTFOLIOS], writes=[metrics.RISK])
def score_risk_models(run: Run) -> None:
    scores = []
    for horizon in risk.HORIZONS:
        portfolios = run.store.read(forecasts.PORTFOLIOS, horizon_days=horizon).drop_nulls(
            "end_date"
        )
        outcomes = pl.concat(
            [
                _outcomes(run, horizon),
                portfolios.select(
                    "origin_date",
                    "end_date",
                    "realised_return",
                    symbol=PREFIX + pl.col("portfolio"),
                    in_pool=False,
                ),
            ],
            how="diagonal",
        )
        windows = separate_windows(outcomes, horizon)
        for level in risk.LEVELS:
            case = {"horizon_days": horizon, "level": level}
            rows = _beside(run, forecasts.RISK, windows, **case)
            scores += [case | score for score in score_risk(rows, RISK_BASELINE, horizon, level)]
    _store(run, metrics.RISK, scores)
