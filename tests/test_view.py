import numpy as np
import pytest

import apdviz
from apdviz.crystal.elements import C
from apdviz.grid.periodic import Grid
from apdviz.view.atoms import build_model, cell_shifts
from apdviz.view.planes import Plane
from apdviz.view.surfaces import Volume
from tests.helpers import TRICLINIC, example, predicted


@pytest.mark.parametrize("cell", [TRICLINIC, TRICLINIC * (1, 1, -1)])
@pytest.mark.parametrize("level", [0.6, -0.6])
def test_every_vertex_of_a_tiled_surface_samples_back_to_its_level(cell, level):
    shape = (31, 40, 53)
    phases = 2 * np.pi * np.indices(shape).T / shape
    grid = Grid(
        cell, (np.cos(phases).sum(axis=-1) + 0.3 * np.sin(phases @ (1, -1, 1))).T.astype(np.float32)
    )
    mesh = Volume(grid).surface(level).tiled(cell_shifts((2, 1, 3)) @ cell)
    frac = mesh.points @ np.linalg.inv(cell)
    assert frac.max(axis=0) == pytest.approx((2, 1, 3), abs=1e-4)
    assert grid.sample(frac) == pytest.approx(np.full(len(frac), level), abs=1e-4)
    # Normals and front faces look away from the lobe.
    assert (
        np.sign(level) * (grid.sample(frac + 0.1 * mesh.normals @ np.linalg.inv(cell)) - level) < 0
    ).all()
    a, b, c = np.moveaxis(mesh.points[mesh.triangles], 1, 0)
    assert (
        (np.cross(b - a, c - a) * mesh.normals[mesh.triangles[:, 0]]).sum(axis=1) >= 0
    ).mean() > 0.99
    # Tiles meet: every vertex on an inner face is there twice.
    on_face = np.isclose(frac[:, 0], 1, atol=1e-5)
    left, right = (
        mesh.points[on_face & (np.arange(len(frac)) // (len(frac) // 2) == n)] for n in (0, 1)
    )
    assert len(left) == len(right) > 0
    assert np.sort(left, axis=0) == pytest.approx(np.sort(right, axis=0), abs=1e-3)


@pytest.mark.parametrize("share", [0.2, 0.5, 0.9])
def test_a_level_encloses_the_probability_asked_for(share):
    grid = predicted("Mg-MOF-74").grid
    assert grid.values[grid.values >= Volume(grid).level_enclosing(share)].sum() == pytest.approx(
        share, abs=0.005
    )


@pytest.mark.parametrize("name", ["Mg-MOF-74", "UiO-66", "MOF-5"])
def test_linkers_are_whole_at_the_faces(name):
    def carbon_degrees(model):
        return set(
            np.bincount(model.bonds.ravel(), minlength=len(model.numbers))[model.numbers == C]
        )

    assert carbon_degrees(build_model(example(name), (2, 1, 1))) == {3}
    assert min(carbon_degrees(build_model(example(name), whole=False))) < 3


@pytest.mark.parametrize("hkl", [(1, 0, 0), (0, 0, 1), (1, 1, 1), (2, -1, 3)])
def test_a_slice_is_true_to_the_crystal(hkl):
    distribution = predicted("Mg-MOF-74")
    grid, site = distribution.grid, apdviz.find_sites(distribution)[0]
    plane = Plane(grid.cell, hkl, site.frac)
    assert plane.axes @ plane.axes.T == pytest.approx(np.eye(3))
    assert (plane.outline - site.frac) @ hkl == pytest.approx(
        np.zeros(len(plane.outline)), abs=1e-4
    )
    x, y, values = plane.sample(grid)
    at_x, at_y, height = plane.project(site.frac[None])[0]
    assert height == pytest.approx(0, abs=1e-9)
    there = values[abs(y - at_y).argmin(), abs(x - at_x).argmin()]
    assert there == pytest.approx(grid.values.max() / grid.voxel_volume, rel=0.15)
