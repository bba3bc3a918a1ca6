"""The steps that turn raw tables into core tables. An import runs them too, without Dagster."""

from esg_platform.ingest.imports import list_unused_cells
from esg_platform.ingest.macro import date_macro
from esg_platform.ingest.prices import clean_prices
from esg_platform.ingest.securities import list_securities

CORE_STEPS = [list_unused_cells, list_securities, clean_prices, date_macro]
