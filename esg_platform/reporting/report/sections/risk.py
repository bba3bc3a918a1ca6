"""Value at risk against the losses that came, and its backtests."""

from esg_platform.reporting.report import charts, leagues
from esg_platform.reporting.report import formats as f
from esg_platform.reporting.report.blocks import (
    Block,
    Chart,
    Choice,
    Explorer,
    Section,
    Table,
    Tabs,
    Text,
)
from esg_platform.reporting.report.sections.volatility import EMPTY
from esg_platform.reporting.report.source import PORTFOLIO, Row, Source, grouped

DAILY_99 = "horizon_days = 1 and level = 0.99 and model = 'ensemble'"
# Each security's and portfolio's daily return, beside the value at risk of the session before.
OUTCOMES = f"""
select symbol, origin_date, end_date, realised_return, value_at_risk,
    -realised_return > value_at_risk as is_breach
from (from forecasts.risk where {DAILY_99})
inner join (
    select symbol, origin_date, end_date, realised_return
    from features.outcomes where horizon_days = 1
    union all
    select '{PORTFOLIO}' || portfolio, origin_date, end_date, realised_return
    from forecasts.portfolios where horizon_days = 1
) using (symbol, origin_date)
where realised_return is not null
"""
HISTORY = f"""
select symbol, max_by([
    end_date - date '1970-01-01', realised_return.round(4), -value_at_risk.round(4), is_breach::int
], origin_date, 250).list_reverse() as points
from ({OUTCOMES})
where symbol in (select unnest($symbols))
    and origin_date > (select min(origin_date) - 550 from forecasts.origins)
group by symbol
"""
LATEST = f"""
with latest as (
    select symbol, origin_date, value_at_risk, expected_shortfall, is_stale
    from forecasts.latest_risk where {DAILY_99}
    union all
    select '{PORTFOLIO}' || portfolio, origin_date, value_at_risk, expected_shortfall, is_stale
    from forecasts.portfolio_risk where horizon_days = 1 and level = 0.99
)
from latest left join (from metrics.risk where {DAILY_99}) using (symbol)
order by value_at_risk desc, symbol
"""
LEAGUES = """
from metrics.risk where symbol = '(all)' order by horizon_days, level desc, fz_loss, model
"""


def section(source: Source) -> Section:
    latest = source.rows(LATEST)
    if not latest:
        return Section("Value at risk", [Text(EMPTY, "empty")])
    by_case = grouped(source.rows(LEAGUES), "horizon_days", "level")
    variants: dict[str, list[Block]] = {
        f"{f.counted(days, 'session')}, {100 * level:g}%": [_league(rows)]
        for (days, level), rows in by_case.items()
    }
    return Section(
        "Value at risk",
        [
            Text("The daily loss that should be exceeded, or breached, on 1 day in 100.", "note"),
            Text(_track_record(leagues.ensemble_of(by_case.get((1, 0.99), [])))),
            _explorer(source, latest),
            Tabs("Horizon and level", variants),
        ],
    )


def _track_record(row: Row | None) -> str:
    if row is None:
        return leagues.NO_RECORD
    text = (
        f"Over {f.counted(row.origins, 'past forecast')}, {f.percent(row.breach_rate, 2)} were "
        "breached, against a target of 1%"
    )
    if row.kupiec_p_value is not None:
        is_off = row.kupiec_p_value < f.SIGNIFICANCE
        text += ", a gap too wide for chance" if is_off else ", which is within chance"
    text += ". "
    if row.shortfall_p_value is not None and row.shortfall_p_value < f.SIGNIFICANCE:
        text += "The losses on those days were larger than the expected shortfall said. "
    return text + "It is scored against historical simulation. " + leagues.significance(row)


def _explorer(source: Source, latest: list[Row]) -> Explorer:
    shown = source.yours_first(latest)
    history = source.points(HISTORY, shown)
    traces = [
        {"type": "bar", "name": "Return", "marker": {"color": charts.GREY}}
        | charts.reading("return"),
        charts.line("99% value at risk", charts.BLUE, 2, **charts.reading("limit")),
        charts.dots("Breach", charts.RED, 9, **charts.reading("breach", "breach_day")),
    ]
    chart = Chart(
        "Daily returns against the value at risk",
        charts.figure(traces, charts.DATES, charts.axis("Return", **charts.PERCENT), hovermode="x"),
        "The last 250 sessions at most. In that many, two or three breaches are expected.",
    )
    choices = []
    for row in shown:
        points = history[row.symbol]
        series = charts.series(points, ("day", "return", "limit"))
        series |= charts.series([point for point in points if point[-1]], ("breach_day", "breach"))
        is_portfolio = row.symbol.startswith(PORTFOLIO)
        choices.append(Choice(source.label(row.symbol), [{"series": series}], is_portfolio))
    table = Table(
        "Newest forecasts and their backtests",
        [
            {
                "Security": source.label(row.symbol),
                "Value at risk": f.percent(row.value_at_risk, 2),
                "Shortfall": f.percent(row.expected_shortfall, 2),
                "As of": f.as_of(row.origin_date, row.is_stale),
                "Breached": f.percent(row.breach_rate, 2),
                "Rate p": f.p_value(row.kupiec_p_value),
                "Clustering p": f.p_value(row.christoffersen_p_value),
                "Basel zone": f.badge(row.traffic_light),
            }
            for row in shown
        ],
        "One session, at 99%. A p-value under 0.05 says that breaches are too many or too few "
        "(Kupiec), or come in clusters (Christoffersen). Basel’s zone counts the last 250 sessions."
        + f.left_out(len(shown), len(latest), "forecasts.latest_risk"),
    )
    return Explorer(chart, choices, table)


def _league(rows: list[Row]) -> Table:
    return leagues.league(
        "Risk models",
        rows,
        lambda row: {
            "Breached": f.percent(row.breach_rate, 2),
            "Target": f.percent(1 - row.level, 2),
            "Rate p": f.p_value(row.kupiec_p_value),
            "Shortfall p": f.p_value(row.shortfall_p_value),
            "Loss": f.number(row.fz_loss, 3),
        },
        "Over all securities. The loss is Fissler and Ziegel’s; lower is better. A small "
        "shortfall p says that the expected shortfall is too low.",
    )
