"""core.macro: each observation's vintages, dated when they became known."""

import polars as pl

from esg_platform.features.vintages import vintages
from esg_platform.ingest.deliveries import in_force
from esg_platform.warehouse.steps import Run, step
from esg_platform.warehouse.tables import core, raw

LAG_BUSINESS_DAYS = {"VIXCLS": 1, "VIX": 1, "EFFR": 1, "DFF": 2}
LAG_DAYS = {"DTWEXBGS": 11, "UNRATE": 40, "UMCSENT": 62}
# Any other series waits for its period to end, and then for a period more, within these days.
SHORTEST_WAIT, LONGEST_WAIT = 6, 45


def lagged_date(lag_days: dict[str, int]) -> pl.Expr:
    date, series = pl.col("date"), pl.col("series")
    # The median spacing is the series' frequency, a fact that later rows do not change.
    period = date.unique().sort().diff().dt.total_days().median().over("series").fill_null(31)
    # A month's, quarter's or year's spacing varies by a few days; take its longest.
    period = (
        pl.when(period > 20).then((period / 30.44).round() * 31).otherwise(period).cast(pl.Int32)
    )
    days = series.replace_strict(
        LAG_DAYS | lag_days,
        default=period + period.clip(SHORTEST_WAIT, LONGEST_WAIT),
        return_dtype=pl.Int32,
    )
    business_days = {name: lag for name, lag in LAG_BUSINESS_DAYS.items() if name not in lag_days}
    sessions = series.replace_strict(business_days, default=0, return_dtype=pl.Int32)
    return (
        pl.when(sessions > 0)
        .then(date.dt.add_business_days(sessions, roll="backward"))
        .otherwise(date + pl.duration(days=days))
    )


@step(reads=[raw.MACRO], writes=[core.MACRO])
def date_macro(run: Run) -> None:
    rows = in_force(run.store, raw.MACRO).with_columns(
        lagged_date=lagged_date(run.settings.lags.macro_days)
    )
    run.store.replace(core.MACRO, vintages(rows, ["series", "date"], "value"))
