"""The network trainer against its fastest peer, at the neural-volatility study's data size.

Both sides use every core, with a process on each. NETWORK_SEARCH_EPOCHS sizes the search.
"""

import os
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
from joblib import cpu_count
from joblib.externals.loky import get_reusable_executor
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.common import report, timed
from benchmarks.networks_peers import Peer, installed_peers
from esg_platform.evaluation.network_search import search
from esg_platform.evaluation.parallel import parallel_map
from esg_platform.models.networks.layout import Layout
from esg_platform.models.networks.spec import Architecture, Member, Optimiser, Rows

TRAIN_ROWS, VALIDATION_ROWS, STEPS, BATCH_SIZE = 1340, 450, 5, 16
SIZES = (200, 150, 100, 50, 30, 10)  # The largest first, so that the cores end together.
OPTIMISERS: tuple[Optimiser, ...] = ("adam", "adagrad", "nadam")
RATES = (0.1, 0.01, 0.001)
REPLICATES = 10
TIMED_EPOCHS, TIMED_REPEATS = 20, 3


@cache
def simulated_rows() -> tuple[Rows, Rows]:
    """Tomorrow's 21-day volatility of a GARCH series, from today's and nine other inputs."""
    random, count = np.random.default_rng(0), TRAIN_ROWS + VALIDATION_ROWS + STEPS
    returns, variance = [], 1.0
    for shock in random.standard_normal(count + 20):
        returns.append(shock * variance**0.5)
        variance = 0.03 + 0.1 * returns[-1] ** 2 + 0.87 * variance
    windows = sliding_window_view(returns, 21)
    columns = [windows.std(1), windows.mean(1), *np.abs(windows[:, [0, -1]].T)]
    table = np.column_stack([*columns, random.standard_normal((count, 6))]).astype(np.float32)
    table = (table - table[:TRAIN_ROWS].min(0)) / np.ptp(table[:TRAIN_ROWS], axis=0)
    inputs, targets = sliding_window_view(table[:-1], STEPS, 0).swapaxes(1, 2), table[STEPS:, :1]
    parts = slice(TRAIN_ROWS), slice(TRAIN_ROWS, None)
    train, validation = (Rows(inputs[part].copy(), targets[part].copy()) for part in parts)
    return train, validation


def lstm(units: int, optimiser: Optimiser, rate: float, seed: int, epochs: int) -> Member:
    architecture, (train, validation) = Architecture("lstm", (units,)), simulated_rows()
    return Member(
        architecture, train, validation, seed, optimiser, rate, BATCH_SIZE, epochs, epochs
    )


def ours(members: Sequence[Member]) -> object:
    from esg_platform.models.networks.trainer import train

    return train(members)


def one_by_one(peer: Peer, members: Sequence[Member]) -> list[float]:
    return list(map(peer, members))


def _warm_seconds(fit: Callable[[Sequence[Member]], Any], units: int, count: int) -> float:
    fit([lstm(units, "adam", 0.01, 0, 1)])
    members = [lstm(units, "adam", 0.01, seed, TIMED_EPOCHS) for seed in range(count)]
    return timed(lambda: fit(members), TIMED_REPEATS)[0]


def seconds_per_epoch(fit: Callable[[Sequence[Member]], Any], units: int, count: int) -> float:
    """For one model, without compilation, while every core trains `count` of them."""
    calls = [(fit, units, count)] * cpu_count()
    seconds = max(parallel_map(_warm_seconds, calls, is_long=True))
    return seconds / (len(calls) * count * TIMED_EPOCHS)


def compare_epochs() -> Peer:
    """Returns the peer that is fastest over all the sizes."""
    peers = installed_peers()
    totals = dict.fromkeys(peers, 0.0)
    for units in (10, 50, 200):
        own = seconds_per_epoch(ours, units, Layout.of(lstm(units, "adam", 0.01, 0, 1)).lanes)
        for name, peer in peers.items():
            seconds = seconds_per_epoch(partial(one_by_one, peer), units, 1)
            totals[name] += seconds
            report(f"a model's epoch at {units} units, against {name}", own, seconds)
    fastest = min(totals, key=totals.__getitem__)
    print(f"the search's peer is {fastest}")
    return peers[fastest]


def compare_searches(peer: Peer, epochs: int) -> None:
    """Each side starts new processes, so its time includes imports and compilation."""
    grid = {
        name: [lstm(*name, seed, epochs) for seed in range(REPLICATES)]
        for name in product(SIZES, OPTIMISERS, RATES)
    }
    get_reusable_executor().shutdown()
    own, outcomes = timed(lambda: search(grid, halving=True, group_of=lambda name: name[0]))
    get_reusable_executor().shutdown()
    # A size and optimiser go to one process, so that the peer compiles each pair only once.
    calls = [
        (peer, [member for rate in RATES for member in grid[units, optimiser, rate]])
        for units, optimiser in product(SIZES, OPTIMISERS)
    ]
    seconds, losses = timed(lambda: list(parallel_map(one_by_one, calls, is_long=True)))
    report(f"a search of {np.size(losses)} fits of {epochs} epochs", own, seconds)
    errors = dict(zip(grid, np.sqrt(losses).reshape(len(grid), -1), strict=True))
    print("each winner's validation RMSE, as the mean ± deviation of the peer's replicates:")
    for units in SIZES:
        names = [name for name in grid if name[0] == units]
        winners = {
            "ours": next(name for name in names if outcomes[name].is_winner),
            "peer": min(names, key=lambda name: errors[name].mean()),
        }
        described = (
            f"{side} {name[1]} {name[2]} {errors[name].mean():.4f} ± {errors[name].std(ddof=1):.4f}"
            for side, name in winners.items()
        )
        print(f"{units} units:", ", ".join(described), flush=True)


def main() -> None:
    compare_searches(compare_epochs(), int(os.environ.get("NETWORK_SEARCH_EPOCHS", 12)))
