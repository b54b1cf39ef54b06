"""What every Plotly figure is built from."""

from typing import Any

import numpy as np
import plotly.graph_objects as go

from apdviz.view import palette


def figure(traces: list[dict[str, Any]], x: str = "", y: str = "", **layout: Any) -> go.Figure:
    """From plain dicts, unvalidated: Plotly's checks take longer than drawing does."""
    defaults = {
        "xaxis": {"title": {"text": x}},
        "yaxis": {"title": {"text": y}},
        "height": 340,
        "margin": {"l": 55, "r": 10, "t": 35, "b": 45},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
    }
    for axis in ("xaxis", "yaxis"):
        layout[axis] = defaults[axis] | layout.get(axis, {})
    return go.Figure({"data": traces, "layout": defaults | layout}, _validate=False)


def scatter(x: Any, y: Any, mode: str = "markers", **style: Any) -> dict[str, Any]:
    return {"type": "scatter", "x": list(x), "y": list(y), "mode": mode} | style


def diagonal(*values: Any) -> dict[str, Any]:
    ends = [np.nanmin(np.concatenate(values)), np.nanmax(np.concatenate(values))]
    line = {"color": palette.NEUTRAL, "width": 1, "dash": "dot"}
    return scatter(ends, ends, "lines", line=line, showlegend=False, hoverinfo="skip")
