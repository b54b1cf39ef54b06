import zipfile

from playwright.sync_api import expect

from tests.browser.driver import serve
from tests.helpers import example_path

MOF74 = example_path("Mg-MOF-74")


def on_the_page(tab):
    tab.page.get_by_text("to install").wait_for()
    tab.drop(MOF74)
    tab.until("s.subject.startsWith('Mg-MOF-74')")
    tab.settle()


def test_a_run_from_a_picked_site_shows_its_decomposition_and_exports(open_tab, server, tmp_path):
    on_the_page(tab := open_tab(f"{server}/deformation"))
    tab.click("H2O")
    tab.click("Site")
    tab.until("s.panels[0].markers.some((marker) => marker.kind === 'first')")
    tab.settle()
    spot = tab.viewer("v.placed.findLast((spot) => spot.marker.kind === 'first')")
    tab.page.locator(".apd-overlay").click(position={"x": spot["x"], "y": spot["y"]})
    tab.until(f"s.selected === {spot['marker']['site']} && s.selected > 1")

    # CHGNet is slow enough to be watched and cancelled.
    tab.page.get_by_role("button", name="Run", exact=True).click()
    tab.page.locator(".st-key-force_trace .scatterlayer .trace").first.wait_for(state="attached")
    tab.page.get_by_role("button", name="Cancel").click()
    tab.page.get_by_text("Cancelled.").wait_for()

    chooser = tab.page.get_by_test_id("stMultiSelect").locator("input")
    for key in ("Backspace", *"UFF", "Enter", "Escape"):
        chooser.press(key)
    tab.settle()
    tab.page.get_by_role("button", name="Run", exact=True).click()
    tab.until("s.panels.length === 2 && s.panels[1].title.includes('H2O')")
    assert -1.2 < float(tab.readout("Interaction").inner_text()[:-3].replace("−", "-")) < -0.3
    assert tab.viewer("v.scene.panels[1].atoms.radii.length - v.scene.atoms.radii.length") == 6
    expect(tab.page.locator(".waterfalllayer .point")).to_have_count(6)
    expect(tab.page.get_by_text("mean error against DFT")).to_be_visible()
    expect(tab.page.get_by_text("Charges are from EQeq")).to_be_visible()
    with zipfile.ZipFile(tab.download("Structures and energies", tmp_path)) as bundle:
        assert "1-UFF4MOF/loaded.cif" in bundle.namelist()
    tab.page.get_by_role("tab", name="Benchmark").click()
    tab.page.locator(".st-key-parity_adsorption .point").first.wait_for()


def test_without_the_extras_the_rest_works_and_the_page_says_what_to_install(open_tab):
    with serve(hidden=("chgnet", "lammps", "lammps_interface", "pymatgen", "umap")) as bare:
        tab = open_tab(bare)
        tab.show(MOF74)
        tab.go("Deformation")
        expect(tab.page.get_by_text("No force field is installed")).to_contain_text(".[deform]")
        expect(tab.page.get_by_role("button", name="Run", exact=True)).to_be_disabled()
        tab.go("Embeddings")
        expect(tab.page.get_by_text("UMAP 1")).to_be_visible()
