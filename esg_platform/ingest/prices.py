"""core.prices and core.returns, from every source's bars."""

from esg_platform.features.chaining import SERIES
from esg_platform.features.cleaning import clean, keep_stored_ratios
from esg_platform.warehouse.steps import Run, step
from esg_platform.warehouse.tables import core, raw

# A source is one file, or all of Yahoo's downloads, of which the newest holds for each date.
# Sources with an adjusted close come first, then files before downloads, then the newest.
RANKED_BARS = """
with series as (
    select symbol, frequency, import_id, count(adjusted_close) > 0 as is_adjusted
    from raw.prices
    group by all
)
select
    symbol, frequency, import_id, name as source,
    dense_rank() over (
        order by not is_adjusted, source != 'file', if(source = 'file', -import_id, 0), source
    )::integer as precedence
from series join ops.imports using (import_id)
where withdrawn_at is null
"""


@step(reads=[raw.PRICES], writes=[core.PRICES, core.RETURNS])
def clean_prices(run: Run) -> None:
    bars = run.store.query("select * exclude (currency) from raw.prices").join(
        run.store.query(RANKED_BARS), on=[*SERIES, "import_id"], maintain_order="left"
    )
    cleaned = clean(bars)
    run.store.replace(core.PRICES, cleaned.bars)
    stored = run.store.query("from core.returns")
    run.store.replace(core.RETURNS, keep_stored_ratios(cleaned.bars, stored))
    run.report_all(cleaned.issues)
