"""The esg-returns study's networks against per-firm Keras loops, with a process on each core.

The work is the paper's main analysis on simulated firms, without SHAP. The peers train the first
few firms, and their time after start-up is scaled to all of them.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from joblib import cpu_count
from joblib.externals.loky import get_reusable_executor

from benchmarks.common import report, timed
from esg_platform.evaluation.network_search import train_all
from esg_platform.evaluation.parallel import parallel_map
from esg_platform.models.networks.layout import Layout
from esg_platform.models.networks.spec import Member
from esg_platform.studies.esg_returns.fits import DEFAULT, members
from esg_platform.studies.esg_returns.sample import Sample
from esg_platform.studies.esg_returns.selection import PILLARS

FIRMS, YEARS = 56, 8
Peer = Callable[[Member], int]  # Returns the epochs that it ran.


def simulated_firm(number: int) -> Sample:
    random = np.random.default_rng(number)
    returns = random.normal(0.007, 0.09, 12 * YEARS)
    scores = random.normal(1, 4, (YEARS, len(PILLARS))).cumsum(axis=0).repeat(12, axis=0)
    months = pl.Series(range(len(returns)))
    return Sample("all_pillars", "paper", str(number), months, returns, list(PILLARS), scores)


def plain_keras(member: Member) -> int:
    """The usual loop: build a model, compile it and fit it."""
    from esg_platform.models.networks.backend import tf
    from esg_platform.models.networks.keras_twin import keras_model

    assert member.validation
    tf.keras.utils.set_random_seed(member.seed)
    model = keras_model(member.architecture, member.train.shape)
    model.compile(tf.keras.optimizers.Adam(member.learning_rate), "mse")
    stop = tf.keras.callbacks.EarlyStopping(patience=member.patience, restore_best_weights=True)
    history = model.fit(
        member.train.inputs,
        member.train.targets,
        member.batch_size,
        member.epochs,
        verbose=0,
        callbacks=[stop],
        validation_data=(member.validation.inputs, member.validation.targets),
    )
    return len(history.epoch)


@cache
def _reusable(layout: Layout) -> tuple[Any, list[np.ndarray]]:
    from esg_platform.models.networks.keras_twin import keras_model

    model = keras_model(layout.architecture, layout.shape, unroll=True)
    model.compile("adam", "mse", jit_compile=True)
    model.optimizer.build(model.trainable_variables)
    return model, [variable.numpy() for variable in model.optimizer.variables]


def tuned_keras(member: Member) -> int:
    """Unrolled and compiled by XLA once, reset for each firm, and without `fit`'s data pipeline."""
    train, validation, layout = member.train, member.validation, Layout.of(member)
    assert validation and member.patience
    random, (model, fresh) = np.random.default_rng(member.seed), _reusable(layout)
    model.set_weights(layout.unflatten(layout.first_weights(random)))
    model.optimizer.set_weights(fresh)
    model.optimizer.learning_rate = member.learning_rate
    best, best_epoch, weights = math.inf, 0, model.get_weights()
    for epoch in range(1, member.epochs + 1):
        order = random.permutation(len(train))
        for rows in np.split(order, range(member.batch_size, len(train), member.batch_size)):
            model.train_on_batch(train.inputs[rows], train.targets[rows])
        loss = ((model.predict_on_batch(validation.inputs) - validation.targets) ** 2).mean()
        if loss < best:
            best, best_epoch, weights = loss, epoch, model.get_weights()
        elif epoch - best_epoch >= member.patience:
            break
    model.set_weights(weights)
    return epoch


def _loop(peer: Peer, first: Sequence[Member], rest: Sequence[Member]) -> tuple[float, list[int]]:
    for member in first:
        peer(member)
    return timed(lambda: list(map(peer, rest)))


def peer_seconds(peer: Peer, firms: list[list[Member]], firms_a_core: int) -> tuple[float, float]:
    """For all firms, and the mean epochs. Imports and each model's first fit count only once."""
    cores, first = cpu_count(), firms[-1][:: DEFAULT.seeds]
    shares = [
        [member for firm in firms[core::cores][:firms_a_core] for member in firm]
        for core in range(cores)
    ]
    get_reusable_executor().shutdown()
    calls = [(peer, first, share) for share in shares]
    whole, loops = timed(lambda: list(parallel_map(_loop, calls, is_long=True)))
    seconds, epochs = zip(*loops, strict=True)
    remaining = sum(map(len, firms)) / cores - len(first)
    return whole - max(seconds) + np.mean(seconds) * remaining / len(shares[0]), np.mean(epochs)


def main() -> None:
    firms = [members(simulated_firm(number), DEFAULT.seeds) for number in range(FIRMS)]
    get_reusable_executor().shutdown()
    own, trained = timed(lambda: train_all([member for firm in firms for member in firm]))
    print(
        f"{len(trained)} networks, {np.mean([one.epochs_run for one in trained]):.1f} epochs each"
    )
    for peer, firms_a_core in ((plain_keras, 1), (tuned_keras, 3)):
        seconds, epochs = peer_seconds(peer, firms, firms_a_core)
        subset = f"{firms_a_core * cpu_count()} firms and {epochs:.1f} epochs each"
        report(f"against {peer.__name__}, scaled from {subset}", own, seconds)
