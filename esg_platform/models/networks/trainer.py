"""Trains independent networks many at a time, in one process."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from esg_platform.models.networks.compiled import compiled_loop
from esg_platform.models.networks.layout import Layout, by_layout
from esg_platform.models.networks.learner import Learner
from esg_platform.models.networks.optimisers import NO_CHANGE
from esg_platform.models.networks.spec import Member, Trained


def train(members: Sequence[Member]) -> list[Trained]:
    """Results in order. None of them depends on the other members."""
    results: dict[int, Trained] = {}
    for layout, indices in by_layout(members).items():
        results.update(_train_alike(layout, ((index, members[index]) for index in indices)))
    return [results[index] for index in range(len(members))]


def _train_alike(
    layout: Layout, waiting: Iterator[tuple[int, Member]]
) -> Iterator[tuple[int, Trained]]:
    """A member that stops gives its lane to the next, so only one stack is ever in memory."""
    active: dict[int, Learner] = {}
    while True:
        for index, member in islice(waiting, layout.lanes - len(active)):
            active[index] = Learner(member, layout)
        if not active:
            return
        _run_epoch(layout, list(active.values()))
        for index in [index for index, learner in active.items() if learner.is_done]:
            yield index, active.pop(index).result()


def _run_epoch(layout: Layout, learners: list[Learner]) -> None:
    state = np.zeros((layout.lanes, *learners[0].state.shape), np.float32)
    for lane, learner in enumerate(learners):
        learner.start_epoch()
        state[lane] = learner.state
    longest, size = max(learner.batches for learner in learners), layout.batches_per_call
    for first in range(0, longest, size):
        block = _stacked_block(layout, learners, slice(first, first + size))
        state = compiled_loop(layout)(state, np.array(min(size, longest - first), np.int32), block)
    for learner, own in zip(learners, np.asarray(state), strict=False):
        learner.state = own
        learner.end_epoch()


def _stacked_block(layout: Layout, learners: list[Learner], batches: slice) -> list[np.ndarray]:
    """Always of one shape. An empty lane, or one past its last batch, takes steps of no change."""
    blocks = [learner.block(batches) for learner in learners]
    leading = (layout.batches_per_call, layout.lanes)
    stacked = [
        np.zeros((*leading, *part.shape[1:]), bool if part.dtype == bool else np.float32)
        for part in blocks[0]
    ]
    stacked[0][:] = NO_CHANGE
    for lane, block in enumerate(blocks):
        for whole, part in zip(stacked, block, strict=True):
            whole[: len(part), lane] = part
    return stacked
