"""One member while it trains: its state, its batches and when it stops."""

import math

import numpy as np

from esg_platform.models.networks.equations import NUMPY, Tensor, losses
from esg_platform.models.networks.layout import Layout
from esg_platform.models.networks.optimisers import FIRST_SQUARES, coefficients
from esg_platform.models.networks.spec import Floats, Member, Trained, predict


class Learner:
    def __init__(self, member: Member, layout: Layout) -> None:
        self._member, self._layout = member, layout
        self._random = np.random.default_rng(member.seed)
        self._weights = layout.first_weights(self._random)
        self._loss: float | None = None if member.validation is None else math.inf
        self._epoch = self._best_epoch = 0
        self._diverged = False
        self.batches = math.ceil(len(member.train) / member.batch_size)
        self.state = np.zeros((3, len(self._weights)), np.float32)
        self.state[0], self.state[2] = self._weights, FIRST_SQUARES[member.optimiser]

    def start_epoch(self) -> None:
        member, rows = self._member, len(self._member.train)
        # The last batch is filled with repeats of its last row, which have no share of the loss.
        places = np.arange(self.batches * member.batch_size).reshape(self.batches, -1)
        self._order = self._random.permutation(rows)[np.minimum(places, rows - 1)]
        is_real = (places < rows)[..., None]
        self._shares = is_real / (is_real.sum(axis=1, keepdims=True) * member.train.shape[2])
        self._coefficients = coefficients(
            member.optimiser, member.learning_rate, self._epoch * self.batches, self.batches
        )

    def block(self, batches: slice) -> list[Tensor]:
        """Optimiser coefficients, shares of the loss, inputs, targets and any dropout masks."""
        order, rows = self._order[batches], self._member.train
        dropout = self._member.architecture.dropout
        kept = [
            self._random.random((*order.shape, *shape), np.float32) >= dropout
            for shape in (self._layout.layer_outputs if dropout else [])
        ]
        data = [rows.inputs.take(order, axis=0), rows.targets.take(order, axis=0)]
        return [self._coefficients[batches], self._shares[batches], *data, *kept]

    def end_epoch(self) -> None:
        self._epoch += 1
        loss = self._validation_loss(self.state[0])
        if not (np.isfinite(self.state).all() and math.isfinite(loss or 0)):
            self._diverged = True
        elif (
            self._member.patience is None or loss is None or self._loss is None or loss < self._loss
        ):
            self._weights, self._loss, self._best_epoch = self.state[0].copy(), loss, self._epoch

    @property
    def is_done(self) -> bool:
        waited, patience = self._epoch - self._best_epoch, self._member.patience
        return self._diverged or self._epoch == self._member.epochs or waited >= (patience or 1)

    def result(self) -> Trained:
        return Trained(
            architecture=self._member.architecture,
            weights=self._layout.unflatten(self._weights),
            best_epoch=self._best_epoch,
            validation_loss=self._loss,
            diverged=self._diverged,
            epochs_run=self._epoch,
            input_shape=self._layout.shape[:2],
        )

    def _validation_loss(self, flat: Floats) -> float | None:
        """NumPy is about as fast at this as XLA, and saves a second compilation."""
        member, rows = self._member, self._member.validation
        if rows is None:
            return None
        with np.errstate(all="ignore"):
            outputs = predict(member.architecture, self._layout.unflatten(flat), rows.inputs)
            return float(losses(NUMPY, member.loss, outputs, rows.targets).mean())
