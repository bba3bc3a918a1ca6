"""core.securities: the newest fact from any source about each symbol."""

from esg_platform.warehouse.steps import Run, step
from esg_platform.warehouse.tables import core, raw

NEWEST_FACTS = """
with facts as (
    from raw.securities
    union all by name
    select import_id, symbol, arg_max(currency, date) as currency from raw.prices group by all
)
select
    symbol,
    arg_max(facts.name, import_id) as name,
    arg_max(isin, import_id) as isin,
    arg_max(sector, import_id) as sector,
    arg_max(country, import_id) as country,
    arg_max(currency, import_id) as currency,
    bool_or(source = 'simulated') as is_simulated
from facts join ops.imports using (import_id)
where withdrawn_at is null
group by symbol
"""


@step(reads=[raw.SECURITIES, raw.PRICES], writes=[core.SECURITIES])
def list_securities(run: Run) -> None:
    run.store.replace(core.SECURITIES, run.store.query(NEWEST_FACTS))
