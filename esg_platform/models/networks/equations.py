"""Each layer's equations, written once for NumPy (to predict) and TensorFlow (to train).

They are Keras's. A sequence is a list with one (rows, features) array for each step.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Tensor = Any
Activation = Callable[[Tensor], Tensor]

GATES = {"lstm": 4, "gru": 3, "rnn": 1}
KERNEL_STEPS = 2
LEAK = 0.2


@dataclass(frozen=True)
class Operations:
    """What differs between the libraries. `split` and `join` act on the features."""

    times: Callable[[Tensor, Tensor], Tensor]
    split: Callable[[Tensor, int], Sequence[Tensor]]
    join: Callable[[Sequence[Tensor]], Tensor]
    maximum: Callable[[Tensor, Tensor], Tensor]
    exp: Activation
    activations: Mapping[str, Activation]


def _split(x: Tensor, parts: int) -> list[Tensor]:
    width = x.shape[-1] // parts
    return [x[..., first : first + width] for first in range(0, x.shape[-1], width)]


NUMPY = Operations(
    # The product comes out in column order, which makes each gate one contiguous block.
    times=lambda x, kernel: (kernel.reshape(-1, kernel.shape[-1]).T @ x.T).T,
    split=_split,
    join=lambda parts: np.concatenate(parts, axis=-1),
    maximum=np.maximum,
    exp=np.exp,
    activations={
        "tanh": np.tanh,
        "sigmoid": lambda x: 0.5 + 0.5 * np.tanh(0.5 * x),  # This form cannot overflow.
        "relu": lambda x: np.maximum(x, 0),
        "leaky_relu": lambda x: np.maximum(x, LEAK * x),
        "linear": lambda x: x,
    },
)


def forward(
    ops: Operations,
    cell: str,
    activation: str,
    weights: Sequence[Tensor],
    steps: list[Tensor],
    drop: Callable[[int, list[Tensor]], list[Tensor]] = lambda layer, steps: steps,
) -> Tensor:
    """The network's output. `drop` applies a layer's dropout."""
    *hidden, head, head_bias = weights
    per_layer = 3 if cell in GATES else 2
    layers = [hidden[first : first + per_layer] for first in range(0, len(hidden), per_layer)]
    for index, layer in enumerate(layers):
        steps = _LAYERS[cell](ops, ops.activations[activation], steps, *layer)
        if index == len(layers) - 1:
            steps = _pool(ops, steps) if cell == "cnn" else steps[-1:]
        steps = drop(index, steps)
    return ops.times(ops.join(steps), head) + head_bias


def losses(ops: Operations, loss: str, outputs: Tensor, targets: Tensor) -> Tensor:
    if loss == "qlike":
        return targets * ops.exp(-outputs) + outputs
    errors = outputs - targets
    return errors * errors


# The recurrent layers start from a zero state, so their first step skips the largest product.
def _lstm(
    ops: Operations,
    act: Activation,
    steps: list[Tensor],
    kernel: Tensor,
    loop: Tensor,
    bias: Tensor,
) -> list[Tensor]:
    sigmoid, memory = ops.activations["sigmoid"], None
    states: list[Tensor] = []
    for x in steps:
        gates = ops.times(x, kernel) + bias
        if states:
            gates = gates + ops.times(states[-1], loop)
        write, keep, candidate, read = ops.split(gates, 4)
        written = sigmoid(write) * act(candidate)
        memory = sigmoid(keep) * memory + written if states else written
        states.append(sigmoid(read) * act(memory))
    return states


def _gru(
    ops: Operations,
    act: Activation,
    steps: list[Tensor],
    kernel: Tensor,
    loop: Tensor,
    bias: Tensor,
) -> list[Tensor]:
    sigmoid = ops.activations["sigmoid"]
    input_bias, loop_bias = bias[..., :1, :], bias[..., 1:, :]
    states: list[Tensor] = []
    for x in steps:
        new = ops.split(ops.times(x, kernel) + input_bias, 3)
        old = ops.split(ops.times(states[-1], loop) + loop_bias if states else loop_bias, 3)
        keep, reset = sigmoid(new[0] + old[0]), sigmoid(new[1] + old[1])
        written = (1 - keep) * act(new[2] + reset * old[2])
        states.append(keep * states[-1] + written if states else written)
    return states


def _rnn(
    ops: Operations,
    act: Activation,
    steps: list[Tensor],
    kernel: Tensor,
    loop: Tensor,
    bias: Tensor,
) -> list[Tensor]:
    states: list[Tensor] = []
    for x in steps:
        total = ops.times(x, kernel) + bias
        states.append(act(total + ops.times(states[-1], loop) if states else total))
    return states


def _cnn(
    ops: Operations, act: Activation, steps: list[Tensor], kernel: Tensor, bias: Tensor
) -> list[Tensor]:
    span = min(KERNEL_STEPS, len(steps))
    windows = (steps[first : first + span] for first in range(len(steps) - span + 1))
    return [act(ops.times(ops.join(window), kernel) + bias) for window in windows]


def _dense(
    ops: Operations, act: Activation, steps: list[Tensor], kernel: Tensor, bias: Tensor
) -> list[Tensor]:
    return [act(ops.times(ops.join(steps), kernel) + bias)]


def _pool(ops: Operations, steps: list[Tensor]) -> list[Tensor]:
    """The larger of each pair of steps. An odd one out is the newest, so it is kept."""
    pairs = [ops.maximum(a, b) for a, b in zip(steps[::2], steps[1::2], strict=False)]
    return pairs + steps[2 * len(pairs) :]


_LAYERS: dict[str, Callable[..., list[Tensor]]] = {
    "lstm": _lstm,
    "gru": _gru,
    "rnn": _rnn,
    "cnn": _cnn,
    "dense": _dense,
}
