"""Driving the real app in a real browser. The benchmarks use this too."""

import io
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
PATIENCE = 180_000  # ms; the first run compiles
VIEWER = "document.querySelector('.apd-viewer')?.viewer"
# The server dies, and takes its tests with it, if it so much as looks up another machine.
GUARDED_STREAMLIT = """
import os, sys
from streamlit.web.cli import main

def guard(event, given):
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect"):
        target = given[1] if event == "socket.connect" else given
        if isinstance(target, tuple) and target[0] not in (None, "127.0.0.1", "::1", "localhost"):
            print("The app reached for", target, file=sys.stderr, flush=True)
            os._exit(1)

sys.addaudithook(guard)
main(prog_name="streamlit")
"""


@contextmanager
def chromium():
    """From PATH, or else the one that `playwright install chromium` fetches."""
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    with sync_playwright() as playwright:
        flags = ["--enable-unsafe-swiftshader", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=path, args=flags)


def serve(*arguments, script="app.py", hidden=()):
    """The server cannot import the modules in `hidden`."""
    code = f"import sys; sys.modules.update(dict.fromkeys({hidden!r}))" + GUARDED_STREAMLIT
    flags = ["--server.headless=true", "--", *map(str, arguments)]
    return listening(
        lambda port: [sys.executable, "-c", code, "run", script, f"--server.port={port}", *flags]
    )


@contextmanager
def listening(command_for_port, folder=ROOT, environment=None):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    process = subprocess.Popen(command_for_port(port), cwd=folder, env=environment)
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


class Tab:
    def __init__(self, browser, url, size=(1366, 768), **options):
        context = browser.new_context(viewport={"width": size[0], "height": size[1]}, **options)
        self.outside, self.errors = [], []
        context.route(re.compile(r"^(https?|wss?)://(?!127\.0\.0\.1:)"), self._block)
        self.page = context.new_page()
        self.page.set_default_timeout(PATIENCE)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.goto(url)

    def _block(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def problems(self):
        return (
            self.outside + self.errors + self.page.get_by_test_id("stException").all_inner_texts()
        )

    def viewer(self, expression):
        return self.page.evaluate(f"((v) => {expression})({VIEWER})")

    def until(self, condition):
        """`v` is the viewer, and `s` its scene."""
        self.page.wait_for_function(f"((v) => v?.scene && ((s) => {condition})(v.scene))({VIEWER})")

    def settle(self):
        expect(self.page.get_by_test_id("stApp")).to_have_attribute(
            "data-test-script-state", "notRunning"
        )

    def drop(self, file, name=None, zone=0):
        payload = {
            "name": name or file.name,
            "mimeType": "application/octet-stream",
            "buffer": file.read_bytes(),
        }
        self.settle()
        self.page.locator("input[type=file]").nth(zone).set_input_files(payload)

    def converged(self, name):
        self.finished(name, "GCMC converged")

    def finished(self, name, status="million moves"):
        """Wait until both maps of this framework are final and drawn."""
        self.until(f"s.subject.startsWith({name!r}) && s.panels.every((p) => p.surfaces.length)")
        self.page.get_by_text(status).first.wait_for()
        self.page.get_by_role("button", name="Continue").first.wait_for()
        self.settle()

    def show(self, path):
        self.page.locator(".apd-viewer").wait_for()
        self.drop(path)
        self.converged(path.stem)

    def click(self, text):
        self.page.get_by_text(text, exact=True).first.click()

    def go(self, page):
        self.page.get_by_role("link", name=page, exact=True).click()

    def type(self, label, value):
        field = self.page.get_by_label(label, exact=True)
        field.fill(str(value))
        field.press("Enter")

    def readout(self, label):
        return (
            self.page.locator(".apd-readouts > div")
            .filter(has=self.page.get_by_text(label, exact=True))
            .locator("b")
        )

    def download(self, button, folder):
        with self.page.expect_download() as event:
            self.page.get_by_role("button", name=button, exact=True).first.click()
        event.value.save_as(path := folder / event.value.suggested_filename)
        return path

    def picture(self):
        image = Image.open(io.BytesIO(self.page.locator(".apd-stage").screenshot()))
        return np.asarray(image.convert("RGB"), int)
