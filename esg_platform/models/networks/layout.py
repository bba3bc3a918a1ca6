"""The shapes and first values of a network's weights, and which networks can train together."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from esg_platform.models.networks.equations import GATES, KERNEL_STEPS
from esg_platform.models.networks.spec import Architecture, Floats, Loss, Member

# A stack of this many weights stays in a core's cache with its gradients and optimiser state.
WEIGHTS_PER_STACK = 40_000
MAX_LANES = 16
ROWS_PER_CALL = 512


@dataclass(frozen=True)
class Layout:
    """All that is fixed in a compiled loop. Members with equal layouts share one."""

    architecture: Architecture
    shape: tuple[int, int, int]  # Steps, features and outputs.
    batch_size: int
    loss: Loss

    @classmethod
    def of(cls, member: Member) -> "Layout":
        return cls(member.architecture, member.train.shape, member.batch_size, member.loss)

    @cached_property
    def layer_outputs(self) -> list[tuple[int, int]]:
        """The steps and units that each hidden layer passes on."""
        cell, units = self.architecture.cell, self.architecture.units
        steps = [1 if cell == "dense" else self.shape[0]] * len(units)
        if cell == "cnn":
            steps = [max(1, n - (KERNEL_STEPS - 1) * depth) for depth, n in enumerate(steps, 1)]
        steps[-1] = math.ceil(steps[-1] / 2) if cell == "cnn" else 1
        return list(zip(steps, units, strict=True))

    @cached_property
    def weights(self) -> list[tuple[str, tuple[int, ...]]]:
        """The role and shape of each weight, in Keras's order."""
        cell, outputs = self.architecture.cell, self.shape[2]
        inputs = [self.shape[:2], *self.layer_outputs]
        found: list[tuple[str, tuple[int, ...]]] = []
        for (steps, features), units in zip(inputs, self.architecture.units, strict=False):
            width = GATES.get(cell, 1) * units
            if cell in GATES:
                found += [("kernel", (features, width)), ("loop", (units, width))]
            elif cell == "cnn":
                found.append(("kernel", (min(KERNEL_STEPS, steps), features, width)))
            else:
                found.append(("kernel", (steps * features, width)))
            role = "lstm_bias" if cell == "lstm" else "bias"
            found.append((role, (2, width) if cell == "gru" else (width,)))
        return [*found, ("kernel", (math.prod(inputs[-1]), outputs)), ("bias", (outputs,))]

    @cached_property
    def sizes(self) -> list[int]:
        return [math.prod(shape) for _, shape in self.weights]

    @property
    def lanes(self) -> int:
        """How many members train at once. It ignores how many there are, to compile only once."""
        return max(1, min(MAX_LANES, WEIGHTS_PER_STACK // sum(self.sizes)))

    @property
    def batches_per_call(self) -> int:
        return max(1, ROWS_PER_CALL // self.batch_size)

    def first_weights(self, random: np.random.Generator) -> Floats:
        """One flat vector, drawn from Keras's default distributions."""
        drawn = [_draw(role, shape, random).ravel() for role, shape in self.weights]
        return np.concatenate(drawn, dtype=np.float32)

    def unflatten(self, flat: Floats) -> tuple[Floats, ...]:
        parts = np.split(flat, np.cumsum(self.sizes[:-1]))
        return tuple(p.reshape(shape) for p, (_, shape) in zip(parts, self.weights, strict=True))


def by_layout(members: Sequence[Member]) -> dict[Layout, list[int]]:
    """Positions in `members`. Long series come first, so neighbours have similar lengths."""
    groups = defaultdict(list)
    for index in sorted(range(len(members)), key=lambda index: -len(members[index].train)):
        groups[Layout.of(members[index])].append(index)
    return groups


def _draw(role: str, shape: tuple[int, ...], random: np.random.Generator) -> Floats:
    if role == "kernel":  # Glorot's uniform.
        limit = math.sqrt(6 / (math.prod(shape[:-2]) * sum(shape[-2:])))
        return random.uniform(-limit, limit, shape)
    if role == "loop":  # Orthogonal.
        q, r = np.linalg.qr(random.standard_normal(shape[::-1]))
        return (q * np.sign(np.diag(r))).T
    if role == "lstm_bias":  # The forget gate starts open.
        return np.repeat([0.0, 1.0, 0.0, 0.0], shape[0] // 4)
    return np.zeros(shape)
