"""Forecasts as today's inputs give them, and the ledger of what was really issued."""

from esg_platform.warehouse.table import Column, Table
from esg_platform.warehouse.tables import columns as c
from esg_platform.warehouse.tables.features import PORTFOLIO_FACTS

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

DRIVERS = Table(
    "forecasts.volatility_drivers",
    "What moves each newest ensemble forecast away from the symbol's usual volatility, by the "
    "pooled members' SHAP values.",
    key=(
        c.SYMBOL,
        c.HORIZON_DAYS,
        c.text("driver", "A group of inputs, such as earnings or market."),
    ),
    values=(
        c.ORIGIN_DATE,
        c.number("effect", "On log volatility: 0.1 raises the forecast by about 10%."),
        c.number("change", "The effect less that of the session before."),
        Column("rank", "INTEGER", "1 for the largest absolute effect.", low=1),
    ),
)

RISK = Table(
    "forecasts.risk",
    "Walk-forward value at risk and expected shortfall for every origin since backtest_start.",
    key=(c.SYMBOL_OR_PORTFOLIO, c.ORIGIN_DATE, c.HORIZON_DAYS, c.LEVEL, c.MODEL),
    values=(
        Column("value_at_risk", "DOUBLE", "The loss exceeded with probability 1 - level.", True, 0),
        Column("expected_shortfall", "DOUBLE", "The mean loss beyond value_at_risk.", True, 0),
    ),
    by_date="origin_date",
)

PORTFOLIOS = Table(
    "forecasts.portfolios",
    "Each portfolio's volatility for every origin since backtest_start, and what then happened.",
    key=(c.PORTFOLIO, c.ORIGIN_DATE, c.HORIZON_DAYS),
    values=(
        VOLATILITY.values[0],
        *PORTFOLIO_FACTS,
        Column("end_date", "DATE", "The last session of the horizon, once it has passed."),
        c.number("realised_return", "Simple return over the horizon, once it has passed.", -1),
    ),
    by_date="origin_date",
)

CONTRIBUTIONS = Table(
    "forecasts.contributions",
    "Each holding's weight and share of risk at its portfolio's newest origin.",
    key=(c.PORTFOLIO, c.SYMBOL, c.HORIZON_DAYS),
    values=(
        c.ORIGIN_DATE,
        c.number("weight", "Share of the portfolio's value; NULL for a quantity without a price."),
        c.number("risk_share", "Share of the variance, currency included; NULL without a price."),
    ),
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
RISK_LEDGER = ledger_of(RISK)
