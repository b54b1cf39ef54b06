"""Plain threads for serial `nogil` kernels.

Numba's own `parallel=True` can abort the process when two browser tabs compute at once.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from numba import config
from threadpoolctl import ThreadpoolController

WORTH_THREADS = 150_000  # voxels that each thread needs, for a single pass over them

Item = TypeVar("Item")
Result = TypeVar("Result")

_inside = threading.local()  # `sharing` is set while a thread works on one of several items
_blas_lock = threading.Lock()
_blas_limits: list[Any] = []


def thread_count() -> int:
    """`APDVIZ_THREADS`, or else every core that this process may use; 1 within a `thread_map`."""
    if getattr(_inside, "sharing", False):
        return 1
    cores = config.NUMBA_DEFAULT_NUM_THREADS  # type: ignore[attr-defined]
    return max(1, int(os.environ.get("APDVIZ_THREADS") or cores))


def threads_for(voxels: int) -> int:
    return max(1, min(thread_count(), voxels // WORTH_THREADS))


def spans(length: int, parts: int) -> list[slice]:
    return [slice(n * length // parts, (n + 1) * length // parts) for n in range(parts)]


def in_slabs(kernel: Callable[[int, int], None], planes: int, voxels: int) -> None:
    """Call `kernel(start, stop)` over all planes of a grid, on threads if it is large."""
    slabs = spans(planes, min(threads_for(voxels), planes))
    thread_map(lambda slab: kernel(slab.start, slab.stop), slabs)


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """The caller works too, so it never waits for helpers that are busy elsewhere."""
    waiting, threads = deque(enumerate(items)), thread_count()
    results: list[Any] = [None] * len(waiting)
    if min(threads, len(waiting)) <= 1:
        return [function(item) for _, item in waiting]

    def work() -> None:
        _inside.sharing = True
        try:
            while (task := _next_task(waiting)) is not None:
                results[task[0]] = function(task[1])
        finally:
            _inside.sharing = False
            waiting.clear()  # after an error, the others stop too

    pool = _helpers(threads - 1, os.getpid())
    helpers = [pool.submit(work) for _ in range(min(threads, len(waiting)) - 1)]
    try:
        work()
    finally:
        wait(started := [helper for helper in helpers if not helper.cancel()])
    for helper in started:
        helper.result()
    return results


def together(*tasks: Callable[[], Any]) -> list[Any]:
    return thread_map(lambda task: task(), tasks)


@contextmanager
def meanwhile(task: Callable[[], object]) -> Iterator[None]:
    """Run a short task beside the block, which may use every thread once that is done."""
    spare = thread_count() - 1
    helper = _helpers(spare, os.getpid()).submit(task) if spare else None
    yield
    if helper is None or helper.cancel():
        task()
    else:
        helper.result()


@contextmanager
def serial_blas() -> Iterator[None]:
    """For matrix products on our threads, which the BLAS library's own would fight."""
    with _blas_lock:
        _blas_limits.append(_blas().limit(limits=1))
    try:
        yield
    finally:
        with _blas_lock:  # last in, first out, in whatever order the callers finish
            _blas_limits.pop().restore_original_limits()


def _next_task(waiting: deque) -> Any:
    try:
        return waiting.popleft()
    except IndexError:
        return None


@cache
def _helpers(count: int, _process: int) -> ThreadPoolExecutor:
    """Kept, since starting a thread outlasts a short task. A forked process needs its own."""
    return ThreadPoolExecutor(count, "apdviz")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
