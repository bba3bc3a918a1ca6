"""The trainer's peers: one LSTM at a time in Keras or PyTorch, each tuned for speed.

A peer takes a member and returns its best validation loss. It keeps a model for each size and
optimiser, and only resets it, so that nothing compiles twice in a process.
"""

import math
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from esg_platform.models.networks.layout import Layout
from esg_platform.models.networks.spec import Floats, Member

Peer = Callable[[Member], float]


def _first_weights(member: Member) -> tuple[Floats, ...]:
    layout = Layout.of(member)
    return layout.unflatten(layout.first_weights(np.random.default_rng(member.seed)))


@cache
def _compiled_keras(layout: Layout, optimiser: str, batches: int) -> tuple[Any, list[Floats]]:
    from esg_platform.models.networks.keras_twin import keras_model

    model = keras_model(layout.architecture, layout.shape, unroll=True)
    model.compile(optimiser, "mse", jit_compile=True, steps_per_execution=batches)
    model.optimizer.build(model.trainable_variables)
    return model, [variable.numpy() for variable in model.optimizer.variables]


def with_keras(member: Member) -> float:
    """Unrolled, compiled by XLA, an epoch for each call, and validated in one batch."""
    from esg_platform.models.networks.backend import tf

    train, validation = member.train, member.validation
    assert validation
    batches = math.ceil(len(train) / member.batch_size)
    model, fresh = _compiled_keras(Layout.of(member), member.optimiser, batches)
    model.set_weights(_first_weights(member))
    model.optimizer.set_weights(fresh)
    model.optimizer.learning_rate = member.learning_rate
    losses = []

    def validate(epoch: int, logs: Any) -> None:
        errors = model.predict_on_batch(validation.inputs) - validation.targets
        losses.append(float(np.mean(errors**2)))

    # One endless stream of batches is faster than arrays, which Keras wraps again in each epoch.
    stream = tf.data.Dataset.range(len(train)).shuffle(len(train), member.seed)
    inputs, targets = tf.constant(train.inputs), tf.constant(train.targets)
    stream = stream.batch(member.batch_size).map(
        lambda rows: (tf.gather(inputs, rows), tf.gather(targets, rows))
    )
    model.fit(
        stream.repeat(),
        epochs=member.epochs,
        steps_per_epoch=batches,
        shuffle=False,
        verbose=0,
        callbacks=[tf.keras.callbacks.LambdaCallback(on_epoch_end=validate)],
    )
    return min(filter(math.isfinite, losses), default=math.inf)


def with_torch(member: Member) -> float:
    """The native LSTM, fused optimisers where they exist, and no data loader."""
    import torch

    assert member.validation
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(member.seed)
    (units,), (_, features, outputs) = member.architecture.units, member.train.shape
    lstm, head = torch.nn.LSTM(features, units, batch_first=True), torch.nn.Linear(units, outputs)
    weights = [*lstm.parameters(), *head.parameters()]
    kernel, loop, bias, *last = _first_weights(member)
    for weight, value in zip(weights, [kernel, loop, bias, 0 * bias, *last], strict=True):
        weight.data.copy_(torch.from_numpy(value.T))
    rate = member.learning_rate
    optimiser = {
        "adam": lambda: torch.optim.Adam(weights, rate, eps=1e-7, fused=True),
        "adagrad": lambda: torch.optim.Adagrad(
            weights, rate, initial_accumulator_value=0.1, fused=True
        ),
        "nadam": lambda: torch.optim.NAdam(weights, rate, eps=1e-7, foreach=True),
    }[member.optimiser]()

    def loss(inputs: Any, targets: Any) -> Any:
        return torch.nn.functional.mse_loss(head(lstm(inputs)[1][0][0]), targets)

    train, validation = (
        [torch.tensor(rows.inputs), torch.tensor(rows.targets)]
        for rows in (member.train, member.validation)
    )
    losses = []
    for _ in range(member.epochs):
        order = torch.randperm(len(member.train))
        for batch in zip(*(array[order].split(member.batch_size) for array in train), strict=True):
            optimiser.zero_grad()
            loss(*batch).backward()
            optimiser.step()
        with torch.no_grad():
            losses.append(loss(*validation).item())
    return min(filter(math.isfinite, losses), default=math.inf)


def installed_peers() -> dict[str, Peer]:
    return {"Keras": with_keras} | ({"PyTorch": with_torch} if find_spec("torch") else {})
