"""The 3D scenes and the charts of the deformation page."""

from collections.abc import Sequence
from dataclasses import replace
from html import escape
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly import colors

from apdviz.crystal.bonds import find_bonds
from apdviz.crystal.cell import widths
from apdviz.crystal.framework import Framework
from apdviz.deformation.protocol import SIGNIFICANT, as_framework
from apdviz.deformation.relax import Progress
from apdviz.deformation.scores import TERMS
from apdviz.deformation.study import Deformation
from apdviz.view import palette
from apdviz.view.atoms import Model, build_model, cell_shifts
from apdviz.view.figures import diagonal, figure, scatter
from apdviz.view.payload import colour_bar, describe_scene
from apdviz.view.scene import Look, model_geometry, spread

GUEST_SCALE = 2.2  # on its spheres, so that it stands out
NARROWEST = 10.0  # Å; thinner cells are repeated, or the guest would float in nothing
SMALLEST_RANGE = 0.05  # Å across the colour scale, or noise would look like motion
STEPS = {
    "interaction": "E_int",
    "framework_deformation": "E_MOF,deform",
    "guest_deformation": "E_guest,deform",
    "guest_self": "E_guest,self",
}


def starts_scene(
    framework: Framework, starts: Sequence[tuple[str, np.ndarray]], selected: int, look: Look
) -> dict[str, Any]:
    """The framework, with a marker to click at each start: a mark's kind, and a position."""
    scene = describe_scene(framework, None, look, selected=selected)
    scene["panels"][0]["markers"] = [
        {"site": n, "kind": kind, "at": spread(framework, frac[None], look)}
        for n, (kind, frac) in enumerate(starts, 1)
    ]
    names = {"site": "binding site", "first": "open metal site", "measured": "your position"}
    scene["legend"][:0] = [{"text": names[kind], "kind": kind} for kind in dict(starts)]
    return scene


def deformation_scene(result: Deformation, look: Look) -> dict[str, Any]:
    """Empty beside loaded: the same atoms and bonds in both, so that only the motion differs."""
    count, cell = len(result.empty), result.empty.cell.array
    guest, enough = result.loaded[count:], np.ceil(NARROWEST / widths(cell)).astype(int)
    look = replace(look, repeats=tuple(np.maximum(look.repeats, enough).tolist()))
    # The guest goes to the middle of the cell, so that all its surroundings are drawn.
    centre = guest.get_center_of_mass()
    shift = cell.sum(axis=0) / 2 - centre
    moved = result.empty.copy()
    moved.translate(shift)
    empty = as_framework(moved, result.framework.name)
    moves = result.displacements
    lengths = np.linalg.norm(moves, axis=1)
    top = max(float(lengths.max()), SMALLEST_RANGE)
    model = build_model(empty, look.repeats, look.whole_linkers)
    loaded = model_geometry(
        model._replace(cart=model.cart + moves[model.atom]),
        look.atoms,
        palette.scale_colours(lengths / top)[model.atom],
    )
    bonds = find_bonds(100 * np.eye(3), guest.numbers, guest.positions / 100)
    pairs = np.column_stack([bonds.first, bonds.second])[bonds.first < bonds.second]
    drift = (result.loaded.positions[:count] - result.empty.positions - moves)[0]
    own = Model(guest.numbers, guest.positions + shift - drift, pairs, np.arange(len(guest)))
    shifts = cell_shifts(look.repeats) @ cell
    guests = [model_geometry(own._replace(cart=own.cart + each), Look.atoms) for each in shifts]
    parts = [loaded, *(each | {"radii": each["radii"] * GUEST_SCALE} for each in guests)]
    scene = describe_scene(empty, None, look)
    blank = scene["panels"][0]
    return scene | {
        "subject": f"{result.framework.name} deformed",
        "atomsKey": f"{id(result)} {look.atoms} {look.repeats} {look.whole_linkers}",
        "panels": [
            blank | {"title": f"{result.force_field}: empty"},
            blank
            | {
                "title": f"With {result.guest}, coloured by displacement",
                "atoms": {key: np.concatenate([part[key] for part in parts]) for key in loaded},
            },
        ],
        "colourBar": colour_bar("0", f"{top:.2f} Å"),
    }


