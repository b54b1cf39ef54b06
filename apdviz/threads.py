"""Plain threads for serial `nogil` kernels.

Numba's own `parallel=True` can abort the process when two browser tabs compute at once.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from numba import config

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count() -> int:
    """`APDVIZ_THREADS`, or else every core that this process may use."""
    cores = config.NUMBA_DEFAULT_NUM_THREADS  # type: ignore[attr-defined]
    return max(1, int(os.environ.get("APDVIZ_THREADS") or cores))


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    if thread_count() == 1:
        return list(map(function, items))
    with ThreadPoolExecutor(thread_count()) as pool:
        return list(pool.map(function, items))
