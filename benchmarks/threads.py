"""GCMC on two threads against one. The chains and their moves are the same."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

import apdviz
from apdviz.threads import together
from benchmarks.common import by_turns, drawn, row
from benchmarks.gcmc import STATES, VOLUMES, started
from benchmarks.plain_grid import plain_grid


def on_threads(threads: int, action: Callable[[], object]) -> None:
    with patch.dict(os.environ, APDVIZ_THREADS=str(threads)):
        action()


def gain(action: Callable[[], object], rounds: int) -> float:
    return np.divide(*by_turns([partial(on_threads, n, action) for n in (1, 2)], rounds))


def gains(path: Path) -> tuple[float, float, float]:
    """The last is of two tasks that share nothing: the most that this machine gives."""
    simulation = started(path, STATES[0], 0)
    while not simulation.ensemble.equilibrated:
        simulation.ensemble.advance()
    grid = partial(plain_grid, simulation.landscapes[0].framework, STATES[0].guest)
    found = (
        gain(lambda: [simulation.ensemble.advance() for _ in range(8)], 15),
        gain(partial(apdviz.simulate, path, pressure=65, chains=2), 7),
        gain(lambda: together(*[grid] * 4), 15),
    )
    row(path.stem, *found)
    return found


if __name__ == "__main__":
    row("Framework", "Sampling", "A whole default run", "Independent tasks")
    row("Median", *np.median([gains(path) for path in drawn(VOLUMES)], axis=0))
