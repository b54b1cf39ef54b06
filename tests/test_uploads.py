import streamlit as st
from streamlit.testing.v1 import AppTest

from apdviz.ui import shell
from tests.helpers import example_path


def sidebar_alone():
    import streamlit as st

    from apdviz.ui import shell, state

    state.prepare()
    shell._take_uploads()
    with st.sidebar:
        shell._structure_controls()


def test_a_drop_survives_a_rerun_that_cuts_its_opening_short(monkeypatch):
    open_files = shell.open_files

    def interrupted_once(_):
        monkeypatch.setattr(shell, "open_files", open_files)
        st.rerun()

    monkeypatch.setattr(shell, "open_files", interrupted_once)
    app = AppTest.from_function(sidebar_alone, default_timeout=60).run()
    app.file_uploader[0].set_value(("mine.cif", example_path("SBMOF-1").read_bytes(), "text/plain"))
    assert app.run().session_state.material == "mine"
    assert shell.open_files is open_files
