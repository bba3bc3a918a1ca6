"""Out-of-sample track records."""

from esg_platform.warehouse.table import Table
from esg_platform.warehouse.tables import columns as c

POOLED = "(all)"
SYMBOL_OR_POOL = c.SYMBOL.named("symbol", f"The security, or {POOLED} for all of them together.")
ORIGINS = c.count("origins", "Forecasts scored.")
P_VALUE = c.number("p_value", "Two-sided Diebold-Mariano p-value against the baseline.", 0, 1)
VERDICT = c.text(
    "verdict",
    "The comparison with the baseline, at the 5% level.",
    "baseline",
    "better",
    "worse",
    "no evidence",
    "too little data",
)

VOLATILITY = Table(
    "metrics.volatility",
    "Each volatility model beside gjr_garch, on the origins that both forecast.",
    key=(SYMBOL_OR_POOL, c.HORIZON_DAYS, c.MODEL),
    values=(
        ORIGINS,
        c.number("qlike", "Mean of y/f - ln(y/f) - 1, for realised and forecast variance.", 0),
        c.number("rmse", "Root mean squared error of annualised volatility.", 0),
        c.number("qlike_ratio", "qlike over the baseline's. Below 1 is better.", 0),
        c.number("rmse_ratio", "rmse over the baseline's. Below 1 is better.", 0),
        c.number("dm_statistic", "Diebold-Mariano statistic on QLIKE. Negative is better."),
        P_VALUE,
        VERDICT,
        c.number("coverage", "Share of outcomes inside the 90% interval.", 0, 1),
    ),
)
