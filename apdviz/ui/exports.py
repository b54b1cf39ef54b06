"""Download buttons. Each file is made only when it is asked for."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from apdviz.formats.archive import Archive, write_archive
from apdviz.formats.maps import WRITERS
from apdviz.formats.site_cif import structure_cif
from apdviz.formats.tables import table_bytes
from apdviz.ui import state
from apdviz.ui.text import file_name, plain
from apdviz.view.pairing import Pairing
from apdviz.view.planes import Plane
from apdviz.view.report import html_report

GRIDS = {"cube": "cube (VESTA)", "chgcar": "CHGCAR", "vts": "VTS (ParaView)"}


def download(label: str, make: Callable[[], bytes | str], name: str) -> None:
    st.download_button(plain(label), make, file_name(name), on_click="ignore", key=f"get {label}")


def _written(write: Callable, content: Any) -> bytes:
    write(stream := io.BytesIO(), content)
    return stream.getvalue()


def export_buttons(pairing: Pairing, plane: Plane) -> None:
    name, look = pairing.framework.name, state.look()
    archive = Archive(list(pairing.maps), state.view_settings())
    sites = [
        (f"{row.number}_{row.status}", row.site.copies, row.site.occupancy) for row in pairing.rows
    ]
    with st.container(horizontal=True):
        download("Save comparison", partial(_written, write_archive, archive), f"{name}.apd")
        report = partial(html_report, pairing, look, plane, st.session_state.slice_log)
        download("HTML report", report, f"{name}.html")
        download(
            "Sites as CSV",
            lambda: table_bytes(pairing.table(look.energy_unit)),
            f"{name}_sites.csv",
        )
        download(
            "CIF with sites", partial(structure_cif, pairing.framework, sites), f"{name}_sites.cif"
        )
    for side, distribution in zip(pairing.names, pairing.maps, strict=True):
        with st.container(horizontal=True):
            for kind, label in GRIDS.items():
                suffix = kind.upper() if kind == "chgcar" else kind
                download(
                    f"{side} {label}",
                    partial(_written, WRITERS[kind], distribution),
                    f"{name}_{side}.{suffix}",
                )
    st.caption(
        "For pictures: PNG is under the 3D view, and the camera icon on each chart saves an SVG."
    )
