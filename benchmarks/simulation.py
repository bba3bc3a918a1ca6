"""The simulator against a loop of `arch`'s, and the SVR search against GridSearchCV."""

from functools import partial

import numpy as np
from arch import arch_model
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from benchmarks.common import report, timed
from esg_platform.evaluation.svr_search import search_svr
from esg_platform.sources.simulated.green_assets import green_asset
from esg_platform.studies.svr_garch import GRID, PROTOCOLS, SCENARIOS, pose, simulated_returns

PATHS, DAYS = 10_000, 1000


def main() -> None:
    process, model = green_asset(), arch_model(None, dist="skewt")
    parameters = [process.mean, process.omega, process.alpha, process.beta, 4.6, 0.8]
    ours, _ = timed(lambda: process.simulate(np.random.default_rng(0), DAYS, PATHS), 3)
    peer, _ = timed(lambda: [model.simulate(parameters, DAYS, burn=0) for _ in range(PATHS)])
    report(f"{PATHS:,} paths of {DAYS:,} days", ours, peer)

    grid = {"svr__C": GRID.costs, "svr__epsilon": GRID.epsilons, "svr__gamma": GRID.gammas}
    for protocol in PROTOCOLS:
        problem = pose(simulated_returns(next(iter(SCENARIOS)), 0), protocol)
        exhaustive = GridSearchCV(
            make_pipeline(StandardScaler(), SVR()),
            grid,
            scoring="neg_mean_squared_error",
            cv=problem.folds,
            n_jobs=2,
            refit=False,
        )
        # The shorter of two runs leaves the start of the workers out, on both sides.
        peer, _ = timed(partial(exhaustive.fit, problem.inputs, problem.target), 2)
        ours, (chosen, _) = timed(
            partial(search_svr, problem.inputs, problem.target, problem.folds, GRID, 2), 2
        )
        report(f"the {protocol} search", ours, peer)
        print(f"  ours chose {chosen}, the peer {exhaustive.best_params_}")
