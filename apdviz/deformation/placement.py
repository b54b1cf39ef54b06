"""Where to start the guest: at binding sites and open metal sites, in the best orientation."""

import re
from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from ase import Atoms
from scipy.spatial.transform import Rotation

from apdviz.crystal.cell import Neighbours, pairs_within
from apdviz.crystal.elements import COVALENT_RADII, IS_METAL
from apdviz.crystal.framework import Framework
from apdviz.crystal.symmetry import find_symmetry
from apdviz.deformation.molecules import Molecule, Pose
from apdviz.deformation.protocol import as_framework, with_guest
from apdviz.deformation.relax import Relaxer
from apdviz.errors import InputError, NoPoresError
from apdviz.forcefield.guests import Guest
from apdviz.forcefield.host import energies_at
from apdviz.workflow import find_sites, predict

MOST_SITES = 4  # of each kind
ORIENTATIONS = 4  # at each site that the force field scores, of many that are tried for fit
TRIED = 200
FINALISTS, TRIAL_STEPS = 3, 15
BEYOND_METAL = 0.85  # Å from a metal's covalent radius to a bound oxygen
ROOM = 2.5  # Å that the oxygen needs from every other atom
CLOSEST = 1.5  # Å; a position nearer than this to an atom is a mistake
HOW_TO_WRITE = "A position is three fractional coordinates, such as 0.5,0.25,0."


def parse_position(text: str) -> np.ndarray:
    """As people type it: `0.5, 0.25, 0`, or `(1/2 1/4 0)`."""
    parts = re.split(r"[\s,;]+", text.replace("−", "-").strip(" ()[]"))
    try:
        return np.array([float(Fraction(part)) for part in parts])
    except (ValueError, ZeroDivisionError, OverflowError) as error:
        raise InputError(HOW_TO_WRITE) from error


def check_position(framework: Framework, frac: np.ndarray) -> None:
    if frac.shape != (3,) or not np.isfinite(frac).all():
        raise InputError(HOW_TO_WRITE)
    near = pairs_within(framework.cell, frac[None], framework.frac, CLOSEST)
    if len(near.distance):
        symbol = framework.symbols[near.second[near.distance.argmin()]]
        raise InputError(
            f"That position is {near.distance.min():.2f} Å from an atom of {symbol}. "
            "Give fractional coordinates of a point in a pore."
        )


def binding_sites(framework: Framework, molecule: Molecule) -> list[np.ndarray]:
    """Of a sphere like the guest, strongest first."""
    try:
        sites = find_sites(predict(framework, molecule.sphere, model="boltzmann"))
    except NoPoresError:
        return []
    return [site.frac for site in sites[:MOST_SITES]]


def open_metal_sites(framework: Framework) -> list[np.ndarray]:
    """Where an oxygen could bind to a metal; one for each symmetry class, roomiest first."""
    directions = Rotation.random(600, rng=0).apply([0, 0, 1.0]) @ np.linalg.inv(framework.cell)
    neighbours = Neighbours(framework.cell, framework.frac, 2 * ROOM)
    symmetry, seen = find_symmetry(framework), np.zeros(len(framework.frac), bool)
    found = []
    for metal in np.flatnonzero(IS_METAL[framework.numbers]):
        if seen[metal]:
            continue
        copies = neighbours.of(symmetry.orbit(framework.frac[metal]))
        seen[copies.second[copies.distance < 0.6]] = True
        bond = COVALENT_RADII[framework.numbers[metal]] + BEYOND_METAL
        points = framework.frac[metal] + bond * directions
        near, room = neighbours.of(points), np.full(len(points), 2 * ROOM)
        other = (near.second != metal) | (abs(near.distance - bond) > 1e-6)
        np.minimum.at(room, near.first[other], near.distance[other])
        if room.max() > ROOM:
            found.append((room.max(), points[room.argmax()] % 1))
    return [frac for _, frac in sorted(found, key=lambda pair: -pair[0])[:MOST_SITES]]


def orientations(
    framework: Framework, molecule: Molecule, frac: np.ndarray, anchor: int | None = None
) -> Iterator[Pose]:
    """Some that fit well and differ, with the centre of mass or else the anchor atom at `frac`."""
    cell = framework.cell
    own = Pose.of(molecule, molecule.positions, 100 * np.eye(3)).offsets
    own = own if anchor is None else own - own[anchor]
    turned = frac @ cell + own @ Rotation.random(TRIED, rng=0).as_matrix()
    strain = np.zeros(TRIED)
    for n, (epsilon, sigma) in enumerate(zip(molecule.epsilon, molecule.sigma, strict=True)):
        # Hydrogen has no size in the classical models, but needs some here.
        atom = Guest.custom(epsilon or 10, sigma or 2)
        strain += energies_at(framework, atom, turned[:, n] @ np.linalg.inv(cell), False)
    fitting = turned[np.argsort(strain)[: TRIED // 5]]
    chosen = [fitting[0]]
    while len(chosen) < ORIENTATIONS:
        # By each atom's nearest in the other pose, since like atoms may have swapped places.
        gaps = np.linalg.norm(fitting[:, None, :, None] - np.array(chosen)[:, None], axis=-1)
        novelty = gaps.min(axis=3).max(axis=2).min(axis=1)
        if novelty.max() < 0.2:
            break
        chosen.append(fitting[novelty.argmax()])
    return (Pose.of(molecule, positions, cell) for positions in chosen)


def best_pose(host: Atoms, molecule: Molecule, frac: np.ndarray | None, relaxer: Relaxer) -> Pose:
    """The lowest by the force field itself: at `frac`, or else anywhere."""
    framework = as_framework(host)
    starts: list[tuple[np.ndarray, int | None]] = [
        (each, None) for each in (binding_sites(framework, molecule) if frac is None else [frac])
    ]
    if frac is None and molecule.donor is not None:
        starts += [(each, molecule.donor) for each in open_metal_sites(framework)]
    if not starts:
        raise NoPoresError(f"Once relaxed, the framework has no room for {molecule.name}.")
    ranked = sorted(
        min(
            (relaxer.energy(with_guest(host, pose), "search"), n, m, pose)
            for m, pose in enumerate(orientations(framework, molecule, *start))
        )
        for n, start in enumerate(starts)
    )
    if frac is not None:
        return ranked[0][-1]
    trials = [
        relaxer.relax("search", with_guest(host, each[-1]), 0.05, TRIAL_STEPS, rigid=True)
        for each in ranked[:FINALISTS]
    ]
    best = min(trials, key=lambda trial: trial.energy).atoms
    return Pose.of(molecule, best.positions[len(host) :], framework.cell)
