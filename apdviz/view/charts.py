"""Plotly figures of isotherms, screening tables, site embeddings and the models' accuracy."""

from html import escape

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from plotly.colors import make_colorscale

from apdviz.adsorption.amounts import unit_factors
from apdviz.adsorption.isotherm import Isotherm
from apdviz.adsorption.measured import Measured
from apdviz.units import ENERGY_UNITS
from apdviz.view import palette
from apdviz.view.figures import diagonal, figure, scatter

MODEL_NAMES = {
    "field": "DeepAPD-Field",
    "deepapd": "DeepAPD",
    "gcmc": "GCMC again",
    "boltzmann": "Boltzmann",
}
MODEL_COLOURS = dict(
    zip(MODEL_NAMES, (palette.FIRST, palette.MATCHED, palette.SECOND, palette.NEUTRAL), strict=True)
)


def isotherm_figure(
    isotherm: Isotherm,
    unit: str,
    excess: bool,
    log: bool,
    measured: Measured | None,
    marked: float | None,
) -> go.Figure:
    factor, traces = unit_factors(isotherm.framework)[unit], []
    for method, points in isotherm.curves.items():
        simulated = method == "GCMC"
        colour = palette.MARKS["second"].colour if simulated else palette.FIRST
        pressures = [point.pressure for point in points]
        amounts = (
            np.array([point.excess if excess else point.absolute for point in points]) * factor
        )
        style = {"name": method, "line": {"color": colour, "width": 3}, "marker": {"size": 9}}
        if simulated:
            style["error_y"] = {"array": [(point.error or 0) * factor for point in points]}
            symbols = ["circle" if point.converged else "circle-open" for point in points]
            style["marker"] = {"size": 9, "symbol": symbols}
        traces.append(scatter(pressures, amounts, "markers" if simulated else "lines", **style))
        if not excess and any(point.sealed > 0.005 * point.absolute for point in points):
            reachable = [(point.absolute - point.sealed) * factor for point in points]
            line = {"color": colour, "dash": "dash"}
            traces.append(
                scatter(pressures, reachable, "lines", name=f"{method}, reachable", line=line)
            )
    if measured:
        mark = palette.MARKS["measured"]
        marker = {"color": mark.colour, "symbol": mark.symbol, "size": 10}
        amounts = measured.in_unit(unit, isotherm.framework)
        traces.append(
            scatter(measured.pressures, amounts, name=escape(measured.name), marker=marker)
        )
    cursor = {"type": "line", "x0": marked, "x1": marked, "y0": 0, "y1": 1, "yref": "paper"}
    return figure(
        traces,
        "Pressure (bar)",
        f"{'Excess' if excess else 'Absolute'} uptake ({unit})",
        xaxis={"type": "log" if log else "linear"},
        shapes=[cursor | {"line": {"color": palette.NEUTRAL, "dash": "dot"}}] if marked else [],
        showlegend=True,
        height=470,
    )


def screening_figure(table: pd.DataFrame, x: str, y: str) -> go.Figure:
    points = scatter(table[x], table[y], text=table.file.map(escape).tolist()) | {
        "type": "scattergl" if len(table) > 3000 else "scatter",
        "marker": {"color": palette.SECOND, "size": 8, "line": {"width": 0.5, "color": "#0072B2"}},
        "hovertemplate": "%{text}<br>%{x:.4g}, %{y:.4g}<extra></extra>",
    }
    return figure([points], escape(x), escape(y), height=380)


def atlas_figure(
    own: pd.DataFrame, reference: pd.DataFrame, similar: pd.DataFrame, unit: str
) -> go.Figure:
    """Our sites as numbered stars among the reference sites, with the `similar` ones ringed."""

    def points(table: pd.DataFrame, **marker: object) -> dict:
        energies = (table.energy * ENERGY_UNITS[unit]).tolist()
        hover = [
            f"{escape(row.framework)}, site {row.site}<br>{energy:.3g} {unit}<br>{row.walls}"
            for row, energy in zip(table.itertuples(), energies, strict=True)
        ]
        colour = {"color": energies, "coloraxis": "coloraxis"}
        return scatter(table.x, table.y, marker=colour | marker, hovertext=hover, hoverinfo="text")

    keys = ["framework", "site"]
    ringed = reference.set_index(keys).index.isin(similar.set_index(keys).index)
    outline = {"color": palette.MARKS["first"].colour, "width": 2}
    ring = {"symbol": "circle-open", "size": 15, "color": outline["color"], "line": outline}
    traces = [
        points(reference, size=8) | {"name": "Reference sites"},
        scatter(
            reference.x[ringed],
            reference.y[ringed],
            name="Most similar",
            marker=ring,
            hoverinfo="skip",
        ),
        points(own, size=22, symbol="star", line=outline)
        | {"name": escape(own.framework[0]), "mode": "markers+text", "text": own.site.tolist()}
        | {"textposition": "top right"},
    ]
    bare = {"showticklabels": False, "showgrid": False, "zeroline": False}
    scale = {
        "colorscale": make_colorscale(palette.ENERGY_SCALE),
        "colorbar": {"title": {"text": unit}},
    }
    return figure(traces, "UMAP 1", "UMAP 2", xaxis=bare, yaxis=bare, coloraxis=scale, height=580)


def tanimoto_figure(cases: pd.DataFrame) -> go.Figure:
    """For one state: the share of frameworks that score below each value."""
    traces = [
        scatter(
            ordered.tanimoto,
            100 * np.arange(1, len(ordered) + 1) / len(ordered),
            "lines",
            name=MODEL_NAMES.get(str(model), escape(str(model))),
            text=ordered.framework.tolist(),
            line={"color": MODEL_COLOURS.get(str(model)), "width": 3},
        )
        for model, group in cases.dropna(subset="tanimoto").groupby("model")
        for ordered in [group.sort_values("tanimoto")]
    ]
    return figure(traces, "Noise-free Tanimoto against GCMC", "Frameworks below (%)")


def accuracy_parity(table: pd.DataFrame, column: str, what: str, log: bool = False) -> go.Figure:
    """A column against its `reference_` twin."""
    table = table.dropna(subset=column)
    reference = table[f"reference_{column}"]
    points = scatter(reference, table[column], text=table.framework.tolist())
    points["marker"] = {"color": palette.FIRST, "size": 6, "opacity": 0.7}
    axis = {"type": "log" if log else "linear"}
    traces = [diagonal(reference, table[column]), points]
    return figure(traces, f"GCMC {what}", f"Model {what}", xaxis=axis, yaxis=axis, showlegend=False)