def waterfall(result: Deformation, span: tuple[float, float]) -> go.Figure:
    """From the interaction to the flexible adsorption energy, and the rigid one beside it."""
    energies = result.energies._asdict()
    steps = {label: energies[key] for key, label in STEPS.items() if energies[key] is not None}
    totals = {"Flexible: E_ads": energies["adsorption"], "Rigid: E_static": energies["static"]}
    bars = steps | {label: value for label, value in totals.items() if value is not None}
    trace = {
        "type": "waterfall",
        "x": list(bars),
        "y": list(bars.values()),
        "measure": ["relative" if label in steps else "absolute" for label in bars],
        "text": [f"{value:+z.3f}".replace("-", "−") for value in bars.values()],
        "textposition": "outside",
        "cliponaxis": False,
        "decreasing": {"marker": {"color": palette.SECOND}},
        "increasing": {"marker": {"color": palette.FIRST}},
        "totals": {"marker": {"color": palette.NEUTRAL}},
        "connector": {"visible": False},
    }
    title = {"text": escape(result.force_field), "x": 0.5, "xanchor": "center"}
    return figure([trace], "", "eV", yaxis={"range": span}, title=title)


def energy_span(results: Sequence[Deformation]) -> tuple[float, float]:
    """One axis for all the waterfalls."""
    values = [0.0, *(x for result in results for x in result.energies if x is not None)]
    margin = 0.15 * np.ptp(values) + 0.01
    return min(values) - margin, max(values) + margin


def trace_figures(trace: Sequence[Progress]) -> tuple[go.Figure, go.Figure]:
    """Energy since each stage began, and the largest force, against all the steps so far."""
    energies, forces, done = [], [], 0
    colours: dict[str, str] = {}
    for stage, group in groupby(trace, lambda point: point.stage):
        points = list(group)
        steps, done = range(done, done + len(points)), done + len(points)
        style: dict[str, Any] = {"name": stage, "showlegend": stage not in colours}
        style["line"] = {"color": colours.setdefault(stage, colors.qualitative.Safe[len(colours)])}
        fallen = [point.energy - points[0].energy for point in points]
        energies.append(scatter(steps, fallen, "lines", **style))
        forces.append(scatter(steps, [point.force for point in points], "lines", **style))
    return (
        figure(energies, "Step", "Energy since the stage began (eV)", height=280, showlegend=True),
        figure(forces, "Step", "Largest force (eV/Å)", height=280, yaxis={"type": "log"}),
    )


def error_bars(overview: pd.DataFrame, term: str) -> go.Figure:
    traces = [
        {
            "type": "bar",
            "name": source,
            "x": rows["force field"].tolist(),
            "y": rows[term].tolist(),
            "hovertext": [f"{count} systems" for count in rows.systems],
            "marker": {"color": colour},
        }
        for (source, rows), colour in zip(
            overview.groupby("source"),
            (palette.SECOND, palette.FIRST, palette.NEUTRAL),
            strict=False,
        )
    ]
    return figure(traces, "", f"Mean error in {term} (eV)", barmode="group")


def dft_parity(rows: pd.DataFrame, key: str) -> go.Figure:
    traces = [diagonal(rows[key], rows[f"dft_{key}"])] + [
        scatter(part[f"dft_{key}"], part[key], name=guest, text=part.formula.tolist())
        | {"marker": {"color": colour, "size": 8}}
        for (guest, part), colour in zip(
            rows.groupby("guest"), (palette.FIRST, palette.SECOND), strict=False
        )
    ]
    line = {"type": "line", "line": {"color": palette.NEUTRAL, "width": 1}}
    limits = [
        line | {"x0": SIGNIFICANT, "x1": SIGNIFICANT, "y0": 0, "y1": 1, "yref": "paper"},
        line | {"y0": SIGNIFICANT, "y1": SIGNIFICANT, "x0": 0, "x1": 1, "xref": "paper"},
    ]
    shapes = limits * (key == "framework_deformation")
    return figure(traces, f"DFT {TERMS[key]} (eV)", f"{TERMS[key]} (eV)", shapes=shapes)
