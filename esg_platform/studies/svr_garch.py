"""Support vector regression on daily returns: the svr-garch study.

The `forecast` protocol reads earlier days only. The `diagnostic` also reads the very return that it
predicts, to show what it takes to reach the published fit. It is no forecast.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from esg_platform.digest import digest, seed_of
from esg_platform.evaluation.comparison import diebold_mariano
from esg_platform.evaluation.errors import error_measures
from esg_platform.evaluation.parallel import parallel_map
from esg_platform.evaluation.svr_search import Fold, Grid, cross_validate, search_svr
from esg_platform.features.arrays import Array
from esg_platform.features.indicators import MONTH
from esg_platform.models.svr import SvrSettings, fit_svr
from esg_platform.sources.simulated.green_assets import PAPER, green_asset
from esg_platform.studies.study import Bench, Findings, Study
from esg_platform.warehouse.tables import features
from esg_platform.warehouse.tables import studies as tables

DAYS, MOST_DAYS, FEWEST_DAYS = 1000, 3000, 200
LAGS = 5
FOLDS = 5
GRID = Grid(costs=(0.1, 1, 10, 100), epsilons=(0.001, 0.01, 0.1), gammas=(0.001, 0.01, 0.1, 1))
PROTOCOLS = ("forecast", "diagnostic")
SCENARIOS: dict[str, dict[str, Any]] = {
    "persistence 0.95, the baseline": {},
    "persistence 0.75": {"alpha": 0.05, "beta": 0.7},
    "persistence 1.05": {"alpha": 0.15, "beta": 0.9, "start_variance": PAPER["volatility"] ** 2},
    "skewness 1, kurtosis 10": {"skewness": 1, "kurtosis": 10},
    "skewness 3.2, kurtosis 60": {"skewness": 3.2, "kurtosis": 60},
}
SEEDS, FULL_SEEDS = 10, 100
Entry = tuple[Array, dict[str, float]]  # a model's test predictions, and its other columns


@dataclass(frozen=True)
class Problem:
    inputs: Array
    target: Array
    test_inputs: Array
    actual: Array
    folds: list[Fold]

    def predict(self, settings: SvrSettings) -> Array:
        return fit_svr(self.inputs, self.target, settings).predict(self.test_inputs)


def pose(returns: Array, protocol: str) -> Problem:
    """The last fifth of the days is the test."""
    from sklearn.model_selection import KFold, TimeSeriesSplit

    before, target = sliding_window_view(returns[:-1], MONTH), returns[MONTH:]
    inputs = np.column_stack(
        [before[:, -LAGS:], before.std(axis=1), *[target] * (protocol == "diagnostic")]
    )
    split = int(0.8 * len(target))
    splitter = TimeSeriesSplit(FOLDS) if protocol == "forecast" else KFold(FOLDS)
    return Problem(
        inputs[:split],
        target[:split],
        inputs[split:],
        target[split:],
        list(splitter.split(target[:split])),
    )


def simulated_returns(scenario: str, seed: int) -> Array:
    random = np.random.default_rng(seed_of("svr-garch", seed))
    return green_asset(**SCENARIOS[scenario]).simulate(random, DAYS, 1)[0][:, 0]


def conduct(bench: Bench) -> Findings:
    request = bench.request
    if request.symbol:
        days = bench.daily_features(request.symbol, FEWEST_DAYS)
        chosen = days.filter(pl.col("date").is_between(request.start, request.end))["log_return"]
        returns = chosen.drop_nulls().tail(MOST_DAYS if request.full else DAYS).to_numpy()
    else:
        returns = simulated_returns(next(iter(SCENARIOS)), 0)
    scores, predictions, tuned = [], [], {}
    for protocol in PROTOCOLS:
        bench.say(f"tuning the {protocol} on {len(returns):,} returns")
        problem = pose(returns, protocol)
        tuned[protocol] = _tuned(problem, protocol, bench)
        for model, (predicted, facts) in _entries(problem, tuned[protocol], bench).items():
            label = {"protocol": protocol, "model": model}
            scores.append(label | facts | _scored(problem, predicted))
            rows = pl.DataFrame(label | {"actual": problem.actual, "predicted": predicted})
            predictions.append(rows.with_row_index("day", 1))

    bench.say("sensitivity runs, on simulated returns")
    seeds = range(1, 1 + (FULL_SEEDS if request.full else SEEDS))
    calls = [
        (scenario, seed, protocol, tuned[protocol])
        for scenario in SCENARIOS
        for seed in seeds
        for protocol in PROTOCOLS
    ]
    sensitivity = list(parallel_map(_sensitivity, calls, bench.workers))
    return Findings(
        request.symbol or "simulated",
        {
            tables.SVR_SCORES: pl.DataFrame(scores),
            tables.SVR_PREDICTIONS: pl.concat(predictions),
            tables.SVR_SENSITIVITY: pl.DataFrame(sensitivity),
        },
    )


def _tuned(problem: Problem, protocol: str, bench: Bench) -> SvrSettings:
    slot = f"svr-garch {bench.request.symbol} {protocol}"
    key = digest(problem.inputs.tobytes(), problem.target.tobytes(), GRID)
    if not (settings := bench.cache.get(slot, key)):
        settings, _ = search_svr(problem.inputs, problem.target, problem.folds, GRID, bench.workers)
        bench.cache.put(slot, key, settings)
    return settings


def _entries(problem: Problem, tuned: SvrSettings, bench: Bench) -> dict[str, Entry]:
    untuned = SvrSettings(1, 0.1, 1 / problem.inputs.shape[1])  # scikit-learn's defaults
    fits = parallel_map(_regression, [(problem, untuned), (problem, tuned)], bench.workers)
    return dict(zip(("svr_untuned", "svr_tuned"), fits, strict=True)) | {
        "zero": _constant(problem, lambda _: 0.0),
        "mean": _constant(problem, np.mean),
    }


def _regression(problem: Problem, settings: SvrSettings) -> Entry:
    error = cross_validate(problem.inputs, problem.target, problem.folds, settings)
    return problem.predict(settings), asdict(settings) | {"cv_mse": error}


def _constant(problem: Problem, level: Callable[[Array], float]) -> Entry:
    target = problem.target
    errors = [np.mean((target[test] - level(target[train])) ** 2) for train, test in problem.folds]
    return np.full(len(problem.actual), level(target)), {"cv_mse": float(np.mean(errors))}


def _scored(problem: Problem, predicted: Array) -> dict[str, Any]:
    test = diebold_mariano((predicted - problem.actual) ** 2 - problem.actual**2)
    return error_measures(problem.actual, predicted) | {
        "dm_statistic": test.statistic,
        "p_value": test.p_value,
    }


def _sensitivity(scenario: str, seed: int, protocol: str, settings: SvrSettings) -> dict[str, Any]:
    problem = pose(simulated_returns(scenario, seed), protocol)
    label = {"scenario": scenario, "seed": seed, "protocol": protocol}
    return label | _scored(problem, problem.predict(settings))


SVR_GARCH = Study(
    "svr-garch",
    conduct,
    reads=(features.DAILY,),
    writes=(tables.SVR_SCORES, tables.SVR_PREDICTIONS, tables.SVR_SENSITIVITY),
    summary="""
        select if(protocol = 'forecast', protocol, 'diagnostic: sees the answer') as protocol,
            model, columns('^(r|nse|rmse|rsr|legates_mccabe)$').round(4),
            cv_mse, cost, epsilon, gamma
        from studies.svr_garch_scores where subject = $subject order by protocol desc, model
    """,
)
