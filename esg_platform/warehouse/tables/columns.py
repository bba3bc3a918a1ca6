"""Columns that mean the same in many tables."""

from esg_platform.warehouse.table import Column

SYMBOL = Column("symbol", "VARCHAR", "The security's identifier, in upper case.")
DATE = Column("date", "DATE", "The session's date at the security's exchange.")
FREQUENCY = Column(
    "frequency",
    "VARCHAR",
    "The bar's length. A monthly bar is dated at the month's end.",
    allowed=("daily", "monthly"),
)
CURRENCY = Column("currency", "VARCHAR", "Currency of the prices. GBp is a hundredth of GBP.")
NAME = Column("name", "VARCHAR", "The security's name.")
SERIES = Column("series", "VARCHAR", "The macro series' identifier, as at FRED.")
OBSERVATION_DATE = Column("date", "DATE", "The date that the observation describes.")
VALUE = Column("value", "DOUBLE", "The value, in the source's unit.", required=True)
AVAILABLE_DATE = Column("available_date", "DATE", "The first date on which the value was known.")
IMPORT_ID = Column("import_id", "INTEGER", "The import or download in ops.imports.")
RUN_ID = Column("run_id", "VARCHAR", "The run in ops.runs.")
LOG_RETURN = Column(
    "log_return", "DOUBLE", "Log total return since the previous kept bar; NULL across a break."
)
ORIGIN_DATE = Column("origin_date", "DATE", "The forecast is made after this date's close.")
HORIZON_DAYS = Column("horizon_days", "INTEGER", "Sessions that the forecast covers.", low=1)
LEVEL = Column("level", "DOUBLE", "The confidence level: 0.95, 0.975 or 0.99.", low=0, high=1)
SYMBOL_OR_PORTFOLIO = SYMBOL.named("symbol", "The security, or portfolio: and a portfolio's name.")
MODEL = Column("model", "VARCHAR", "The model's name. The default one is ensemble.")
LOWER = Column("lower", "DOUBLE", "Lower end of the 90% interval for the realised value.")
UPPER = Column("upper", "DOUBLE", "Upper end of the 90% interval for the realised value.")


def number(name: str, meaning: str, low: float | None = None, high: float | None = None) -> Column:
    return Column(name, "DOUBLE", meaning, low=low, high=high)


def text(name: str, meaning: str, *allowed: str) -> Column:
    return Column(name, "VARCHAR", meaning, allowed=allowed)


def count(name: str, meaning: str) -> Column:
    return Column(name, "BIGINT", meaning, low=0)


PROVIDER = text("provider", "Who made the score.")
PILLAR = text("pillar", "What is scored: esg, e, s, g, disclosure, ...")
SCALE = text("scale", "The provider's scale in core.scales. Never compare scores across scales.")
SCORE = Column("score", "DOUBLE", "The score on its scale; letters are steps from 1.", True)
FIELD = text("field", "The fundamental's name, such as revenue.")
PERIOD_END = Column("period_end", "DATE", "The end of the period that the value describes.")
RELEASE_DATE = Column("release_date", "DATE", "When the source says that it was published.")
PORTFOLIO = text("portfolio", "The portfolio's name, in upper case.")
ALIAS = text("alias", "Another identifier of the same security.")
