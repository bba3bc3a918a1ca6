"""The steps that turn raw tables into core tables. An import runs them too, without Dagster."""

from esg_platform.ingest.holdings import list_holdings
from esg_platform.ingest.macro import date_macro
from esg_platform.ingest.prices import clean_prices
from esg_platform.ingest.scores import date_fundamentals, date_scores
from esg_platform.ingest.securities import identify_securities
from esg_platform.warehouse.steps import Run

CORE_STEPS = [
    identify_securities,
    clean_prices,
    date_macro,
    date_scores,
    date_fundamentals,
    list_holdings,
]


def publish_core(run: Run) -> None:
    for step in CORE_STEPS:
        run.execute(step)
    run.store.publish()
