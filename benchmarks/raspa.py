"""Running RASPA3 (conda-forge's `raspa3`, on PATH).

Its fastest mode is a tricubic energy table with plain, unbiased swaps.
"""

import json
import re
import resource
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from apdviz.crystal.cell import widths
from apdviz.crystal.elements import MASSES, NUMBERS
from apdviz.crystal.framework import Framework
from apdviz.forcefield.guests import Conditions
from apdviz.forcefield.pair import CUTOFF
from apdviz.forcefield.uff import uff_parameters
from apdviz.formats.site_cif import structure_cif
from apdviz.workflow import read_distribution


@dataclass(frozen=True)
class Run:
    uptakes: list[tuple[float, float]]  # per cell, with RASPA's 95 % interval, for each species
    moves: int  # in production
    production_seconds: float
    cpu_seconds: float  # set-up included
    density: np.ndarray | None  # of the first species, on our grid points


def _force_field(framework: Framework, species: Sequence[Conditions]) -> dict:
    sites = [
        (symbol, True, symbol, *(float(x[0]) for x in uff_parameters(np.array([NUMBERS[symbol]]))))
        for symbol in framework.formula
    ] + [(f"{c.guest.name}_g", False, "C", c.guest.epsilon, c.guest.sigma) for c in species]
    return {
        "PseudoAtoms": [
            {"name": name, "framework": host, "print_to_output": True, "element": element}
            | {"print_as": element, "mass": MASSES[NUMBERS[element]], "charge": 0.0}
            for name, host, element, _, _ in sites
        ],
        "SelfInteractions": [
            {"name": name, "type": "lennard-jones", "parameters": parameters}
            for name, _, _, *parameters in sites
        ],
        "MixingRule": "Lorentz-Berthelot",
        "TruncationMethod": "truncated",
        "TailCorrections": species[0].tail,
        "CutOffVDW": CUTOFF,
        "UseInterpolationGrids": [f"{each.guest.name}_g" for each in species],
        "SpacingVDWGrid": 0.25,
        "NumberOfGridTestPoints": 100,
        "InterpolationScheme": 3,
        "SpacingCoulombGrid": 3.0,
    }


def _inputs(
    framework: Framework, species: Sequence[Conditions], cycles: int, box: float
) -> dict[str, dict]:
    """RASPA3 works out the fugacities itself."""
    total = sum(each.pressure for each in species)
    system = {
        "Type": "Framework",
        "Name": "host",
        "NumberOfUnitCells": np.ceil(box / widths(framework.cell)).astype(int).tolist(),
        "ExternalTemperature": species[0].temperature,
        "ExternalPressure": total * 1e5,
        "ChargeMethod": "None",
        "CutOff": CUTOFF,
    }
    components = [
        {"Name": each.guest.name, "MolFraction": each.pressure / total}
        | {"IdealGasRosenbluthWeight": 1.0, "CreateNumberOfMolecules": 0}
        | {"TranslationProbability": 1.0, "SwapConventionalProbability": 2.0}
        for each in species
    ]
    simulation = {"SimulationType": "MonteCarlo", "RandomSeed": 1, "PrintEvery": cycles}
    simulation |= {"NumberOfCycles": cycles, "NumberOfInitializationCycles": cycles // 4}
    return {"simulation": simulation | {"Systems": [system], "Components": components}} | {
        each.guest.name: {
            "CriticalTemperature": each.guest.critical_temperature,
            "CriticalPressure": each.guest.critical_pressure * 1e5,
            "AcentricFactor": each.guest.acentric_factor,
            "Type": "rigid",
            "pseudoAtoms": [[f"{each.guest.name}_g", [0.0, 0.0, 0.0]]],
        }
        for each in species
    }


def run_raspa(
    framework: Framework,
    species: Sequence[Conditions],
    cycles: int,
    box: float = 2 * CUTOFF,
    shape: tuple[int, ...] | None = None,
) -> Run:
    """`box` is the least width of the simulation box, in Å. With a `shape`, it makes a map too."""
    files = _inputs(framework, species, cycles, box)
    if shape:
        files["simulation"]["NumberOfInitializationCycles"] = min(cycles // 4, 1000)
        files["simulation"]["Systems"][0] |= {
            "ComputeDensityGrid": True,
            "SampleDensityGridEvery": 1,
            "WriteDensityGridEvery": cycles,
            "DensityGridSize": list(shape),
        }
    files["force_field"] = _force_field(framework, species)
    # RASPA3 looks up the force field by label.
    cif = re.sub(r"(?m)^([A-Z][a-z]?)\d+ ", r"\1 ", structure_cif(framework))
    cif = re.sub(r"(?m)^_audit.*\n", "", cif)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "host.cif").write_text(cif)
        for name, content in files.items():
            Path(folder, f"{name}.json").write_text(json.dumps(content))
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(["raspa3"], cwd=folder, check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        log = next(Path(folder, "output").glob("*.txt")).read_text()
        cube = next(Path(folder).glob("*/grid_unitcell_component_*.cube"), None)
        density = cube and read_distribution(cube, framework).grid.values
    loadings = re.findall(r"Abs\. loading average\s+(\S+) \+/-\s+(\S+) \[molecules/uc\]", log)
    return Run(
        [(float(mean), float(error)) for mean, error in loadings],
        int(re.findall(r"Production count MC-steps:\s+(\d+)", log)[-1]),
        float(re.findall(r"Production simulation time:\s+(\S+)", log)[-1]),
        after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime,
        density,
    )
