"""Forecasts as today's inputs give them, and the ledger of what was really issued."""

from esg_platform.warehouse.table import Column, Table
from esg_platform.warehouse.tables import columns as c

VOLATILITY = Table(
    "forecasts.volatility",
    "Walk-forward volatility forecasts for every origin since backtest_start.",
    key=(c.SYMBOL, c.ORIGIN_DATE, c.HORIZON_DAYS, c.MODEL),
    values=(
        Column("volatility", "DOUBLE", "Annualised volatility, as a fraction.", True, low=0),
        c.LOWER,
        c.UPPER,
    ),
    by_date="origin_date",
)

ORIGINS = Table(
    "forecasts.origins",
    "Each symbol's newest origin, with the dates that its forecasts run to.",
    key=(c.SYMBOL, c.HORIZON_DAYS),
    values=(
        c.ORIGIN_DATE,
        Column("target_date", "DATE", "The horizon's last session on the market's calendar."),
        Column("fresh_until", "DATE", "The origin plus the setting stale_after_days."),
    ),
)


def ledger_of(forecasts: Table) -> Table:
    return Table(
        forecasts.name.replace("forecasts.", "ledger."),
        f"The rows of {forecasts.name} that were current when a run issued them. Append-only.",
        key=(c.RUN_ID, *forecasts.key),
        values=(
            *forecasts.values,
            Column("issued_at", "TIMESTAMP", "When the run started, in UTC.", required=True),
            c.IMPORT_ID.named("last_import_id", "The newest of the imports that the run saw."),
            c.text("fit_ids", "The fits in ops.models behind the forecast, comma-separated."),
        ),
        kept=True,
    )


VOLATILITY_LEDGER = ledger_of(VOLATILITY)
