"""The same scene as a PyVista plotter."""

import numpy as np
import pyvista

from apdviz.view import palette
from apdviz.view.atoms import cell_shifts
from apdviz.view.pairing import Pairing
from apdviz.view.scene import Look, atom_geometry, box_edges, build_panels, markers

_SHAPES = {"circle": pyvista.Icosphere, "triangle-up": pyvista.Tetrahedron, "square": pyvista.Cube}


def build_plotter(pairing: Pairing, look: Look) -> pyvista.Plotter:
    """The caller closes it."""
    framework, panels = pairing.framework, build_panels(pairing, look)
    plotter = pyvista.Plotter(shape=(1, len(panels)), off_screen=True, window_size=[1200, 560])
    atoms, shifts = atom_geometry(framework, look), cell_shifts(look.repeats) @ framework.cell
    for n, panel in enumerate(panels):
        plotter.subplot(0, n)
        plotter.add_lines(box_edges(framework, look).reshape(-1, 3), color=palette.NEUTRAL, width=1)
        _add_atoms(plotter, atoms)
        for surface in panel.surfaces:
            if len((mesh := surface.mesh.tiled(shifts)).triangles):
                data = pyvista.PolyData.from_regular_faces(mesh.points, mesh.triangles.astype(int))
                plotter.add_mesh(data, color=surface.colour, opacity=0.6, smooth_shading=True)
        for marker in markers(pairing, panel.side, look):
            mark = palette.MARKS[marker["kind"]]
            shape = _SHAPES.get(mark.symbol, pyvista.Octahedron)().scale(0.4)
            glyphs = pyvista.PolyData(np.array(marker["at"])).glyph(
                geom=shape, scale=False, orient=False
            )
            plotter.add_mesh(glyphs, color=mark.colour)
    plotter.link_views()
    plotter.view_isometric()
    return plotter


def _add_atoms(plotter: pyvista.Plotter, atoms: dict[str, np.ndarray]) -> None:
    if len(atoms["centres"]):
        cloud = pyvista.PolyData(atoms["centres"])
        cloud["radii"], cloud["colours"] = atoms["radii"], atoms["colours"]
        spheres = cloud.glyph(geom=pyvista.Icosphere(nsub=1), scale="radii", orient=False)
        plotter.add_mesh(spheres, scalars="colours", rgb=True, smooth_shading=True)
    if len(atoms["stickCentres"]):
        half = atoms["stickAxes"] * atoms["stickSizes"][:, :1] / 2
        ends = np.stack([atoms["stickCentres"] - half, atoms["stickCentres"] + half], axis=1)
        plotter.add_lines(ends.reshape(-1, 3), color="grey", width=2)
