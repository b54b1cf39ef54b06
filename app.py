"""Run with `streamlit run app.py`."""

from apdviz.ui import shell

shell.run()
