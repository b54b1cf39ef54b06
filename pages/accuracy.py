"""How the shipped models did against GCMC on frameworks that they never saw."""

import streamlit as st

from apdviz.resources import MODELS
from apdviz.training.summary import load_tables, summarise
from apdviz.ui import shell, widgets
from apdviz.view.charts import MODEL_NAMES, accuracy_parity, tanimoto_figure

shell.ensure_shell()
cases, sites = load_tables(MODELS / "evaluation")
with st.container(horizontal=True, vertical_alignment="center"):
    widgets.title("Accuracy", f"against GCMC, on {cases.framework.nunique()} held-out CoRE MOFs")
    states = list(cases.state.unique())
    chosen = st.segmented_control(
        "State", states, default="CH4 65 bar", required=True, label_visibility="collapsed"
    )
cases, sites = cases[cases.state == chosen], sites[sites.state == chosen]
summary = summarise(cases, sites).drop(columns="state").replace({"model": MODEL_NAMES})
st.dataframe(summary.round(3), hide_index=True, placeholder="–")
st.caption(
    "GCMC again is a second, default run: the noise of the test. "
    "The weights of both networks are this project's own, not the DeepAPD authors'."
)

models = [name for name in ("field", "deepapd", "boltzmann") if (sites.model == name).any()]
model = st.segmented_control(
    "Parity plots of", models, default="field", required=True, format_func=MODEL_NAMES.__getitem__
)
own, own_sites = cases[cases.model == model], sites[sites.model == model]
plots = {
    "tanimoto": tanimoto_figure(cases),
    "energy": accuracy_parity(own_sites, "energy", "site energy (kJ/mol)"),
    "occupancy": accuracy_parity(own_sites, "occupancy", "site occupancy"),
    "entropy": accuracy_parity(own, "entropy", "relative entropy"),
}
if own.uptake.notna().any():
    plots["uptake"] = accuracy_parity(own, "uptake", "uptake (molecules per cell)", log=True)
for column, (key, plot) in zip(st.columns(3) * 2, plots.items(), strict=False):
    with column:
        widgets.chart(plot, key)
