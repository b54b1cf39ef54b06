"""Each feature through Python (warm) and the command line (cold), on CoRE MOFs of growing size."""

import os
import tempfile
from pathlib import Path
from unittest.mock import patch

from ase.io.cube import read_cube_data

import apdviz
from apdviz.resources import EXAMPLES
from benchmarks.common import by_turns, command, drawn, row, timed

VOLUMES = (600, 3000, 10_000, 30_000)  # Å³


def time_structure(path: Path, folder: Path) -> dict[str, object]:
    result, saved = apdviz.predict(path, pressure=65), folder / "map.cube"
    apdviz.write_distribution(result, saved)
    warm = {
        "inspect": timed(lambda: apdviz.read_structure(path)),
        "predict": by_turns([lambda: apdviz.predict(path, pressure=65)], 3)[0],
        "predict --model deepapd": timed(
            lambda: apdviz.predict(path, pressure=65, model="deepapd")
        ),
        "simulate": timed(lambda: apdviz.simulate(path, pressure=65)),
        "sites": timed(lambda: apdviz.find_sites(saved)),
        "compare": timed(lambda: apdviz.compare(saved, saved)),
        "isotherm": timed(lambda: apdviz.isotherm(path)),
        "mixture": timed(lambda: apdviz.simulate_mixture(path, {"Xe": 20, "Kr": 80})),
    }
    arguments = {"sites": [saved], "compare": [saved, saved]}
    arguments |= dict.fromkeys(("inspect", "isotherm", "mixture"), [path])
    cells: dict[str, object] = {"Framework": path.stem, "Å³": result.framework.volume}
    for name, seconds in warm.items():
        cold, peak = command(*name.split(), *arguments.get(name, [path, "-p", 65]))
        cells[f"`{name}`"] = f"{seconds:.2f} / {cold:.1f} / {peak:.1f}"
    return cells


def time_cube(folder: Path) -> None:
    framework = apdviz.read_structure(EXAMPLES / "MOF-5.cif").repeated((2, 2, 1))
    result, path = apdviz.predict(framework, model="boltzmann"), folder / "large.cube"
    writing = timed(lambda: apdviz.write_distribution(result, path))
    ours = timed(lambda: apdviz.read_distribution(path))
    theirs, size = timed(lambda: read_cube_data(path)), path.stat().st_size / 1e6
    print(f"A {size:.0f} MB cube: write {writing:.2f} s, read {ours:.2f} s; ASE {theirs:.2f} s")


def time_deformation(folder: Path) -> None:
    from chgnet.model.dynamics import CHGNetCalculator

    from apdviz.deformation.force_fields import FORCE_FIELDS
    from apdviz.deformation.protocol import as_atoms

    path = EXAMPLES / "Mg-MOF-74.cif"
    for name in ("uff4mof", "chgnet"):
        seconds, peak = command("deform", path, "-f", name, "--work", folder)
        print(f"`deform` of CO2 in Mg-MOF-74 by {name}: {seconds:.1f} s, {peak:.1f} GB")
    atoms = as_atoms(apdviz.read_structure(EXAMPLES / "UiO-66.cif"))
    ours, theirs = (
        min(timed(lambda: each.calculate(atoms, ["stress"])) for _ in range(4))  # noqa: B023
        for each in (FORCE_FIELDS["chgnet"].prepare().calculator, CHGNetCalculator())
    )
    print(f"One CHGNet step of UiO-66: {ours:.3f} s; by its own calculator {theirs:.3f} s")


def time_first_run(path: Path) -> None:
    """With nothing compiled yet, as after installing."""
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        for name in ("predict", "simulate"):
            print(f"The first `{name}`: {command(name, path)[0]:.0f} s")


if __name__ == "__main__":
    paths = drawn(VOLUMES)
    for model in ("field", "deepapd"):
        apdviz.predict(paths[0], model=model)
    apdviz.find_sites(apdviz.simulate(paths[0]))
    print("Each cell: seconds in warm Python / seconds of a cold command / its peak GB")
    with tempfile.TemporaryDirectory() as scratch:
        columns = [time_structure(path, Path(scratch)) for path in paths]
        for label in columns[0]:
            row(label, *(column[label] for column in columns))
        time_cube(Path(scratch))
        time_deformation(Path(scratch))
    time_first_run(paths[1])
    print(f"--help: {command('--help')[0]:.2f} s")
