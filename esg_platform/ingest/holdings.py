"""core.holdings: the lists of holdings that are in force."""

import polars as pl

from esg_platform.ingest.deliveries import in_force
from esg_platform.warehouse.steps import Run, step
from esg_platform.warehouse.tables import core, raw


@step(reads=[raw.HOLDINGS, core.ALIASES], writes=[core.HOLDINGS])
def list_holdings(run: Run) -> None:
    """A newer list replaces a whole list of the same date. An undated one replaces all."""
    import_id, is_undated = pl.col("import_id"), pl.col("date").is_null()
    is_replaced = import_id < import_id.filter(is_undated).max().over("portfolio").fill_null(0)
    is_outdated = is_undated & (import_id < import_id.max().over("portfolio"))
    cash = pl.concat_str("symbol", "currency", separator=" ", ignore_nulls=True)
    holdings = (
        in_force(run.store, raw.HOLDINGS)
        .with_columns(
            symbol=pl.when(symbol="CASH").then(cash).otherwise("symbol"),
        )
        .filter(~is_replaced, ~is_outdated, import_id == import_id.max().over("portfolio", "date"))
        .group_by("portfolio", "symbol", "date")
        .agg(
            pl.when(pl.col(name).count() > 0).then(pl.sum(name)) for name in ("weight", "quantity")
        )
    )
    run.store.replace(core.HOLDINGS, holdings)
