"""Plain threads for serial `nogil` kernels.

Numba's own `parallel=True` can abort the process when two browser tabs compute at once.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from numba import config

WORTH_THREADS = 3_000_000  # voxels, for a single pass over them

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    """`APDVIZ_THREADS`, or else every core that this process may use."""
    cores = config.NUMBA_DEFAULT_NUM_THREADS  # type: ignore[attr-defined]
    return max(1, int(os.environ.get("APDVIZ_THREADS") or cores))


def in_slabs(kernel: Callable[[int, int], None], planes: int, voxels: int) -> None:
    """Call `kernel(start, stop)` over all planes of a grid, on threads if it is large."""
    parts = thread_count() if voxels > WORTH_THREADS else 1
    thread_map(lambda n: kernel(n * planes // parts, (n + 1) * planes // parts), range(parts))


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    items = list(items)
    if min(thread_count(), len(items)) <= 1:
        return list(map(function, items))
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(function, items))
