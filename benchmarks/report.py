"""`esg report` on the 45 real symbols, and on eleven copies of each."""

import duckdb

from benchmarks.common import esg, query, reference_data, scratch_project, timed
from esg_platform.project import Project

COPIES = 11
WITH_SYMBOLS = """
select schema_name || '.' || table_name from duckdb_tables()
inner join duckdb_columns() using (schema_name, table_name)
where column_name = 'symbol' and schema_name != 'raw'
"""
SIZE = """
select (select count(distinct symbol) from forecasts.origins),
    (select count(*) from forecasts.volatility) + (select count(*) from forecasts.risk)
"""


def multiply_symbols(project: Project) -> None:
    """Copying rows takes a fraction of the time of forecasting as many."""
    with duckdb.connect(project.warehouse) as warehouse:
        warehouse.sql("set enable_progress_bar = false")
        for (table,) in warehouse.sql(WITH_SYMBOLS).fetchall():
            warehouse.sql(
                f"insert into {table} select own.* replace (symbol || '-' || copy as symbol) "
                f"from {table} as own, range(1, {COPIES}) as copies(copy) where symbol != '(all)'"
            )


def measure(project: Project) -> None:
    seconds, _ = timed(lambda: esg(project, "report"), repeats=3)
    symbols, rows = query(project, SIZE).row(0)
    size = project.report.stat().st_size / 1e6
    print(f"{symbols} symbols, {rows:,} forecasts: {seconds:.1f} s, {size:.1f} MB", flush=True)


def main() -> None:
    with scratch_project() as project:
        data = reference_data()
        esg(project, "import", "macro", *data.glob("macro/*.csv"))
        esg(project, "import", "prices", *data.glob("prices/us/*"), *data.glob("prices/etf/*"))
        esg(project, "refresh")
        measure(project)
        multiply_symbols(project)
        measure(project)
