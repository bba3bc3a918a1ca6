"""Stacked trees on fundamentals and last year's score: the score-stack study."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from esg_platform.digest import digest, seed_of
from esg_platform.errors import UserError
from esg_platform.evaluation.errors import error_measures
from esg_platform.evaluation.network_search import train_all
from esg_platform.evaluation.parallel import parallel_map
from esg_platform.features.arrays import Array
from esg_platform.features.firm_years import PILLARS
from esg_platform.forecasts.firms import score_panel
from esg_platform.models.networks.spec import Architecture, Cell, Member, Rows
from esg_platform.models.scores import FACT
from esg_platform.models.scores.inputs import Scaler
from esg_platform.models.scores.stack import (
    FEWEST_ROWS,
    LEARNERS,
    RIDGE,
    fit_base_learners,
    learner,
    paper_inputs,
)
from esg_platform.settings import load_settings
from esg_platform.studies.study import Bench, Findings, Study
from esg_platform.warehouse.tables import scores
from esg_platform.warehouse.tables import studies as tables

EVERY_INDUSTRY = "(all)"
MOST_ROWS, MOST_ROWS_OF_AN_INDUSTRY = 6000, 500
NETWORKS: dict[Cell, tuple[int, ...]] = {"rnn": (141, 141), "lstm": (66, 66), "gru": (104, 104)}
DRAWS = 10  # of the random search, for each model
META_NETWORK = Architecture("dense", (16,), "relu")
RATE, BATCH_SIZE, EPOCHS, PATIENCE = 0.003, 32, 60, 5


@dataclass(frozen=True)
class Case:
    label: dict[str, str]
    names: list[str]
    inputs: Array
    target: Array
    test_inputs: Array
    actual: Array
    last: Array

    @property
    def seed(self) -> int:
        return seed_of(self.label)


@dataclass(frozen=True)
class Stacked:
    predictions: dict[str, Array]
    out_of_fold: Array
    test_columns: Array
    importance: Array


def conduct(bench: Bench) -> Findings:
    provider, rows = _firm_years(bench)
    cases = list(_cases(rows, bench.request.full))
    if not cases:
        raise UserError(
            f"The study needs {FEWEST_ROWS} firm-years of {provider} that follow a rated year."
        )
    stacks = _stacks(cases, provider, bench)
    found, importance = [], []
    for case, stacked, networks in zip(cases, stacks, _networks(cases, stacks, bench), strict=True):
        counts = {"train_rows": len(case.target), "test_rows": len(case.actual)}
        for model, predicted in ({"last": case.last} | stacked.predictions | networks).items():
            measures = error_measures(case.actual, predicted)
            found.append(case.label | counts | measures | {"model": model, "r2": measures["nse"]})
        importance += [
            case.label | {"input": name, "importance": share}
            for name, share in zip(case.names, stacked.importance, strict=False)
        ]
    return Findings(
        provider,
        {
            tables.STACK_SCORES: pl.DataFrame(found),
            tables.STACK_IMPORTANCE: pl.DataFrame(importance),
        },
    )


def _firm_years(bench: Bench) -> tuple[str, pl.DataFrame]:
    """Each year's score beside the inputs of one origin, at which the last score is last year's:
    the year's first for a monthly score, else the last before the score was known."""
    panel = score_panel(bench.query, load_settings(bench.project).scores)
    provider = bench.provider(panel.rows["provider"])
    rows = (
        panel.rows.with_columns(score=pl.col("last_score") + pl.col("span") * panel.targets[:, 0])
        .filter(pl.col("pillar").is_in(PILLARS), pl.col("score").is_not_nan(), provider=provider)
        .filter(pl.col("origin_date").is_between(bench.request.start, bench.request.end))
        .sort(
            pl.when("is_monthly").then(pl.col("lead_months")).otherwise(-pl.col("lead_months")),
            "symbol",
            "year",
        )
        .unique(["pool", "firm_year"], keep="last")
        .sort("pool", "firm_year")
    )
    return provider, rows


def _cases(rows: pl.DataFrame, full: bool) -> Iterator[Case]:
    for (pillar,), every_scale in rows.partition_by("pillar", as_dict=True).items():
        scored = every_scale.filter(pl.col("scale") == pl.col("scale").mode().min())
        groups = [(EVERY_INDUSTRY, split, scored, MOST_ROWS) for split in ("random", "time")]
        industries = scored.drop_nulls("sector").partition_by("sector", as_dict=True)
        groups += [
            (str(name), "random", group, MOST_ROWS_OF_AN_INDUSTRY)
            for (name,), group in industries.items()
        ]
        for industry, split, group, most in groups:
            if group.height < FEWEST_ROWS:
                continue
            drawn = group.sample(
                group.height if full else min(most, group.height), shuffle=True, seed=0
            )
            year = pl.col("year")
            is_test = (
                year > year.quantile(0.8, "lower").clip(upper_bound=year.max() - 1)
                if split == "time"
                else pl.int_range(pl.len()) >= 0.8 * pl.len()
            )
            train, test = drawn.filter(~is_test), drawn.filter(is_test)
            if train.height < FEWEST_ROWS / 2:
                continue
            known, unseen = paper_inputs(train), paper_inputs(test)
            scaler = Scaler.of(known)
            # Columns of zeros give every case one shape, so that their networks train together.
            padding = ((0, 0), (0, known.width - len(scaler.names)))
            yield Case(
                {"pillar": str(pillar), "split": split, "industry": industry},
                [
                    "last_score" if name == "level" else name.removeprefix(FACT)
                    for name in scaler.names
                ],
                np.pad(scaler(known), padding),
                train["score"].to_numpy(),
                np.pad(scaler(unseen), padding),
                test["score"].to_numpy(),
                test["last_score"].to_numpy(),
            )


