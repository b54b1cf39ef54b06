"""Running many tasks on local processes or a Dask cluster. One that crashes fails alone."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from apdviz.errors import InputError

TASKS_PER_WORKER = 150  # then a new process starts: the old one holds on to its peak memory

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Failure:
    message: str


CRASH = Failure("The worker crashed.")


@dataclass(frozen=True)
class Runner:
    workers: int | None = None  # local processes; one per core by default
    scheduler: str | None = None  # the address of a Dask scheduler, to use in their place
    shard: str = "1/1"  # "i/n": take only every n-th task, starting from the i-th

    def __post_init__(self) -> None:
        index, _, count = self.shard.partition("/")
        if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
            raise InputError(f"A shard is written i/n, with i from 1 to n, not {self.shard!r}.")
        if self.workers is not None and self.workers < 1:
            raise InputError("There must be at least one worker.")

    def share(self, items: Iterable[Item]) -> Iterator[Item]:
        index, count = map(int, self.shard.split("/"))
        return islice(items, index - 1, None, count)

    def run(
        self, task: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result | Failure]]:
        """In the order of finishing. Items are drawn only as workers come free."""
        if self.scheduler:
            return _run_on_dask(task, iter(items), self.scheduler)
        from apdviz.threads import thread_count

        return _run_locally(task, iter(items), self.workers or thread_count())


def _guarded(task: Callable[[Item], Result], item: Item) -> Result | Failure:
    try:
        return task(item)
    except Exception as error:
        return Failure(str(error) if isinstance(error, InputError) else f"Unexpected {error!r}")


def _prepare_worker() -> None:
    for name in ("APDVIZ_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[name] = "1"

    def leave_with_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()


def _new_worker() -> ProcessPoolExecutor:
    """A pool of its own for each, since a crash breaks a whole pool."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare_worker)


def _run_locally(task: Callable, items: Iterator, workers: int) -> Iterator[tuple[Any, Any]]:
    idle = [(_new_worker(), 0) for _ in range(workers)]
    busy: dict[Future, tuple[ProcessPoolExecutor, int, Any]] = {}
    try:
        while True:
            for item in islice(items, len(idle)):
                worker, done = idle.pop()
                busy[worker.submit(_guarded, task, item)] = worker, done + 1, item
            if not busy:
                return
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                worker, done, item = busy.pop(future)
                crashed = isinstance(future.exception(), BrokenProcessPool)
                if crashed or done == TASKS_PER_WORKER:
                    worker.shutdown()
                    worker, done = _new_worker(), 0
                idle.append((worker, done))
                yield item, CRASH if crashed else future.result()
    finally:
        for worker in [each[0] for each in idle] + [each[0] for each in busy.values()]:
            worker.shutdown(cancel_futures=True)


def _run_on_dask(task: Callable, items: Iterator, address: str) -> Iterator[tuple[Any, Any]]:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise InputError('A scheduler needs Dask: pip install ".[cluster]"') from error
    try:
        client = Client(address, timeout=15)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}.") from error
    with client:
        busy: dict[Any, Any] = {}
        finished = as_completed()
        while True:
            room = 3 * max(sum(client.nthreads().values()), 1) - len(busy)
            for item in islice(items, max(room, 0)):
                future = client.submit(_guarded, task, item, pure=False)
                busy[future] = item
                finished.add(future)
            if not busy:
                return
            future = next(finished)
            try:
                result = future.result()
            except KilledWorker:
                result = CRASH
            yield busy.pop(future), result
