"""What the models read, and what they are scored against."""

from esg_platform.warehouse.table import Column, Table
from esg_platform.warehouse.tables import columns as c

DAILY = Table(
    "features.daily",
    "Returns, variances, indicators and macro values, as known at each session's close.",
    key=(c.SYMBOL, c.DATE),
    values=(
        c.text("market", "Securities of one market close together and may share same-day data."),
        c.LOG_RETURN,
        c.number("simple_return", "Total return since the previous kept bar.", low=-1),
        c.number("realised_variance", "The squared log return.", low=0),
        c.number("parkinson_variance", "The session's variance from its high and low.", low=0),
        c.number("garman_klass_variance", "The session's variance from all four prices.", low=0),
        c.number("overnight_return", "Log return from the previous close to the open."),
        c.number("log_volume", "Log of the volume over the first positive volume."),
        c.number("volatility_21d", "Annualised sample deviation of 21 simple returns.", low=0),
        c.number("macd", "12-day less 26-day exponential mean of the adjusted close."),
        c.number("macd_signal", "9-day exponential mean of macd."),
        c.number("rsi", "Wilder's 14-day relative strength index.", 0, 100),
        c.number("sharpe_21d", "Annualised mean over deviation of 21 simple returns."),
        c.number("vix", "The VIX, in points."),
        c.number("policy_rate", "The effective federal funds rate, in percent."),
        c.number("unemployment", "The US unemployment rate, in percent."),
        c.number("sentiment", "The University of Michigan's consumer sentiment index."),
        c.number("dollar_index", "The broad US dollar index."),
    ),
    by_date="date",
)

OUTCOMES = Table(
    "features.outcomes",
    "What happened after each origin. It looks ahead by design: never use it as an input.",
    key=(c.SYMBOL, c.ORIGIN_DATE, c.HORIZON_DAYS),
    values=(
        Column("end_date", "DATE", "The last session of the horizon.", required=True),
        c.number("realised_volatility", "Annualised root mean squared log return.", low=0),
        c.number("realised_return", "Simple return over the horizon.", low=-1),
    ),
    by_date="origin_date",
)

EXPECTED_VARIANCE = Table(
    "features.expected_variance",
    "The ensemble's forecasts as risk reads them, from five years before backtest_start.",
    key=(c.SYMBOL, c.DATE),
    values=tuple(
        c.number(f"variance_{days}", f"Expected mean daily variance over {days} sessions.", 0)
        for days in (1, 5, 21)
    ),
    by_date="date",
)

PORTFOLIO_FACTS = (
    c.number("value", "In the base currency: from quantities, or the setting portfolio_values."),
    c.number("priced_share", "Share of the invested weight with prices; NULL if unknown.", 0, 1),
    Column("is_hypothetical", "BOOLEAN", "Whether it is not known to have been held by then."),
)

PORTFOLIOS = Table(
    "features.portfolios",
    "Each portfolio as a daily series in the base currency.",
    key=(c.PORTFOLIO, c.DATE),
    values=(
        c.number("log_return", "Log return of the previous date's holdings."),
        *(
            c.number(f"deviation_{days}", f"Expected deviation of the {days}-session return.", 0)
            for days in (1, 10, 20)
        ),
        *PORTFOLIO_FACTS,
    ),
    by_date="date",
)
