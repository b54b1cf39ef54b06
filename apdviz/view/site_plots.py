"""The plots under the site table: line profile, parity and convergence."""

from html import escape

import numpy as np
import plotly.graph_objects as go

from apdviz.crystal.cell import pairs_within, widths
from apdviz.distribution import Sampling
from apdviz.units import ENERGY_UNITS
from apdviz.view import palette
from apdviz.view.figures import diagonal, figure, scatter
from apdviz.view.pairing import Pairing, Row

COLOURS = (palette.FIRST, palette.SECOND)


def profile_figure(pairing: Pairing, start: Row, end: Row) -> go.Figure:
    """Along the straight line from one site to the nearest copy of another, or of itself."""
    cell = pairing.framework.cell
    reach = float(np.linalg.norm(cell, axis=1).sum() / 2 + widths(cell).min())
    near = pairs_within(cell, start.site.frac[None], end.site.copies, reach)
    nearest = np.where(near.distance > 0.01, near.distance, np.inf).argmin()
    length = near.distance[nearest]
    along = np.linspace(-1.5, length + 1.5, 200)
    frac = start.site.frac + along[:, None] / length * near.offset[nearest]
    traces = [
        scatter(along, each.grid.sample(frac) / each.grid.voxel_volume, "lines", name=escape(name))
        | {"line": {"color": colour, "width": 3}}
        for each, name, colour in zip(pairing.maps, pairing.names, COLOURS, strict=False)
    ]
    ticks = {
        "tickvals": [0, length],
        "ticktext": [f"site {start.number}", f"site {end.number}, {length:.1f} Å"],
    }
    return figure(traces, "Distance along the line (Å)", "Probability per Å³", xaxis=ticks)


def parity_figure(pairing: Pairing, energy_unit: str | None) -> go.Figure | None:
    """Of the matched sites' energies in that unit, or else of their occupancies."""
    rows = [row for row in pairing.rows if row.status == "matched"]
    values = np.array(
        [
            [site and (site.energy if energy_unit else site.occupancy) for site in row.sites]
            for row in rows
        ],
        float,
    )
    if not rows or np.isnan(values).any():
        return None
    first, second = values.T * (ENERGY_UNITS[energy_unit] if energy_unit else 1)
    what = f"energy ({energy_unit})" if energy_unit else "occupancy"
    points = scatter(second, first, "markers+text", text=[str(row.number) for row in rows]) | {
        "textposition": "top left",
        "marker": {"color": palette.MATCHED, "size": 10},
    }
    names = [f"{escape(name)} {what}" for name in pairing.names]
    padding = [first.min() * 1.1, first.max() * 0.9] if energy_unit else [0, 1]
    return figure([diagonal(first, second, padding), points], names[1], names[0], showlegend=False)


def convergence_figures(sampling: Sampling) -> tuple[go.Figure, go.Figure]:
    seconds, similarity, uptake, error = zip(*sampling.history, strict=True)
    line = {"color": palette.SECOND, "width": 3}
    bars = {"array": list(error)}
    return (
        figure(
            [scatter(seconds, similarity, "lines+markers", line=line)],
            "Time (s)",
            "Expected Tanimoto",
        ),
        figure(
            [scatter(seconds, uptake, "lines+markers", line=line, error_y=bars)],
            "Time (s)",
            "Uptake (molecules per cell)",
        ),
    )
