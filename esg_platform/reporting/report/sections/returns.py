"""Each symbol's monthly return forecast against what happened, and the models' league."""

from esg_platform.reporting.report import charts, leagues
from esg_platform.reporting.report import formats as f
from esg_platform.reporting.report.blocks import Chart, Choice, Explorer, Section, Table, Text
from esg_platform.reporting.report.source import Row, Source

EMPTY = (
    "Import a few years of daily or monthly prices with `esg import prices FILE`. "
    "Then run `esg refresh`."
)
LATEST = "from forecasts.latest_returns order by is_stale, expected_return desc, symbol"
HISTORY = """
select symbol, max_by([
    target_date - date '1970-01-01',
    expected_return.round(4), lower.round(3), upper.round(3), realised_return.round(3)
], target_date, 36).list_reverse() as points
from bi.return_history where symbol in (select unnest($symbols)) group by symbol
"""
LEAGUE = """
select *, 1 - r2 as ratio from metrics.returns where symbol = '(all)' order by ratio, model
"""


def section(source: Source) -> Section:
    latest = source.rows(LATEST)
    if not latest:
        return Section("Returns", [Text(EMPTY, "empty")])
    rows = source.rows(LEAGUE)
    return Section(
        "Returns",
        [
            Text(
                "Next month’s return. It is hard to predict, so the forecast stays at zero until "
                "a model has shown skill. The interval is the useful part.",
                "note",
            ),
            Text(leagues.track_record(rows, "always forecasting zero").text + _against_mean(rows)),
            _explorer(source, latest),
            leagues.league(
                "Return models",
                rows,
                lambda row: {
                    "Error against baseline": leagues.error_change(row.ratio),
                    "RMSE": f.percent(row.rmse, 2),
                    "Rank correlation": f.number(row.rank_correlation, 3),
                    "Interval held": f.percent(row.coverage),
                },
                "The error is the mean squared error over all securities; lower is better.",
            ),
        ],
    )


def _against_mean(rows: list[Row]) -> str:
    """Prices drift up, so beating zero alone shows little."""
    row = leagues.ensemble_of(rows)
    if row is None or row.r2_against_mean is None:
        return ""
    gap = leagues.compared(1 - row.r2_against_mean)
    return f" Its error was {gap} that of forecasting the past mean."


def _explorer(source: Source, latest: list[Row]) -> Explorer:
    shown = source.yours_first(latest)
    history = source.points(HISTORY, shown)
    chart = Chart(
        "Forecast against what happened",
        charts.forecast_against_outcome(charts.axis("Return in the month", **charts.PERCENT)),
        "The last 36 months.",
    )
    choices = [
        Choice(
            source.label(row.symbol),
            [{"series": charts.series(history[row.symbol], charts.FORECAST_SERIES)}],
        )
        for row in shown
    ]
    table = Table(
        "Newest forecasts",
        [
            {
                "Security": source.label(row.symbol),
                "Expected return": f.percent(row.expected_return, 2, "+"),
                "90% interval": f.percent_range(row.lower, row.upper),
                "For the month to": f.as_of(row.target_date, row.is_stale),
            }
            for row in shown
        ],
        "An amber month has passed."
        + f.left_out(len(shown), len(latest), "forecasts.latest_returns"),
    )
    return Explorer(chart, choices, table)
