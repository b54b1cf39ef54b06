"""Time and memory on ten cells of a MOF, over those on one."""

import multiprocessing
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import apdviz
from apdviz.view.surfaces import Volume
from benchmarks.common import by_turns, drawn, row

VOLUMES = (3000, 8000)  # Å³


def kilobytes(name: str) -> int:
    return int(re.search(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def measure(path: Path, repeats: tuple[int, int, int]) -> dict[str, tuple[float, float]]:
    """Seconds, and the peak MB of this process, for each step."""
    framework = apdviz.read_structure(path).repeated(repeats)
    result = apdviz.predict(framework, pressure=65)

    def mesh() -> None:
        (volume := Volume(result.grid)).surface(volume.level_enclosing(0.5))

    # A new framework each time, or its energy grid and symmetry would be remembered.
    steps: dict[str, Callable] = {
        "prediction": lambda: apdviz.predict(replace(framework), pressure=65),
        "sites": lambda: apdviz.find_sites(replace(result, framework=replace(framework))),
        "mesh": mesh,
    }
    found = {}
    for name, step in steps.items():
        Path("/proc/self/clear_refs").write_text("5")  # starts this process's peak again
        found[name] = by_turns([step], 5)[0], kilobytes("VmHWM") / 1e3
    return found


if __name__ == "__main__":
    row("Framework", "Step", "Seconds", "Ratio", "Peak MB", "Ratio")
    for path in drawn(VOLUMES):
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            one, ten = (pool.apply(measure, (path, n)) for n in ((1, 1, 1), (1, 2, 5)))
        for step in one:
            (a, x), (b, y) = one[step], ten[step]
            row(path.stem, step, f"{a:.3f} to {b:.3f}", b / a, f"{x:.0f} to {y:.0f}", y / x)
