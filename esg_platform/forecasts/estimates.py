"""Estimates of the score that a provider would give a firm that it does not rate."""

import polars as pl

from esg_platform.digest import seed_of
from esg_platform.evaluation.parallel import parallel_map
from esg_platform.forecasts.firms import wide_facts
from esg_platform.models.scores.unrated import FEWEST_FIRMS, estimate_unrated
from esg_platform.warehouse.steps import Run, step
from esg_platform.warehouse.tables import core, scores

NEWEST_SCORES = """
select provider, pillar, scale, is_simulated, origin_date, symbol, last_score
from features.firm_years join core.securities using (symbol)
qualify origin_date = max(origin_date) over (partition by provider, pillar, is_simulated)
order by all
"""
FIRMS = """
select symbol, sector, country, is_simulated
from core.securities semi join core.fundamentals using (symbol) order by symbol
"""


@step(reads=[scores.FIRM_YEARS, scores.FIRM_FACTS, core.SECURITIES], writes=[scores.ESTIMATES])
def estimate_unrated_firms(run: Run) -> None:
    firms = run.store.query(FIRMS)
    firms = firms.join(wide_facts(run.store.query), on="symbol", maintain_order="left")
    ever_rated = run.store.query("select distinct provider, symbol from core.scores")
    case = ["provider", "pillar", "scale", "is_simulated", "origin_date"]
    labels, calls = [], []
    for key, rated in run.store.query(NEWEST_SCORES).partition_by(case, as_dict=True).items():
        label = dict(zip(case, key, strict=True))
        known = firms.filter(
            origin_date=label["origin_date"], is_simulated=label["is_simulated"]
        ).drop("origin_date", "is_simulated")
        unrated = known.join(
            ever_rated.filter(provider=label["provider"]),
            on="symbol",
            how="anti",
            maintain_order="left",
        )
        train = known.join(rated.select("symbol", "last_score"), on="symbol", maintain_order="left")
        if unrated.height and train.height < FEWEST_FIRMS:
            run.report(
                "not forecast",
                f"{key[0]} {key[1]}",
                f"estimates for unrated firms need {FEWEST_FIRMS} rated firms with fundamentals",
            )
        elif unrated.height:
            labels.append({name: pl.lit(value) for name, value in label.items()})
            calls.append((train, unrated, seed_of(key[:3])))
    found = parallel_map(estimate_unrated, calls, run.settings.workers)
    rows = [
        scores.ESTIMATES.conform(frame.with_columns(is_estimate=True, **label))
        for frame, label in zip(found, labels, strict=True)
    ]
    run.store.replace(scores.ESTIMATES, pl.concat([scores.ESTIMATES.empty(), *rows]))
