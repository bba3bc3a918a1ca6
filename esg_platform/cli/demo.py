"""`esg demo`."""

import datetime as dt
from pathlib import Path
from typing import Annotated

import typer

from esg_platform.cli.projects import Preset, create, settings_text
from esg_platform.cli.querying import show
from esg_platform.cli.running import refresh_with_progress
from esg_platform.project import Project

FIRMS = 12
START = dt.date(2017, 1, 1)
MARK = "# The demo: every firm and figure here is simulated.\n"
PROVIDER = "\n[providers.invented]\nlow = 0\nhigh = 100\n"
RISK = """
select portfolio, horizon_days, level, value_at_risk.round(4) as value_at_risk,
    expected_shortfall.round(4) as expected_shortfall
from forecasts.portfolio_risk where level = 0.99 order by horizon_days
"""
SCORES = """
select name, year, last_score, score.round(1) as score,
    downgrade_probability.round(2) as downgrade_probability, portfolios
from forecasts.downgrade_watchlist where pillar = 'esg' order by rank limit 5
"""
RETURNS = """
select symbol, target_date, expected_return.round(4) as expected_return,
    lower.round(3) as lower, upper.round(3) as upper
from forecasts.latest_returns limit 5
"""
VERDICT = """
select provider, target, verdict, effect.round(4) as effect,
    detectable_effect.round(4) as detectable_effect
from metrics.esg_value order by all
"""
VOLATILITY = """
select symbol, name, origin_date, horizon_days, volatility.round(3) as volatility,
    lower.round(3) as lower, upper.round(3) as upper
from forecasts.latest_volatility join core.securities using (symbol)
where horizon_days = 21 order by symbol
"""


def demo(
    context: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="[DIR]")] = Path("data/demo"),
) -> None:
    """Build a complete project from simulated data, offline."""
    from esg_platform.ingest.simulation import load_simulated_market
    from esg_platform.warehouse.steps import open_run

    folder = context.obj / folder
    project = Project(folder.resolve())
    file = project.settings_file
    if not (file.exists() and file.read_bytes().startswith(MARK.encode())):
        usual = settings_text(Preset.files)
        tuned = usual.replace("2015-01-01", "2024-07-01").replace("= 0.05", "= 0.02")
        create(folder, MARK + tuned + PROVIDER)
    with open_run(project) as run:
        load_simulated_market(run.store, FIRMS, START, dt.date.today() - dt.timedelta(1))
        run.store.publish()
    refresh_with_progress(project)
    for title, query in {
        "Volatility over the next 21 sessions, with a 90% interval": VOLATILITY,
        "What an equal-weighted portfolio of them could lose": RISK,
        "The next ESG scores of the firms likeliest to be downgraded": SCORES,
        "The month's return, which stays at zero until a model has shown skill": RETURNS,
        "Whether the scores improve a forecast; the invented ones carry no signal": VERDICT,
    }.items():
        print(f"\n{title}:")
        show(project, query)
    print(
        f"\nTry next:\n"
        f"  esg -C {folder} sql \"from metrics.volatility where symbol = '(all)'\"\n"
        f"  esg -C {folder} ui\n"
        f"  esg init my-project"
    )
