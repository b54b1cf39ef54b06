"""One self-contained HTML page with the interactive view, for sending to a colleague."""

import base64
from html import escape

import pandas as pd

from apdviz.view.assets import VIEWER_CSS, VIEWER_JS, vtk_js
from apdviz.view.pairing import Pairing
from apdviz.view.payload import describe_scene, pack
from apdviz.view.planes import Plane
from apdviz.view.readouts import readouts
from apdviz.view.scene import Look
from apdviz.view.slices import slice_figure

_STYLE = """
body { font-family: system-ui, sans-serif; max-width: 1400px; margin: 1em auto; padding: 0 1em; }
.readouts { display: flex; flex-wrap: wrap; gap: 0.5em 2.5em; }
.readouts b { display: block; font-size: 1.6em; }
table { border-collapse: collapse; }
td, th { padding: 0.2em 0.8em; text-align: right; border-bottom: 1px solid #ddd; }
"""


def html_report(pairing: Pairing, look: Look, plane: Plane, log: bool) -> str:
    framework = pairing.framework
    scene = describe_scene(framework, pairing, look, plane)
    level = scene["level"]["text"].format(scene["level"]["percent"])
    cards = "".join(
        f'<div title="{escape(r.explanation)}">{escape(r.label)}'
        f"<b>{escape(r.value)}</b>{escape(r.detail)}</div>"
        for r in readouts(pairing, look.energy_unit)
    )
    slices = slice_figure(pairing, plane, log, None).to_html(
        full_html=False, include_plotlyjs=True, config={"displaylogo": False}
    )
    table = pd.DataFrame(pairing.table(look.energy_unit)).astype(object)
    sites = table.where(table.notna(), "–").to_html(
        index=False, border=0, float_format="{:.3f}".format
    )
    notes = dict.fromkeys(note for each in pairing.maps for note in each.notes)
    library = base64.b64encode(vtk_js().read_bytes()).decode()
    return f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><title>{escape(framework.name)}</title>
<link rel="icon" href="data:,"><style>{_STYLE}{VIEWER_CSS}</style>
<h1>{escape(framework.name)}</h1>
<div class="readouts">{cards}</div>
<div id="view"></div><p>Surfaces: {escape(level)}. Drag to turn; click, then scroll to zoom.</p>
<h2>Slices, ({" ".join(map(str, plane.hkl))})</h2>{slices}
<h2>Binding sites</h2>{sites}
<ul>{"".join(f"<li>{escape(note)}</li>" for note in notes)}</ul>
<p>Made with apdviz. DeepAPD-Field and its weights are apdviz's own, not the DeepAPD authors'.</p>
<script src="data:text/javascript;base64,{library}"></script>
<script type="module">{VIEWER_JS}
const viewer = new Viewer();
document.getElementById("view").append(viewer.root);
const packed = atob("{base64.b64encode(pack(scene)).decode()}");
viewer.levels.receive(unpack(Uint8Array.from(packed, (character) => character.charCodeAt(0))));
</script></html>"""
