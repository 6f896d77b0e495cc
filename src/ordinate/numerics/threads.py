"""The one thread pool. Unlike numba's own layers, it is safe under Dask, fork and other threads."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

SETTING = "ORDINATE_THREADS"
_worker = threading.local()


def thread_count() -> int:
    """The CPUs that this process may use, or fewer if ``ORDINATE_THREADS`` says so."""
    if getattr(_worker, "busy", False):
        return 1
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    setting = os.environ.get(SETTING)
    if not setting:
        return cpus
    if not setting.isdecimal() or int(setting) < 1:
        raise ValueError(f"{SETTING} must be a whole number of at least 1, not {setting!r}.")
    return min(int(setting), cpus)


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], stop: threading.Event | None = None
) -> Iterator[Result]:
    """Yield ``function(item)`` in order, running only a little ahead of the consumer.

    ``stop`` is set when no more results are wanted, as on Ctrl-C, so that long calls can give up.
    """
    items = list(items)
    n_threads = min(thread_count(), len(items))
    running: deque[Future[Result]] = deque()
    with single_blas_thread():  # on one thread too, since BLAS's rounding depends on its threads
        if n_threads <= 1:
            yield from map(function, items)
            return
        with worker_pool(n_threads, stop) as pool:
            for item in items:
                running.append(pool.submit(function, item))
                if len(running) > 2 * n_threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()


@contextmanager
def worker_pool(
    n_threads: int, stop: threading.Event | None = None
) -> Iterator[ThreadPoolExecutor]:
    """Threads that start no more threads. On leaving, work that has not begun is dropped."""
    pool = ThreadPoolExecutor(n_threads, initializer=setattr, initargs=(_worker, "busy", True))
    try:
        yield pool
    finally:
        if stop is not None:
            stop.set()
        pool.shutdown(cancel_futures=True)


@contextmanager
def as_worker() -> Iterator[None]:
    """Keep to this thread, which is one of several that another scheduler runs."""
    was_busy, _worker.busy = getattr(_worker, "busy", False), True
    try:
        with single_blas_thread():
            yield
    finally:
        _worker.busy = was_busy


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # SciPy has its own BLAS, which must be loaded to be found

    return ThreadpoolController()


class _BlasHold:
    """The BLAS limit is global, so overlapping callers share one, and the last one lifts it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.limit = ExitStack()


_hold = _BlasHold()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _BlasHold.__init__(_hold))


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread while ours run."""
    with _hold.lock:
        if not _hold.holders:
            _hold.limit.enter_context(_blas().limit(limits=1, user_api="blas"))
        _hold.holders += 1
    try:
        yield
    finally:
        with _hold.lock:
            _hold.holders -= 1
            if not _hold.holders:
                _hold.limit.close()
