"""Showing users' text as text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from apdviz.errors import InputError

NO_SITES = "No maximum of the map lies where the framework attracts the guest."


def plain(text: str) -> str:
    """For anything that Streamlit renders as Markdown."""
    # Links and emoji are found after escapes are undone, so a word joiner has to break them up.
    text = re.sub(
        r"(:(?=\S)|@|www(?=\.))", "\\1\u2060", " ".join(text.split()), flags=re.IGNORECASE
    )
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text)


def file_name(name: str) -> str:
    return re.sub(r"[^\w.-]+", "_", name).strip("._") or "apdviz"


@contextmanager
def stop_on_bad_input() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        st.error(plain(str(error)))
        st.stop()
