"""The peer for `page.py`: the same two views, with the level on a slider, through stpyvista."""

import streamlit as st

import apdviz
from apdviz.analysis.sites import DEFAULT_RULES
from apdviz.resources import EXAMPLES
from apdviz.ui.pyvista_scene import show_plotter
from apdviz.view.pairing import Pairing
from apdviz.view.scene import Look


@st.cache_resource
def pairing() -> Pairing:
    framework = apdviz.read_structure(EXAMPLES / "HKUST-1.cif")
    maps = apdviz.predict(framework), apdviz.simulate(framework)
    return Pairing(maps, ("ML", "GCMC"), tuple(map(apdviz.find_sites, maps)), DEFAULT_RULES)


show_plotter(pairing(), Look(level=st.slider("Level", 5, 95, 50, 5) / 100))
