"""The geometry of the 3D view: surfaces, atoms, markers and the box."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from apdviz.crystal.cell import images
from apdviz.crystal.elements import COVALENT_RADII, VDW_RADII
from apdviz.crystal.framework import Framework
from apdviz.distribution import Distribution
from apdviz.errors import InputError
from apdviz.forcefield.landscape import host_energy
from apdviz.grid.periodic import SPACING
from apdviz.units import KJ_MOL_PER_KELVIN
from apdviz.view import palette
from apdviz.view.atoms import Model, Repeats, build_model, cell_shifts
from apdviz.view.pairing import Pairing
from apdviz.view.planes import CORNERS, EDGES
from apdviz.view.surfaces import Mesh, volume_of

LAYOUTS = ("Side by side", "Overlaid", "Difference")
ATOM_STYLES = ("Ball and stick", "Wire", "Space-filling", "Hidden")
LEVEL_RULES = ("Enclosed probability", "Share of the maximum")
MOST_ATOMS = 60_000  # in a supercell on screen


@dataclass(frozen=True)
class Look:
    layout: str = LAYOUTS[0]
    level_rule: str = LEVEL_RULES[0]
    level: float = 0.5  # from 0 to 1, by that rule
    atoms: str = ATOM_STYLES[0]
    whole_linkers: bool = True
    repeats: Repeats = (1, 1, 1)
    opacity: float = 1.0
    by_energy: bool = False
    energy_unit: str = "kJ/mol"
    markers: bool = True
    fixed_level: float | None = None  # molecules per Å³, in place of the rule
    waiting: tuple[str, ...] = ()  # the titles of maps that are still to come


class Surface(NamedTuple):
    mesh: Mesh
    colour: str
    opacity: float
    energies: np.ndarray | None = None  # kJ/mol at each point, to colour by


class Panel(NamedTuple):
    title: str
    surfaces: list[Surface]
    side: int | None  # whose site positions it shows; None for both


def _level(distribution: Distribution, look: Look) -> float:
    volume = volume_of(distribution.grid)
    if look.fixed_level is not None and distribution.uptake:
        return look.fixed_level * distribution.grid.voxel_volume / distribution.uptake
    if look.level_rule == LEVEL_RULES[0]:
        return volume.level_enclosing(look.level)
    return look.level * volume.peak


def _surface(distribution: Distribution, colour: str, look: Look) -> Surface:
    mesh = volume_of(distribution.grid).surface(_level(distribution, look))
    if not look.by_energy or distribution.guest is None:
        return Surface(mesh, colour, look.opacity)
    energy = host_energy(distribution.framework, distribution.guest, distribution.tail, SPACING)
    energies = energy.sample(mesh.points @ np.linalg.inv(energy.cell)) * KJ_MOL_PER_KELVIN
    return Surface(mesh, colour, look.opacity, energies)


def build_panels(pairing: Pairing, look: Look) -> list[Panel]:
    colours = (palette.FIRST, palette.SECOND)
    if look.layout == "Difference" and len(pairing.maps) == 2:
        volume = volume_of(pairing.difference)
        level = look.level * volume.peak
        surfaces = [
            Surface(volume.surface(sign * level), colour, look.opacity)
            for sign, colour in zip((1, -1), colours, strict=True)
            if level
        ]
        voxels = pairing.difference.values.size / pairing.maps[0].grid.values.size
        share = level * voxels / volume_of(pairing.maps[0].grid).peak
        title = f"{' − '.join(pairing.names)}, at ±{share:.1%} of the peak density"
        return [Panel(title, surfaces, None)]
    surfaces = [_surface(each, colours[n], look) for n, each in enumerate(pairing.maps)]
    if look.layout == "Overlaid" and len(surfaces) == 2:
        faint = [surface._replace(opacity=min(surface.opacity, 0.6)) for surface in surfaces]
        return [Panel("{} and {}".format(*pairing.titles), faint, None)]
    return [Panel(pairing.titles[n], [surface], n) for n, surface in enumerate(surfaces)]


def atom_geometry(framework: Framework, look: Look) -> dict[str, np.ndarray]:
    if len(framework.numbers) * np.prod(look.repeats) > MOST_ATOMS:
        raise InputError(f"That supercell has over {MOST_ATOMS:,} atoms. Show fewer cells.")
    return model_geometry(build_model(framework, look.repeats, look.whole_linkers), look.atoms)


def model_geometry(
    model: Model, atom_style: str, colours: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """Spheres, and half-bonds that each run from an atom to the middle of its bond."""
    style = ATOM_STYLES.index(atom_style)
    radii = (0.1 + 0.22 * COVALENT_RADII, 0.05 + 0 * VDW_RADII, VDW_RADII, VDW_RADII)[style]
    shown = np.s_[:] if atom_style != "Hidden" else np.s_[:0]
    ends, others = np.vstack([model.bonds, model.bonds[:, ::-1]])[: None if style < 2 else 0].T
    colours = palette.atom_colours(model.numbers) if colours is None else colours
    halves = (model.cart[others] - model.cart[ends]) / 2
    half_lengths = np.linalg.norm(halves, axis=1)
    return {
        "centres": model.cart[shown],
        "radii": radii[model.numbers][shown],
        "colours": colours[shown],
        "stickCentres": model.cart[ends] + halves / 2,
        "stickAxes": halves / half_lengths[:, None],
        "stickSizes": np.column_stack([half_lengths, np.full(len(ends), 0.05 if style else 0.11)]),
        "stickColours": colours[ends],
    }


def box_edges(framework: Framework, look: Look) -> np.ndarray:
    """(12, 2, 3) Å."""
    return (CORNERS * look.repeats @ framework.cell)[EDGES]


def spread(framework: Framework, frac: np.ndarray, look: Look) -> list:
    """The Cartesian positions of those points in every cell that is shown."""
    on_faces_too = images(framework.cell, frac, 0.3).frac
    tiled = (on_faces_too + cell_shifts(look.repeats)[:, None]).reshape(-1, 3)
    return np.unique((tiled @ framework.cell).round(2), axis=0).tolist()


def markers(pairing: Pairing, side: int | None, look: Look) -> list[dict[str, Any]]:
    """One entry per class, with the Cartesian positions of its copies."""
    framework = pairing.framework
    entries = [
        {
            "site": row.number,
            "kind": row.status,
            "sealed": row.site.sealed,
            "at": spread(framework, row.site_on(side).copies, look),
        }
        for row in pairing.rows
    ]
    if framework.measured:
        frac = np.array([atom.frac for atom in framework.measured])
        entries.append({"kind": "measured", "at": spread(framework, frac, look)})
    return entries if look.markers else []
