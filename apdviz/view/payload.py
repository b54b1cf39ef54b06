"""A scene as the browser's viewer takes it: JSON, with binary arrays behind it."""

import json
from typing import Any

import numpy as np

from apdviz.crystal.cell import lengths
from apdviz.crystal.elements import NUMBERS
from apdviz.crystal.framework import Framework
from apdviz.units import ENERGY_UNITS
from apdviz.view import palette
from apdviz.view.atoms import cell_shifts
from apdviz.view.pairing import Pairing
from apdviz.view.planes import Plane
from apdviz.view.scene import (
    LAYOUTS,
    LEVEL_RULES,
    Look,
    Panel,
    Surface,
    atom_geometry,
    box_edges,
    build_panels,
    markers,
)


def colour_bar(low: str, high: str) -> dict[str, Any]:
    return {"stops": palette.ENERGY_SCALE, "low": low, "high": high}


def _energy_colours(panels: list[Panel], look: Look) -> tuple[dict | None, float, float]:
    energies = [
        s.energies for p in panels for s in p.surfaces if s.energies is not None and len(s.energies)
    ]
    if not energies:
        return None, 0, 1
    low, high = np.percentile(np.concatenate(energies), (1, 99))
    ends = [f"{value * ENERGY_UNITS[look.energy_unit]:.3g}" for value in (low, high)]
    return colour_bar(ends[0], f"{ends[1]} {look.energy_unit}"), low, high


def _legend(pairing: Pairing | None, framework: Framework, look: Look) -> list[dict[str, Any]]:
    legend: list[dict[str, Any]] = []
    if pairing and look.markers:
        kinds = ["matched", "first", "second"] if pairing.comparison else ["site"]
        kinds += ["measured"] * bool(framework.measured)
        legend += [{"text": pairing.status_text(kind), "kind": kind} for kind in kinds]
        if any(row.site.sealed for row in pairing.rows):
            legend.append({"text": "sealed", "kind": kinds[0], "sealed": True})
    if pairing and pairing.comparison and look.layout != LAYOUTS[0] and not look.by_energy:
        more = "more in " * (look.layout == "Difference")
        colours = zip(pairing.names, (palette.FIRST, palette.SECOND), strict=True)
        legend += [{"text": more + name, "colour": colour} for name, colour in colours]
    for symbol in framework.formula if look.atoms != "Hidden" else ():
        legend.append({"text": symbol, "colour": palette.atom_hex(np.array([NUMBERS[symbol]]))[0]})
    return legend


def describe_scene(
    framework: Framework,
    pairing: Pairing | None,
    look: Look,
    plane: Plane | None = None,
    selected: int | None = None,
) -> dict[str, Any]:
    """Without a pairing, the framework alone."""
    panels = build_panels(pairing, look) if pairing else []
    if look.layout == LAYOUTS[0] or not panels:
        panels += [Panel(f"{title} …", [], None) for title in look.waiting]
    panels = panels or [Panel("", [], None)]
    bar, low, high = _energy_colours(panels, look)

    def surface_record(surface: Surface) -> dict[str, Any]:
        shares = (
            None if surface.energies is None else (surface.energies - low) / max(high - low, 1e-6)
        )
        return surface.mesh._asdict() | {
            "colour": surface.colour,
            "opacity": surface.opacity,
            "colours": None if shares is None else palette.scale_colours(shares),
        }

    edges = box_edges(framework, look)
    by_maximum = look.level_rule != LEVEL_RULES[0]
    level_text = "{}% of the maximum" if by_maximum else "{}% enclosed"
    if look.layout == "Difference" and pairing and pairing.comparison:
        level_text = "{}% of the largest"
    adjustable = pairing is not None and look.fixed_level is None
    return {
        # The camera is reset only when this changes.
        "subject": f"{framework.name} {lengths(framework.cell).round(3)}",
        "cell": framework.cell.tolist(),
        "edges": edges.tolist(),
        "shifts": (cell_shifts(look.repeats) @ framework.cell).tolist(),
        "atoms": atom_geometry(framework, look),
        "atomsKey": f"{id(framework)} {look.atoms} {look.repeats} {look.whole_linkers}",
        "panels": [
            {
                "title": panel.title,
                "surfaces": [surface_record(surface) for surface in panel.surfaces],
                "markers": markers(pairing, panel.side, look) if pairing and panel.surfaces else [],
            }
            for panel in panels
        ],
        "plane": plane and (plane.outline @ framework.cell).tolist(),
        "selected": selected,
        "level": {"percent": round(100 * look.level), "text": level_text} if adjustable else None,
        "marks": {kind: mark._asdict() for kind, mark in palette.MARKS.items()},
        "legend": _legend(pairing, framework, look),
        "colourBar": bar,
    }


def pack(scene: dict[str, Any]) -> bytes:
    """Four bytes of JSON length, the JSON, and then the arrays that it points to."""
    arrays = bytearray()

    def store(array: np.ndarray) -> dict[str, Any]:
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        pointer = {"dtype": array.dtype.name, "start": len(arrays), "length": array.size}
        arrays.extend(array.tobytes() + bytes(-array.nbytes % 4))
        return pointer

    header = json.dumps(scene, default=store).encode()
    header += b" " * (-len(header) % 4)
    return len(header).to_bytes(4, "little") + header + arrays
