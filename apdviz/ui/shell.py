"""What every page shares: navigation, the sidebar, and watching background jobs."""

import sys
import time
from pathlib import Path

import streamlit as st

from apdviz.errors import InputError
from apdviz.forcefield.guests import GUESTS
from apdviz.resources import ROOT
from apdviz.ui import state
from apdviz.ui.jobs import Job
from apdviz.ui.state import bound
from apdviz.ui.text import plain, stop_on_bad_input
from apdviz.ui.uploads import open_files, open_structure

PAGES = (
    "compare",
    "structure",
    "isotherm",
    "mixture",
    "deformation",
    "embeddings",
    "screening",
    "accuracy",
)
STYLE = Path(__file__).with_name("style.css")
POLL = 0.4  # s


def run() -> None:
    st.set_page_config("apdviz", layout="wide", page_icon="💠", initial_sidebar_state=320)
    pages = [st.Page(ROOT / "pages" / f"{name}.py", title=name.title()) for name in PAGES]
    page = st.navigation(pages, position="top")
    first_visit = "workspace" not in st.session_state
    state.prepare()
    if first_visit:
        named = [Path(argument) for argument in sys.argv[1:] if Path(argument).is_file()]
        open_files([(path.name, path.read_bytes()) for path in named])
    _take_uploads()
    if wanted := st.session_state.pop("go_to", None):
        st.switch_page(pages[PAGES.index(wanted)])
    st.html(STYLE)
    with st.sidebar:
        _structure_controls()
        if page.title != "Deformation":  # which has guests of its own
            _gas_controls()
        _option_controls()
    with st.container():
        _messages()
    with stop_on_bad_input():
        page.run()


def ensure_shell() -> None:
    """On a fresh server, Streamlit runs a deep-linked file in pages/ without app.py."""
    if "workspace" not in st.session_state:
        run()
        st.stop()


def _take_uploads() -> None:
    """Not in a callback: a job's rerun can cut one short, and it is not called again."""
    if files := st.session_state.get(f"upload_{st.session_state.upload_round}"):
        st.session_state.selected = 0
        open_files([(file.name, file.getvalue()) for file in files])
        st.session_state.upload_round += 1  # a new, empty drop zone; the old one's bytes are freed


def _on_switch() -> None:
    st.session_state.update(messages=[], selected=0, slice_offset=0.0)


def _structure_controls() -> None:
    st.file_uploader(
        "Drop a CIF",
        accept_multiple_files=True,
        key=f"upload_{st.session_state.upload_round}",
        help="Also POSCAR, extended XYZ and PDB; cube, CHGCAR and RASPA2 maps; saved .apd files.",
    )
    state.menu("Framework", "material", state.workspace().materials, on_change=_on_switch)


def _gas_controls() -> None:
    state.buttons("Guest", "guest", [*GUESTS, state.CUSTOM])
    if st.session_state.guest == state.CUSTOM:
        left, right = st.columns(2)
        left.number_input("ε/k (K)", step=5.0, format="%g", **bound("epsilon"))
        right.number_input("σ (Å)", step=0.05, format="%g", **bound("sigma"))
    left, right = st.columns(2)
    left.number_input("Temperature (K)", step=10.0, format="%g", **bound("temperature"))
    right.number_input("Pressure (bar)", step=1.0, format="%g", **bound("pressure"))


def _option_controls() -> None:
    with st.expander("Pockets, clean-up and tail"):
        st.toggle("Block sealed pockets", **bound("block_pockets"))
        st.toggle("Remove bound solvent", **bound("remove_bound_solvent"))
        st.toggle("Remove counter-ions", **bound("remove_ions"))
        st.toggle("No clean-up at all", **bound("as_written"))
        st.toggle("Tail correction", **bound("tail"))


def _messages() -> None:
    for kind, text in st.session_state.get("messages", ()):
        (st.error if kind == "error" else st.info)(plain(text))
    if undecided := st.session_state.get("undecided"):
        source, names = undecided
        st.info(plain(f"{source.name} holds several structures. Which one?"))
        with st.container(horizontal=True):
            for name in names[:50]:
                st.button(plain(name or "unnamed"), on_click=_choose_block, args=(name,))


def _choose_block(name: str) -> None:
    source, _ = st.session_state.pop("undecided")
    try:
        open_structure(source, name)
    except InputError as error:
        st.session_state.messages = [("error", str(error))]


def watch(shown: list[tuple[Job, int]]) -> None:
    """Start the jobs that are due, and rerun the page when one passes the version that is shown."""
    jobs, seen = [job for job, _ in shown], [version for _, version in shown]
    due = [job for job in jobs if job.running or job.paused or not job.version]
    if due:
        state.workspace().run(due)
    busy = bool(due) or [job.version for job in jobs] != seen

    drawn_at = time.monotonic()

    @st.fragment(run_every=POLL if busy else None)
    def poll() -> None:
        # Not in the run that drew the page: that has to finish for the browser to show it.
        if time.monotonic() - drawn_at > POLL / 2 and [job.version for job in jobs] != seen:
            st.rerun()

    poll()


def job_controls(job: Job, key: str) -> None:
    st.caption(plain(job.error or job.status), width="content")
    if job.running or not job.version:
        st.button("Cancel", key=f"cancel_{key}", on_click=job.stop.set, type="tertiary")
    elif not job.error and not job.complete:
        st.button("Continue", key=f"continue_{key}", on_click=job.start, type="tertiary")
