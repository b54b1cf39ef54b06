"""The PyVista scene, on demand: it takes seconds, where the live view takes a fraction of one."""

import sys

import streamlit as st

from apdviz.view.pairing import Pairing
from apdviz.view.scene import Look


def pyvista_scene(pairing: Pairing, look: Look) -> None:
    st.caption("The current view as a PyVista plotter, through stpyvista.")
    if st.button("Build the scene"):
        with st.spinner("Building the scene"):
            show_plotter(pairing, look)


def show_plotter(pairing: Pairing, look: Look) -> None:
    import stpyvista  # raises outside a running app

    from apdviz.view.plotter import build_plotter

    # Hidden from trame, which would otherwise have it download a WebAssembly build of VTK.
    sys.modules.setdefault("trame.widgets.vtklocal", None)  # type: ignore[arg-type]
    # Its own export starts a child process, which fails on macOS and Windows.
    stpyvista._trame_html = lambda plotter: plotter.trame.export_html(None).read()
    plotter = build_plotter(pairing, look)
    try:
        stpyvista.stpyvista(plotter, key="pyvista")
    finally:
        plotter.close()
