"""The one way that fits are spread over processes."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")

# Starting workers takes about this long, so a shorter job is done in place.
WORKER_START_SECONDS = 1.0


def parallel_map(
    function: Callable[..., Result],
    arguments: Iterable[tuple[Any, ...]],
    workers: int | None = None,
    is_long: bool = False,
) -> Iterator[Result]:
    """Results in order. Each call has one thread, so they do not depend on `workers`."""
    workers, remaining = workers or cpu_count(), iter(arguments)
    deadline = time.monotonic() + (0 if is_long else WORKER_START_SECONDS)
    with threadpool_limits(1):
        for call in remaining:
            if workers > 1 and time.monotonic() >= deadline:
                break
            yield function(*call)
        else:
            return
    with parallel_config("loky", inner_max_num_threads=1):
        pool = Parallel(workers, return_as="generator", max_nbytes=None)
        yield from pool(delayed(function)(*call) for call in chain([call], remaining))
