"""What to train, and what comes back. Nothing here needs TensorFlow, except `to_keras`."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from esg_platform.models.networks.equations import NUMPY, forward

Floats = NDArray[np.floating[Any]]
Cell = Literal["lstm", "gru", "rnn", "cnn", "dense"]
Optimiser = Literal["adam", "adagrad", "nadam"]
Loss = Literal["mse", "qlike"]

ROWS_PER_PREDICTION = 512  # Keeps the intermediate arrays small.


def _require_one_of(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


@dataclass(frozen=True)
class Architecture:
    """Hidden layers of one kind, each followed by dropout, under a linear head."""

    cell: Cell
    units: tuple[int, ...]
    activation: str = "tanh"
    dropout: float = 0.0

    def __post_init__(self) -> None:
        _require_one_of("cell", self.cell, get_args(Cell))
        _require_one_of("activation", self.activation, tuple(NUMPY.activations))
        if not 1 <= len(self.units) <= 3 or min(self.units) < 1:
            raise ValueError(f"units must be one to three positive sizes, not {self.units}")
        if not 0 <= self.dropout < 1:
            raise ValueError(f"dropout must be at least 0 and below 1, not {self.dropout}")


@dataclass(frozen=True, eq=False)
class Rows:
    inputs: Floats  # (rows, steps, features)
    targets: Floats  # (rows, outputs)

    def __post_init__(self) -> None:
        shapes = f"{self.inputs.shape} and {self.targets.shape}"
        if (self.inputs.ndim, self.targets.ndim) != (3, 2) or len(self.inputs) != len(self):
            raise ValueError(f"expected (n, steps, features) and (n, outputs), not {shapes}")
        if not (self.inputs.size and self.targets.size):
            raise ValueError(f"there are no rows to learn from in {shapes}")

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def shape(self) -> tuple[int, int, int]:
        """Steps, features and outputs."""
        return self.inputs.shape[1], self.inputs.shape[2], self.targets.shape[1]


@dataclass(frozen=True)
class Member:
    """One network to train. With `qlike` its output is ln f, and its loss is y / f + ln f.

    With validation rows and `patience`, it stops after that many epochs without improvement and
    keeps its best weights. Otherwise it trains for `epochs` and keeps its last.
    """

    architecture: Architecture
    train: Rows
    validation: Rows | None
    seed: int
    optimiser: Optimiser
    learning_rate: float
    batch_size: int
    epochs: int
    patience: int | None
    loss: Loss = "mse"

    def __post_init__(self) -> None:
        _require_one_of("optimiser", self.optimiser, get_args(Optimiser))
        _require_one_of("loss", self.loss, get_args(Loss))
        if min(self.batch_size, self.epochs) < 1:
            raise ValueError("batch_size and epochs must be at least 1")
        if self.validation is not None and self.validation.shape != self.train.shape:
            raise ValueError("training and validation rows differ in steps, features or outputs")


@dataclass(frozen=True, eq=False)
class Trained:
    architecture: Architecture
    weights: tuple[Floats, ...]  # In Keras's order and shapes.
    best_epoch: int  # The epoch of these weights, from 1; 0 if it diverged in its first.
    validation_loss: float | None  # Of these weights. None without validation rows.
    diverged: bool  # It stopped being finite; the weights are from before that.
    epochs_run: int
    input_shape: tuple[int, int]  # Steps and features.

    def predict(self, inputs: Floats) -> Floats:
        return predict(self.architecture, self.weights, inputs).astype(np.float64)

    def to_keras(self) -> Any:
        from esg_platform.models.networks.keras_twin import keras_model

        model = keras_model(self.architecture, (*self.input_shape, len(self.weights[-1])))
        model.set_weights(self.weights)
        return model


def predict(architecture: Architecture, weights: tuple[Floats, ...], inputs: Floats) -> Floats:
    blocks = []
    for first in range(0, max(len(inputs), 1), ROWS_PER_PREDICTION):
        block = inputs[first : first + ROWS_PER_PREDICTION]
        steps = list(np.ascontiguousarray(block.swapaxes(0, 1), np.float32))
        blocks.append(forward(NUMPY, architecture.cell, architecture.activation, weights, steps))
    return np.concatenate(blocks)
