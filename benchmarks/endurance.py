"""The app under load: fifty MOFs in a row, four tabs at once, and the largest CoRE MOF."""

import time
from pathlib import Path
from statistics import median

import numpy as np
import psutil
from playwright.sync_api import Browser

from benchmarks.common import drawn, largest, timed
from tests.browser.driver import Tab, chromium, serve

VOLUMES = np.random.default_rng(0).permutation(np.geomspace(1200, 12_000, 50))  # Å³


def server_gb(field: str = "VmRSS") -> float:
    (server,) = (p for p in psutil.Process().children() if "app.py" in p.cmdline())
    status = Path(f"/proc/{server.pid}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1e6


def pictured(tab: Tab, path: Path) -> None:
    tab.until(f"s.subject.startsWith({path.stem!r}) && s.panels[0].surfaces.length")


def in_a_row(browser: Browser, url: str, paths: list[Path]) -> None:
    """Each is dropped as soon as the last one's prediction shows, while its GCMC still runs."""
    tab, seconds, memory = Tab(browser, url), [], []
    tab.converged("HKUST-1")
    for path in paths:
        seconds.append(timed(lambda: (tab.drop(path), pictured(tab, path))))  # noqa: B023
        memory.append(server_gb())
    tens = range(0, len(paths), 10)
    print(
        "Drop to picture, median s of each ten:",
        *(f"{median(seconds[n : n + 10]):.1f}" for n in tens),
    )
    print("Server GB after each ten:", *(f"{memory[n : n + 10][-1]:.2f}" for n in tens))
    assert not tab.problems()


def at_once(browser: Browser, url: str, paths: list[Path]) -> None:
    tabs = [Tab(browser, url) for _ in range(4)]
    for tab in tabs:
        tab.converged("HKUST-1")
    rounds = []
    for n in range(0, 12, 4):
        started = time.perf_counter()
        for step in (Tab.drop, pictured):
            for tab, path in zip(tabs, paths[n : n + 4], strict=True):
                step(tab, path)
        rounds.append(f"{time.perf_counter() - started:.1f}")
    print("Four tabs, s until all four drops show:", *rounds, f"Peak GB {server_gb('VmHWM'):.2f}")
    assert not any(tab.problems() for tab in tabs)


def the_largest(browser: Browser, url: str) -> None:
    tab, path = Tab(browser, url), largest()
    tab.converged("HKUST-1")
    tab.page.set_default_timeout(900_000)
    first = timed(lambda: (tab.drop(path), pictured(tab, path)))
    rest = timed(lambda: tab.finished(path.stem))
    print(f"{path.stem}: prediction on screen in {first:.0f} s, GCMC {rest:.0f} s later;", end=" ")
    print(f"Tanimoto {tab.readout('Tanimoto').inner_text()}; peak {server_gb('VmHWM'):.2f} GB")
    print(tab.page.get_by_text("million moves").first.inner_text())
    assert not tab.problems()


if __name__ == "__main__":
    structures = drawn(VOLUMES)
    for trial in (in_a_row, at_once):
        with chromium() as browser, serve() as address:
            trial(browser, address, structures)
    with chromium() as browser, serve() as address:
        the_largest(browser, address)
