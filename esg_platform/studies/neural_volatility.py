"""LSTM, GRU and CNN forecasts of tomorrow's 21-day volatility: the neural-volatility study."""

from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from esg_platform.digest import seed_of
from esg_platform.errors import UserError
from esg_platform.evaluation.comparison import diebold_mariano
from esg_platform.evaluation.errors import error_measures
from esg_platform.evaluation.network_search import search, train_all
from esg_platform.evaluation.parallel import parallel_map
from esg_platform.features.arrays import Array
from esg_platform.models.networks.spec import Architecture, Member, Rows
from esg_platform.studies.rolling_window import window_forecasts
from esg_platform.studies.study import Bench, Findings, Study
from esg_platform.warehouse.tables import features
from esg_platform.warehouse.tables import studies as tables

OWN_INPUTS = ["volatility_21d", "adjusted_close", "macd", "rsi", "sharpe_21d"]
MACRO_INPUTS = ["vix", "policy_rate", "unemployment", "sentiment", "dollar_index"]
CELLS = ("lstm", "gru", "cnn")
SIZES = (10, 30, 50, 100, 150, 200)
OPTIMISERS = ("adam", "adagrad", "nadam")
RATES = (0.1, 0.01, 0.001)
SETTINGS = ["cell", "units", "optimiser", "learning_rate", "batch_size"]
STEPS = 5
PATIENCE = 5
FEWEST_SESSIONS = 500


@dataclass(frozen=True)
class Effort:
    batch_sizes: tuple[int, ...]
    tuning_replicates: int
    test_replicates: int
    epochs: int
    halving: bool
    most_sessions: int | None


FULL = Effort((4, 8, 16), 10, 30, 100, halving=False, most_sessions=None)
DEFAULT = Effort((16,), 1, 8, 50, halving=True, most_sessions=2300)


@dataclass(frozen=True)
class Sample:
    """A row for each target day. Inputs end the day before, and are scaled as the training rows."""

    dates: pl.Series
    inputs: Array
    target: Array  # in percent
    low: float
    span: float
    validation_from: int
    test_from: int

    def rows(self, first: int, last: int) -> Rows:
        return Rows(self.inputs[first:last], (self.target[first:last, None] - self.low) / self.span)


def conduct(bench: Bench) -> Findings:
    symbol, effort = bench.request.symbol, FULL if bench.request.full else DEFAULT
    if not symbol:
        raise UserError("neural-volatility needs --symbol.")
    history = bench.daily_features(symbol, FEWEST_SESSIONS).drop_nulls("simple_return")
    sample, first = _sample(history, bench, effort)
    tuning, winners = _tune(sample, bench, effort)
    replicates = _test(sample, winners, bench, effort)

    actual = sample.target[sample.test_from :]
    first_origin = first + sample.test_from
    [baselines] = parallel_map(window_forecasts, [(history, first_origin)], bench.workers)
    forecasts = {
        name: values[None, first_origin : first_origin + len(actual)]
        for name, values in baselines.items()
    }
    forecasts |= replicates
    scores = pl.DataFrame(
        {"model": name, "replicate": number} | error_measures(actual, values)
        for name, runs in forecasts.items()
        for number, values in enumerate(runs, 1)
    )
    # The paper picks each cell's size on the test rows. We pick it on the validation rows.
    best = winners.sort("validation_rmse").unique("cell", keep="first", maintain_order=True)
    compared = {name: forecasts[name] for name in [*baselines, *best["model"]] if name in forecasts}
    days = pl.DataFrame({"date": sample.dates[sample.test_from :], "actual": actual})
    predictions = pl.concat(
        days.with_columns(model=pl.lit(name), predicted=runs.mean(axis=0))
        for name, runs in compared.items()
    )
    return Findings(
        symbol,
        {
            tables.NEURAL_TUNING: tuning,
            tables.NEURAL_SCORES: scores.with_columns(
                is_compared=pl.col("model").is_in(list(compared))
            ),
            tables.NEURAL_TESTS: _compare(actual, compared),
            tables.NEURAL_PREDICTIONS: predictions,
        },
    )


def _sample(history: pl.DataFrame, bench: Bench, effort: Effort) -> tuple[Sample, int]:
    """Also returns the row of `history` that is the sample's first origin."""
    days = (
        history.with_row_index("row")
        .with_columns(
            pl.col(*OWN_INPUTS, *MACRO_INPUTS).forward_fill(),
            pl.col("volatility_21d").alias("target") * 100,
        )
        .drop_nulls(OWN_INPUTS)
        .filter(pl.col("date").is_between(bench.request.start, bench.request.end))
    )
    days = days.tail(effort.most_sessions or days.height)
    absent = [name for name in MACRO_INPUTS if days[name].null_count()]
    if absent:
        bench.say(f"Left out, because they do not cover the period: {', '.join(absent)}")
    if days["target"].null_count() or not days["target"].gt(0).all():
        raise UserError(
            "The price stands still for 21 sessions; choose other dates with --start and --end."
        )
    values = days.select(*OWN_INPUTS, *MACRO_INPUTS).drop(absent).to_numpy()
    validation_from, test_from = int(0.6 * days.height), int(0.8 * days.height)
    low, span = values[:validation_from].min(axis=0), np.ptp(values[:validation_from], axis=0)
    span[span == 0] = 1
    windows = sliding_window_view(((values - low) / span)[:-1], STEPS, axis=0).swapaxes(1, 2)
    bench.say(f"{days.height:,} sessions, {days[0, 'date']} to {days[-1, 'date']}")
    bench.say(f"The test starts on {days[test_from, 'date']}")
    sample = Sample(
        days["date"][STEPS:],
        windows,
        days["target"].to_numpy()[STEPS:],
        100 * low[0],
        100 * span[0],
        validation_from - STEPS,
        test_from - STEPS,
    )
    return sample, days[STEPS - 1, "row"]


