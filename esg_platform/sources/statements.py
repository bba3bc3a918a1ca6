"""Yearly statements from Yahoo Finance."""

import polars as pl
import yfinance as yf

FIELDS = {
    "TotalRevenue": "revenue",
    "OperatingIncome": "operating_income",
    "NetIncome": "net_income",
    "TotalAssets": "total_assets",
    "TotalLiabilitiesNetMinorityInterest": "total_liabilities",
    "TotalDebt": "total_debt",
    "StockholdersEquity": "equity",
    "OperatingCashFlow": "operating_cash_flow",
    "CapitalExpenditure": "capex",
}
SCHEMA = {"field": pl.String, "period_end": pl.Date, "value": pl.Float64}


def read_statements(ticker: yf.Ticker) -> pl.DataFrame:
    """About four years, in the reporting currency. A fund has none."""
    rows = [
        # Yahoo shows capital expenditure as an outflow; vendors' files show it as an amount.
        (FIELDS[item], period.date(), abs(value) if FIELDS[item] == "capex" else value)
        for statement in (
            ticker.get_income_stmt(),
            ticker.get_balance_sheet(),
            ticker.get_cash_flow(),
        )
        for item, values in statement.iterrows()
        if item in FIELDS
        for period, value in values.dropna().items()
    ]
    return pl.DataFrame(rows, SCHEMA, orient="row").unique(["field", "period_end"], keep="first")