def _stacks(cases: list[Case], provider: str, bench: Bench) -> list[Stacked]:
    full = bench.request.full
    slots = [f"score-stack {provider} {case.label}" for case in cases]
    keys = [
        digest(case.inputs.tobytes(), case.target.tobytes(), case.test_inputs.tobytes(), full)
        for case in cases
    ]
    stacks = list(map(bench.cache.get, slots, keys))
    missing = [at for at, stacked in enumerate(stacks) if not stacked]
    calls = ((cases[at], full) for at in missing)
    fits = parallel_map(_stack, calls, bench.workers, is_long=len(missing) > 2)
    for done, (stacked, at) in enumerate(zip(fits, missing, strict=True), 1):
        stacks[at] = stacked
        bench.cache.put(slots[at], keys[at], stacked)
        bench.progress("stacks")(done, len(missing))
    return stacks


def _stack(case: Case, full: bool) -> Stacked:
    from scipy.stats import randint, uniform
    from sklearn.linear_model import BayesianRidge, LinearRegression, Ridge
    from sklearn.model_selection import RandomizedSearchCV

    def best(model: Any, space: dict[str, Any], inputs: Array) -> dict[str, Any]:
        search = RandomizedSearchCV(
            model, space, n_iter=DRAWS, cv=3, refit=False, random_state=case.seed
        )
        return search.fit(inputs, case.target).best_params_

    sizes = dict(LEARNERS)
    for name in sizes if full else ():
        space = {"n_estimators": randint(10, 201), "max_depth": randint(3, 21)}
        chosen = best(learner(name, *sizes[name], case.seed), space, case.inputs)
        sizes[name] = (chosen["n_estimators"], chosen["max_depth"])
    base = fit_base_learners(case.inputs, case.target, case.seed, sizes)
    priors = dict.fromkeys(RIDGE, uniform(1e-6, 99e-6)) | {"max_iter": randint(100, 501)}
    bayesian = BayesianRidge(**(best(BayesianRidge(), priors, base.out_of_fold) if full else RIDGE))
    metas = {"sgm_brr": bayesian, "sgm_lr": LinearRegression(), "sgm_ridge": Ridge()}
    columns = base.predict(case.test_inputs)
    predictions = dict(zip(base.fitted, columns.T, strict=True))
    predictions |= {
        name: meta.fit(base.out_of_fold, case.target).predict(columns)
        for name, meta in metas.items()
    }
    gains = np.array([model.feature_importances_ for model in base.fitted.values()], float)
    importance = np.abs(bayesian.coef_) @ (gains / gains.sum(axis=1, keepdims=True).clip(1e-12))
    return Stacked(predictions, base.out_of_fold, columns, importance / importance.sum())


def _networks(cases: list[Case], stacks: list[Stacked], bench: Bench) -> list[dict[str, Array]]:
    """RNN, LSTM and GRU on one time step, and the stack's neural meta-learner."""
    random = np.random.default_rng(0)
    candidates = [(cell, Architecture(cell, units)) for cell, units in NETWORKS.items()]
    for cell in list(NETWORKS) * (DRAWS if bench.request.full else 0):
        units = (int(random.integers(50, 201)),) * int(random.integers(1, 4))
        candidates.append((cell, Architecture(cell, units)))
    entries, members = [], []
    for at, (case, stacked) in enumerate(zip(cases, stacks, strict=True)):
        mean, scale = case.target.mean(), case.target.std() or 1
        target = (case.target[:, None] - mean) / scale
        known, test = (stacked.out_of_fold - mean) / scale, (stacked.test_columns - mean) / scale
        entrants = [("sgm_ann", META_NETWORK, known, test)]
        entrants += [(*candidate, case.inputs, case.test_inputs) for candidate in candidates]
        for name, architecture, inputs, unseen in entrants:
            members.append(_member(architecture, inputs[:, None], target, case.seed))
            entries.append((at, name, unseen[:, None], mean, scale))
    trained = train_all(members, bench.cache, bench.workers, bench.progress("networks"))
    usable = [pair for pair in zip(trained, entries, strict=True) if not pair[0].diverged]
    usable.sort(key=lambda pair: pair[0].validation_loss or 0)  # each name's best candidate wins
    results: list[dict[str, Array]] = [{} for _ in cases]
    for network, (at, name, unseen, mean, scale) in usable:
        results[at].setdefault(name, mean + scale * network.predict(unseen)[:, 0])
    return results


def _member(architecture: Architecture, inputs: Array, target: Array, seed: int) -> Member:
    """The last tenth of the rows decides when to stop."""
    cut = int(0.9 * len(target))
    train, validation = Rows(inputs[:cut], target[:cut]), Rows(inputs[cut:], target[cut:])
    return Member(architecture, train, validation, seed, "adam", RATE, BATCH_SIZE, EPOCHS, PATIENCE)


SCORE_STACK = Study(
    "score-stack",
    conduct,
    reads=(scores.FIRM_YEARS, scores.FIRM_FACTS),
    writes=(tables.STACK_SCORES, tables.STACK_IMPORTANCE),
    summary="""
        select pillar, split, model, rmse.round(3) as rmse, mae.round(3) as mae, r2.round(4) as r2
        from studies.score_stack_scores where subject = $subject and industry = '(all)'
        order by pillar, split, rmse
    """,
)