def _member(
    settings: tuple[Any, ...], train: Rows, validation: Rows | None, seed: int, epochs: int
) -> Member:
    cell, units, optimiser, rate, batch_size = settings
    return Member(
        Architecture(cell, (units,), "relu" if cell == "cnn" else "tanh"),
        train,
        validation,
        seed,
        optimiser,
        rate,
        batch_size,
        epochs,
        PATIENCE if validation else None,
    )


def _tune(sample: Sample, bench: Bench, effort: Effort) -> tuple[pl.DataFrame, pl.DataFrame]:
    train = sample.rows(0, sample.validation_from)
    validation = sample.rows(sample.validation_from, sample.test_from)
    grid: dict[Any, list[Member]] = {
        settings: [
            _member(settings, train, validation, seed_of(settings, replicate), effort.epochs)
            for replicate in range(effort.tuning_replicates)
        ]
        for settings in product(CELLS, SIZES, OPTIMISERS, RATES, effort.batch_sizes)
    }
    outcomes = search(
        grid,
        effort.halving,
        lambda settings: settings[:2],
        bench.cache,
        bench.workers,
        bench.progress("tuning"),
    )
    tuning = pl.DataFrame(
        dict(zip(SETTINGS, settings, strict=True))
        | {
            "validation_rmse": outcome.validation_rmse * sample.span
            if np.isfinite(outcome.validation_rmse)
            else None,
            "epochs": max(round(outcome.best_epoch), 1),
            "is_winner": outcome.is_winner,
        }
        for settings, outcome in outcomes.items()
    )
    winners = tuning.filter("is_winner").drop_nulls("validation_rmse")
    return tuning, winners.with_columns(model=pl.format("{}_{}", "cell", "units"))


def _test(sample: Sample, winners: pl.DataFrame, bench: Bench, effort: Effort) -> dict[str, Array]:
    """Each winner's test forecasts, a row a replicate, after a fit on training and validation."""
    known = sample.rows(0, sample.test_from)
    members = {
        (model, replicate): _member(
            tuple(settings), known, None, seed_of(model, "test", replicate), epochs
        )
        for model, epochs, *settings in winners.select("model", "epochs", *SETTINGS).iter_rows()
        for replicate in range(effort.test_replicates)
    }
    runs: dict[str, list[Array]] = {}
    trained = train_all(
        list(members.values()), bench.cache, bench.workers, bench.progress("final fits")
    )
    for (model, replicate), network in zip(members, trained, strict=True):
        if network.diverged:
            bench.say(f"{model} diverged in replicate {replicate + 1}, which is left out")
        else:
            scaled = network.predict(sample.inputs[sample.test_from :])[:, 0]
            runs.setdefault(model, []).append(sample.low + sample.span * scaled)
    return {model: np.array(values, float) for model, values in runs.items()}


def _compare(actual: Array, forecasts: dict[str, Array]) -> pl.DataFrame:
    from scipy import stats

    squares = {name: (runs - actual) ** 2 for name, runs in forecasts.items()}
    rmses = {name: np.sqrt(runs.mean(axis=1)) for name, runs in squares.items() if len(runs) >= 8}
    rows = [
        ("dagostino_pearson", name, None, *stats.normaltest(values))
        for name, values in rmses.items()
    ]
    rows += [
        ("welch", a, b, *stats.ttest_ind(rmses[a], rmses[b], equal_var=False))
        for a, b in combinations(rmses, 2)
    ]
    for other, model in combinations(squares, 2):
        test = diebold_mariano(squares[model].mean(axis=0) - squares[other].mean(axis=0))
        rows.append(("diebold_mariano", model, other, test.statistic, test.p_value))
    return pl.DataFrame(rows, ["test", "model", "other", "statistic", "p_value"], orient="row")


NEURAL_VOLATILITY = Study(
    "neural-volatility",
    conduct,
    reads=(features.DAILY, features.EXPECTED_VARIANCE),
    writes=(
        tables.NEURAL_TUNING,
        tables.NEURAL_SCORES,
        tables.NEURAL_TESTS,
        tables.NEURAL_PREDICTIONS,
    ),
    summary="""
        select model, count(*) as replicates, avg(rmse) as rmse, avg(mape) as mape, avg(r) as r
        from studies.neural_volatility_scores where subject = $subject and is_compared
        group by model order by rmse
    """,
)
