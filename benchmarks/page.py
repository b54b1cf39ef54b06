"""The page in Chromium, on HKUST-1.

A 3D step is timed from the key press to the last WebGL draw call. Rasterising is left out: here it
is done in software, and on a laptop by the graphics card.
"""

from statistics import median

from playwright.sync_api import Browser

from apdviz.resources import EXAMPLES
from benchmarks.common import timed
from tests.browser.driver import Tab, chromium, serve

STEPS = ["ArrowLeft"] * 5  # from 50 % down
JUMPS = ["PageDown"] * 3  # by two steps, to levels that were not fetched ahead
# What each other page shows last.
FINISHED = {
    "Structure": "text=Largest cavity",
    "Isotherm": "text=/GCMC: (\\d+) of \\1 points/",
    "Mixture": "text=Xe/Kr selectivity",
    "Deformation": "text=to install",
    "Embeddings": "text=UMAP 1",
    "Accuracy": ".st-key-entropy .js-plotly-plot",
}

# Runs in every frame, stpyvista's too, and tells the top one.
SPY = """
addEventListener("keydown", () => (window.pressed = Date.now()), true);
addEventListener("message", ({ data }) => data.drawn && (window.drawn = data.drawn));
for (const name of ["drawArrays", "drawElements"]) {
  const original = WebGL2RenderingContext.prototype[name];
  WebGL2RenderingContext.prototype[name] = function (...given) {
    original.apply(this, given);
    top.postMessage({ drawn: Date.now() }, "*");
  };
}
"""


def spied_tab(browser: Browser, url: str) -> Tab:
    tab = Tab(browser, "about:blank")
    tab.page.add_init_script(SPY)
    tab.page.goto(url)
    return tab


def level_steps(tab: Tab, keys: list[str]) -> float:
    def step(key: str) -> float:
        tab.page.get_by_role("slider", name="Level").press(key)
        tab.page.wait_for_function("window.drawn > window.pressed", polling=200)
        tab.page.wait_for_timeout(1500)
        return tab.page.evaluate("window.drawn - window.pressed")

    tab.page.wait_for_function("window.drawn")
    tab.page.get_by_role("slider", name="Level").focus()
    tab.page.wait_for_timeout(2000)
    return median(map(step, keys))


def slice_step(tab: Tab) -> float:
    drawing = "document.querySelector('.st-key-slices .contourlayer')?.innerHTML"
    tab.page.wait_for_timeout(1000)
    tab.page.evaluate(f"window.before = {drawing}")
    tab.page.get_by_role("slider", name="Offset").press("ArrowRight")
    changed = f"({drawing} || window.before) !== window.before && Date.now() - window.pressed"
    return tab.page.wait_for_function(changed).json_value()


def drop_to_picture(tab: Tab, name: str) -> float:
    def drop() -> None:
        tab.drop(EXAMPLES / "HKUST-1.cif", f"{name}.cif")
        tab.until(f"s.subject.startsWith('{name}') && s.panels[0].surfaces.length")

    took = 1000 * timed(drop)
    tab.converged(name)
    tab.page.wait_for_timeout(1500)
    return took


def visit(tab: Tab, name: str, mark: str) -> float:
    tab.settle()
    return timed(lambda: (tab.go(name), tab.page.locator(mark).first.wait_for()))


if __name__ == "__main__":
    with chromium() as browser:
        with serve() as address:
            ours = spied_tab(browser, address)
            ours.converged("HKUST-1")
            print(f"Level step: {(level := level_steps(ours, STEPS)):.0f} ms")
            ours.page.reload()
            ours.converged("HKUST-1")
            print(f"Level jump: {level_steps(ours, JUMPS):.0f} ms")
            print(f"Slice step: {median(slice_step(ours) for _ in range(5)):.0f} ms")
            print(f"Drop to picture: {median(drop_to_picture(ours, n) for n in 'xyz'):.0f} ms")
            for name, mark in FINISHED.items():
                print(f"First visit to {name}: {visit(ours, name, mark):.1f} s")
            ours.page.close()
        with serve(script="benchmarks/stpyvista_page.py") as address:
            peer = level_steps(spied_tab(browser, address), STEPS)
            print(f"Level step through stpyvista: {peer:.0f} ms, {peer / level:.1f} times as long")
