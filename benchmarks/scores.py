"""The score forecasts on the real panels, and the ensemble's fit against the paper's stack."""

import numpy as np
import polars as pl
from sklearn.ensemble import StackingRegressor
from sklearn.linear_model import BayesianRidge

from benchmarks.common import esg, query, reference_data, report, scratch_project, timed
from esg_platform.forecasts.firms import score_panel
from esg_platform.models.base import Training
from esg_platform.models.scores import stack
from esg_platform.models.scores.ensemble import ScoreEnsemble
from esg_platform.models.scores.inputs import Scaler
from esg_platform.project import Project
from esg_platform.settings import Scores

PANELS = {
    "refinitiv": [
        "scores refinitiv_fundamentals.csv --provider lseg",
        "fundamentals refinitiv_fundamentals.csv",
    ],
    "lseg": [
        *(
            f"scores lseg/DS_{pillar}Score_Y.xlsx --provider lseg"
            for pillar in ("ESG", "E", "S", "G")
        ),
        "fundamentals lseg/DS_MV_USD_Y.xlsx --field market_value",
        "securities lseg/Static_Score.xlsx",
    ],
    "a_share": [
        "scores a_share.xlsx --provider china --column sector=field",
        "fundamentals a_share.xlsx",
    ],
    "sustainalytics": ["scores sustainalytics.csv --provider sustainalytics"],
}
# From this start, the first forecasts of yearly scores are those for 2014.
SETTINGS = "backtest_start = 2014-07-01"
SHOWN = """
select pillar, scale, lead_months, model, origins, rmse, p_value, coverage, downgrade_rate,
    mean_probability, brier_ratio, auc
from metrics.scores where lead_months = 3 or model in ('drift', 'ensemble')
order by all
"""


def time_fits(project: Project) -> None:
    panel = score_panel(lambda sql: query(project, sql), Scores())
    rows = panel.rows.select(
        ((pl.col("pillar") == "e") & (pl.col("year") < 2020)).arg_true()
    ).to_series()
    model = ScoreEnsemble()
    training = Training(
        model.inputs(panel.rows)[rows], panel.targets[rows], panel.rows["date"][rows].to_numpy()
    )
    known = (
        panel.rows[rows]
        .with_columns(target=panel.targets[rows, 0])
        .drop_nans("target")
        .unique("firm_year", keep="last")
    )
    inputs = stack.paper_inputs(known)
    learners = [(name, stack.learner(name, *size, 0)) for name, size in stack.LEARNERS.items()]
    peer = StackingRegressor(learners, BayesianRidge(**stack.RIDGE), cv=stack.FOLDS, n_jobs=2)
    values, target = Scaler.of(inputs)(inputs), np.add(known["level"], known["target"])
    report(
        f"one fit on {known.height:,} firm-years",
        timed(lambda: model.fit(training, 0), 2)[0],
        timed(lambda: peer.fit(values, target))[0],
    )


def main() -> None:
    for name, commands in PANELS.items():
        with scratch_project(SETTINGS) as project:
            for kind, file, *options in map(str.split, commands):
                esg(project, "import", kind, reference_data() / "scores" / file, *options)
            seconds, _ = timed(lambda: esg(project, "refresh", "--only", "scores"))
            print(f"\n{name}, built in {seconds:.0f} s")
            print(query(project, SHOWN).write_csv(float_precision=3), flush=True)
            if name == "refinitiv":
                time_fits(project)
