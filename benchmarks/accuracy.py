"""The accuracy of the volatility and risk forecasts on the real data, through `esg`."""

import polars as pl

from benchmarks.common import esg, query, reference_data, scratch_project
from esg_platform.project import Project

RATIOS = """
with losses as (
    select *, (realised_volatility / volatility) ** 2 as ratio, ratio - ln(ratio) - 1 as loss
    from forecasts.volatility join features.outcomes using (symbol, origin_date, horizon_days)
)
select own.model, horizon_days, sum(own.loss) / sum(baseline.loss) as ratio
from losses as own join (from losses where model = 'gjr_garch') as baseline
    using (symbol, origin_date, horizon_days)
where year(origin_date) between {} and {} group by all order by all
"""
COVERAGE = """
select horizon_days, coverage, p_value, mcs_p_value from metrics.volatility
where symbol = '(all)' and model = 'ensemble' order by 1
"""
RISK = """
select horizon_days as days, level, model, breach_rate, kupiec_p_value as kupiec,
    christoffersen_p_value as christoffersen, shortfall_p_value as shortfall, fz_loss, p_value
from metrics.risk where symbol = '(all)' order by all
"""
PERIODS = [(2015, 2100), (2015, 2019), (2020, 2100)]
CLOSE_ONLY = ["etf/DSI.csv", "etf/PBW.csv", "sp500_esg_index.xls"]


def ratios(project: Project) -> pl.DataFrame:
    found = (
        query(project, RATIOS.format(*years)).with_columns(years=pl.lit(f"{years[0]}-{years[1]}"))
        for years in PERIODS
    )
    return pl.concat(found).pivot("horizon_days", index=["years", "model"], values="ratio")


def main() -> None:
    data = reference_data()
    headerless = ("BMW.DE", "BAYN.DE")
    universes = {
        name: [
            file
            for file in sorted((data / "prices" / name).iterdir())
            if file.stem not in headerless
        ]
        for name in ("us", "etf", "dax")
    } | {name: [data / "prices" / name] for name in CLOSE_ONLY}
    for name, files in universes.items():
        with (
            scratch_project() as project,
            pl.Config(
                tbl_rows=-1,
                tbl_cols=-1,
                float_precision=4,
                tbl_formatting="ASCII_MARKDOWN",
                tbl_width_chars=200,
                tbl_hide_column_data_types=True,
                tbl_hide_dataframe_shape=True,
            ),
        ):
            esg(project, "import", "prices", *files)
            esg(project, "import", "macro", *(data / "macro").glob("*.csv"))
            esg(project, "refresh")
            is_main = name == "us"
            print(f"\n{name}: QLIKE over that of gjr_garch")
            print(ratios(project).filter(is_main | (pl.col("model") == "ensemble")))
            print(query(project, COVERAGE))
            print(
                query(project, RISK).filter(
                    is_main | ((pl.col("days") == 1) & (pl.col("level") == 0.99))
                ),
                flush=True,
            )
