"""The one way that work is spread over processes, or over a cluster."""

import atexit
import gc
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from functools import cache
from itertools import chain
from typing import Any, TypeVar

import psutil
from joblib import Parallel, cpu_count, delayed, parallel_config
from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

Result = TypeVar("Result")
# A number of processes, a Dask scheduler's address, or None for a process on each core.
Workers = int | str | None

# Starting workers takes about this long, so a shorter job is done in place.
WORKER_START_SECONDS = 1.0
# An idle worker holds hundreds of megabytes.
IDLE_SECONDS = 15


def parallel_map(
    function: Callable[..., Result],
    arguments: Iterable[tuple[Any, ...]],
    workers: Workers = None,
    is_long: bool = False,
    in_threads: bool = False,
) -> Iterator[Result]:
    """Results in order. Each call has one thread, so they do not depend on `workers`."""
    if isinstance(workers, str):
        from esg_platform.evaluation.cluster import cluster_map

        yield from cluster_map(function, arguments, workers)
        return
    workers, remaining = workers or cpu_count(), iter(arguments)
    deadline = time.monotonic() + (0 if is_long else WORKER_START_SECONDS)
    with threadpool_limits(1):
        for call in remaining:
            if workers > 1 and time.monotonic() >= deadline:
                break
            yield function(*call)
        else:
            return
        with parallel_config("threading") if in_threads else _processes():
            # Each call waiting its turn holds its rows in memory.
            pool = Parallel(workers, return_as="generator", max_nbytes=None, pre_dispatch="n_jobs")
            yield from pool(delayed(function)(*call) for call in chain([call], remaining))


def _processes() -> parallel_config:
    # joblib replaces a worker whose memory has grown, between calls. Nothing is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs")
    return parallel_config(
        "loky",
        idle_worker_timeout=IDLE_SECONDS,
        inner_max_num_threads=1,
        initializer=_start_worker,
        initargs=(os.getpid(),),
    )


def in_background(function: Callable[..., Result], *arguments: Any) -> Callable[[], Result]:
    """Starts the call in one other process of this machine, and returns the way to await it."""
    try:
        future = _background().submit(function, *arguments)
    except BrokenExecutor:
        _background.cache_clear()
        future = _background().submit(function, *arguments)

    def result() -> Result:
        try:
            return future.result()
        except BrokenExecutor:  # the process was killed, perhaps for its memory
            return function(*arguments)

    return cache(result)


@cache
def _background() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(
        1, timeout=IDLE_SECONDS, initializer=_start_worker, initargs=(os.getpid(),)
    )


def _start_worker(parent: int) -> None:
    gc.set_threshold(500_000)  # collecting while libraries load slows the start
    atexit.register(os._exit, 0)  # and the run would wait while they unload

    def watch() -> None:
        """Left alone, the workers of a killed run would keep their memory for minutes."""
        while psutil.pid_exists(parent):
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
