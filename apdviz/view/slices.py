"""The contour plots of maps on a plane, with the atoms and sites near it."""

from html import escape
from typing import Any

import numpy as np
import plotly.graph_objects as go

from apdviz.crystal.elements import COVALENT_RADII
from apdviz.view import palette
from apdviz.view.figures import figure, scatter
from apdviz.view.pairing import Pairing
from apdviz.view.planes import Plane

ATOM_DEPTH, SITE_DEPTH = 1.2, 0.8  # Å from the plane within which they are drawn
DECADES = 3  # of a log scale
DENSITY_SCALE = [
    [0, "#FCFCF7"],
    [0.12, "#EDF8B1"],
    [0.35, "#7FCDBB"],
    [0.65, "#2C7FB8"],
    [1, "#0C2C84"],
]
DIFFERENCE_SCALE = [[0, "#0072B2"], [0.44, "#FCFCF7"], [0.56, "#FCFCF7"], [1, "#D55E00"]]


def slice_figure(pairing: Pairing, plane: Plane, log: bool, selected: int | None) -> go.Figure:
    """Each map and their difference, on shared axes and one colour scale."""
    samples = [plane.sample(each.grid) for each in pairing.maps]
    x, y, _ = samples[0]
    top = max(max(float(values.max()) for *_, values in samples), 1e-30)
    fields = [values for *_, values in samples]
    panels: list[tuple[str, np.ndarray, int | None]] = [
        (name, np.log10(np.maximum(z, top / 10**DECADES)) if log else z, n)
        for n, (name, z) in enumerate(zip(pairing.names, fields, strict=True))
    ]
    low, high = (np.log10(top) - DECADES, np.log10(top)) if log else (0, top)
    spread = 0.0
    if len(fields) == 2:
        panels.append(("{} − {}".format(*pairing.names), fields[0] - fields[1], None))
        spread = max(float(abs(panels[2][1]).max()), top / 100)
    traces, layout = [], _slice_layout(plane, [title for title, *_ in panels])
    background = _plane_background(pairing, plane)
    for n, (title, z, side) in enumerate(panels):
        start, end, steps = (low, high, 12) if side is not None else (-spread, spread, 9)
        size = (end - start) / steps
        contour = {
            "type": "contour",
            "name": escape(title),
            "x": x,
            "y": y,
            "z": z.astype(np.float32),
            "coloraxis": "coloraxis" if side is not None else "coloraxis2",
            "contours": {"start": start + size, "end": end - size / 2, "size": size},
            "line": {"width": 0.4, "color": "rgba(0,0,0,0.35)", "smoothing": 0},
            "hovertemplate": "%{x:.1f}, %{y:.1f} Å: %{z:.3g}<extra></extra>",
        }
        on_axes = {"xaxis": f"x{n + 1}" if n else "x", "yaxis": f"y{n + 1}" if n else "y"}
        sites = _plane_sites(pairing, plane, side, selected)
        traces += [trace | on_axes for trace in (contour, *background, *sites)]
    unit = "log₁₀ probability per Å³" if log else "probability per Å³"
    bars = (
        ("coloraxis", DENSITY_SCALE, low, high, unit, 1 / 3 if spread else 0.5),
        ("coloraxis2", DIFFERENCE_SCALE, -spread, spread, "difference per Å³", 5 / 6),
    )
    for name, scale, start, end, title, centre in bars:
        bar = {"orientation": "h", "x": centre, "y": 0, "yref": "container", "yanchor": "bottom"}
        bar |= {"len": 0.28, "thickness": 9, "title": {"text": title, "side": "bottom"}}
        ticks = [start + share * (end - start) for share in (0.2, 0.5, 0.8)]
        bar |= {"tickvals": ticks, "ticktext": [f"{tick:.2g}" for tick in ticks]}
        layout[name] = {"colorscale": scale, "cmin": start, "cmax": end, "colorbar": bar}
    return figure(traces, **layout)


def _slice_layout(plane: Plane, titles: list[str]) -> dict[str, Any]:
    width, height = np.ptp(plane.window, axis=0)
    layout: dict[str, Any] = {
        "showlegend": False,
        "height": int(np.clip(350 * height / width, 170, 420)) + 125,
        "margin": {"l": 45, "r": 10, "t": 10, "b": 115},
    }
    for n, title in enumerate(titles):
        suffix = str(n + 1) if n else ""
        common = {"constrain": "domain", "showgrid": False, "zeroline": False, "ticks": "outside"}
        layout[f"xaxis{suffix}"] = common | {
            "domain": [n / len(titles) + 0.015, (n + 1) / len(titles) - 0.015],
            "range": plane.window[:, 0].tolist(),
            "anchor": f"y{suffix}",
            "title": {"text": f"<b>{escape(title)}</b> (axes in Å)", "standoff": 4},
        }
        layout[f"yaxis{suffix}"] = common | {
            "range": plane.window[:, 1].tolist(),
            "anchor": f"x{suffix}",
            "scaleanchor": f"x{suffix}",
        }
    return layout


def _plane_background(pairing: Pairing, plane: Plane) -> list[dict[str, Any]]:
    framework = pairing.framework
    corners = plane.project(np.vstack([plane.outline, plane.outline[:1]]))
    atoms, flat = plane.near(framework.frac, ATOM_DEPTH)
    numbers, symbols = framework.numbers[atoms], framework.symbols
    pixels_per_angstrom = 370 / np.ptp(plane.window, axis=0).max()
    marker = {
        "color": palette.atom_hex(numbers),
        "size": (pixels_per_angstrom * (0.25 + 0.55 * COVALENT_RADII[numbers])).round(1).tolist(),
        "opacity": (1 - 0.6 * abs(flat[:, 2]) / ATOM_DEPTH).round(2).tolist(),
        "line": {"color": "#444", "width": 0.5},
    }
    outline = {"color": "#555", "width": 1, "dash": "dash"}
    return [
        scatter(corners[:, 0], corners[:, 1], "lines", line=outline, hoverinfo="skip"),
        scatter(
            *flat[:, :2].round(2).T,
            marker=marker,
            text=[symbols[n] for n in atoms],
            hoverinfo="text",
        ),
    ]


def _plane_sites(
    pairing: Pairing, plane: Plane, side: int | None, selected: int | None
) -> list[dict[str, Any]]:
    if not pairing.rows:
        return []
    copies = [row.site_on(side).copies for row in pairing.rows]
    index, flat = plane.near(np.vstack(copies), SITE_DEPTH)
    owners = np.repeat(np.arange(len(copies)), list(map(len, copies)))[index]
    rows = [pairing.rows[n] for n in owners]
    marker = {
        "color": [palette.MARKS[row.status].colour for row in rows],
        "symbol": [palette.MARKS[row.status].symbol + "-dot" * row.site.sealed for row in rows],
        "size": [11 if row.number == selected else 7 for row in rows],
        "line": {"color": "white", "width": 1},
    }
    style: dict[str, Any] = {
        "name": "sites",
        "text": [str(row.number) for row in rows],
        "textposition": "top right",
        "textfont": {"color": "#222"},
        "hovertemplate": "site %{text}<extra></extra>",
    }
    return [scatter(flat[:, 0], flat[:, 1], "markers+text", marker=marker, **style)]
