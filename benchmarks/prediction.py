"""A whole warm prediction, from the file to the map, beside a plain energy grid of that cell."""

from functools import partial

import apdviz
from apdviz.forcefield.guests import GUESTS
from benchmarks.common import by_turns, drawn, row
from benchmarks.plain_grid import plain_grid

VOLUMES = (500, 1000, 1500, 2000, 3000, 3000, 3000, 5000, 10_000, 30_000, 100_000)  # Å³

if __name__ == "__main__":
    row("Framework", "Å³", "Prediction, s", "Plain grid, s", "Ratio")
    for path in drawn(VOLUMES):
        framework = apdviz.read_structure(path)
        actions = [
            partial(apdviz.predict, path, pressure=65),
            partial(plain_grid, framework, GUESTS["CH4"]),
        ]
        ours, plain = by_turns(actions, 15 if framework.volume < 20_000 else 5)
        row(path.stem, framework.volume, ours, plain, ours / plain)
