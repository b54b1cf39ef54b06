"""Installed outside the checkout. The dependencies are borrowed, to save fetching them again."""

import json
import os
import site
import subprocess
import venv

import pytest

from tests.browser.driver import listening
from tests.helpers import ROOT


def install(source, folder):
    venv.create(folder / "venv", with_pip=True)
    python = folder / "venv" / "bin" / "python"
    pip = [python, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    target = next(folder.glob("*.whl"), f"git+{ROOT.as_uri()}")
    subprocess.run([*pip, "install", "--no-deps", target], check=True)
    (packages,) = (folder / "venv").glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    return python.with_name("apdviz"), packages / "apdviz"


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_is_a_whole_product(open_tab, tmp_path, monkeypatch, source):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    command, package = install(source, tmp_path)
    example = package / "bundled" / "examples" / "SBMOF-1.cif"
    predicted = subprocess.check_output([command, "predict", example, "--json"], cwd=tmp_path)
    assert json.loads(predicted)["uptake_per_cell"] > 0
    assert list((package / "forcefield" / "__pycache__").glob("*.nbi"))  # it ran its own copy

    def app(port):
        return [command, "app", example, f"--port={port}", "--no-browser"]

    with listening(app, tmp_path, os.environ) as url:
        tab = open_tab(url)
        tab.converged("SBMOF-1")
        button = tab.page.get_by_role("link", name="Accuracy", exact=True)
        button.click()
        tab.page.locator(".st-key-entropy .js-plotly-plot").wait_for()
        assert tab.page.get_by_role("button", name="Deploy").count() == 0  # hidden by the theme
        tab.page.goto("about:blank")
