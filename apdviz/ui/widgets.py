"""Pieces that several pages draw: the 3D view, the title, readouts and charts."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from html import escape
from typing import Any

import plotly.graph_objects as go
import streamlit as st
from streamlit.components.v1 import declare_component

from apdviz.crystal.framework import Framework
from apdviz.ui import state
from apdviz.ui.text import plain, stop_on_bad_input
from apdviz.view.assets import VIEWER_CSS, VIEWER_JS, vtk_js
from apdviz.view.pairing import Pairing
from apdviz.view.payload import describe_scene, pack
from apdviz.view.planes import Plane
from apdviz.view.readouts import Readout
from apdviz.view.scene import Look

# The viewer outlives the element that holds it, and so do its camera and its WebGL context.
_MOUNT = """
export default function ({ data, parentElement, setTriggerValue }) {
  window.apdviz ??= new Promise((resolve) =>
    element("script", document.head, {
      src: "component/LIBRARY/vtk.js",
      onload: () => resolve(new Viewer()),
    }),
  );
  window.apdviz.then((viewer) => {
    if (viewer.root.parentNode !== parentElement) parentElement.append(viewer.root);
    viewer.levels.ask = setTriggerValue;
    viewer.onPick = (site) => setTriggerValue("site", site);
    if (viewer.data !== data) viewer.levels.receive(unpack((viewer.data = data)));
  });
}
"""


@st.cache_resource(show_spinner=False)
def _component() -> Callable:
    # Declaring a component of the old kind is the one way to have Streamlit serve a folder.
    library = declare_component("vtk", path=vtk_js().parent)
    script = VIEWER_JS + _MOUNT.replace("LIBRARY", library.name)
    return st.components.v2.component(
        "apdviz_viewer", js=script, css=VIEWER_CSS, isolate_styles=False
    )


def viewer(
    framework: Framework, pairing: Pairing | None, look: Look, plane: Plane | None = None
) -> None:
    st.session_state.pop("ahead", None)  # a whole run must show the level itself
    _viewer(framework, pairing, look, plane, edition=uuid.uuid4().hex)


@st.fragment
def _viewer(
    framework: Framework, pairing: Pairing | None, look: Look, plane: Plane | None, edition: str
) -> None:
    """Moving the level reruns only this. Scenes of one `edition` differ in nothing else."""
    session = st.session_state
    look = replace(look, level=session.pop("ahead", session.level) / 100)
    with stop_on_bad_input():
        scene = describe_scene(framework, pairing, look, plane, session.selected)
    _mount(scene, edition)


def still_viewer(scene: dict[str, Any]) -> None:
    """For a scene with no level to move."""
    _mount(scene, uuid.uuid4().hex)


def _mount(scene: dict[str, Any], edition: str) -> None:
    session = st.session_state
    events = _component()(
        key="viewer",
        data=pack(scene | {"edition": edition, "setting": session.level}),
        on_level_change=lambda: session.update(level=int(session.viewer.level)),
        on_ahead_change=lambda: session.update(ahead=int(session.viewer.ahead)),
        on_site_change=lambda: None,
    )
    if events.site:
        st.session_state.picked = int(events.site)
        st.rerun()


def title(name: str, detail: str = "") -> None:
    marker = " apd-presenting" * st.session_state.presenting
    st.html(f'<div class="apd-title{marker}">{escape(name)}<span>{escape(detail)}</span></div>')


def readout_row(readouts: Sequence[Readout]) -> None:
    cards = (
        f'<div title="{escape(each.explanation)}"><small>{escape(each.label)}</small>'
        f"<b>{escape(each.value)}</b><small>{escape(each.detail)}</small></div>"
        for each in readouts
    )
    st.html(f'<div class="apd-readouts">{"".join(cards)}</div>')


def chart(figure: go.Figure, key: str) -> None:
    """Its camera button saves an SVG."""
    config = {
        "displaylogo": False,
        "toImageButtonOptions": {"format": "svg", "filename": key},
        "modeBarButtons": [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
    }
    if st.session_state.presenting:
        figure.layout.font = {"size": 18}
    st.plotly_chart(figure, key=key, config=config)


def notes(texts: Sequence[str]) -> None:
    for text in dict.fromkeys(texts):
        st.caption(plain(text))


def display_menu() -> None:
    with st.popover("Display"):
        for label, key in (
            ("Atoms", "atoms"),
            ("Level by", "level_rule"),
            ("Energies", "energy_unit"),
        ):
            state.buttons(label, key)
        with st.container(horizontal=True):
            for axis in "abc":
                st.number_input(f"Cells along {axis}", width=130, **state.bound(f"repeat_{axis}"))
        st.slider("Surface opacity", step=0.1, **state.bound("opacity"))
        with st.container(horizontal=True):
            st.toggle("Colour by binding energy", **state.bound("by_energy"))
            st.toggle("Site markers", **state.bound("markers"))
        with st.container(horizontal=True):
            st.toggle("Whole linkers", **state.bound("whole_linkers"))
            st.toggle("Slice plane", **state.bound("show_plane"))
