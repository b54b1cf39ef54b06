import re

import pytest
from playwright.sync_api import expect

from apdviz.adsorption.measured import read_measured
from apdviz.forcefield.guests import GUESTS, Conditions
from apdviz.formats.source import Source
from apdviz.screening.rows import Settings
from apdviz.screening.screen import Screen, screen
from tests.browser.driver import serve
from tests.helpers import CIFS, example_path

MOF74 = example_path("Mg-MOF-74")


def test_a_first_visit_by_deep_link_gets_the_whole_app(open_tab):
    with serve() as fresh:
        tab = open_tab(f"{fresh}/structure")
        expect(tab.readout("Space group")).to_have_text("Fm-3m")
        assert float(tab.readout("Largest cavity (Å)").inner_text()) == pytest.approx(13.2, abs=0.3)
        tab.drop(CIFS / "solvent_free_and_bound.cif")
        expect(tab.page.get_by_text("Bound solvent kept")).to_be_visible()
        tab.click("Pockets, clean-up and tail")
        tab.click("Remove bound solvent")
        expect(tab.page.locator(".apd-title")).to_contain_text("C72 H18 Mg18 O54")
        tab.go("Accuracy")
        expect(tab.page.locator(".js-plotly-plot")).to_have_count(5)


def test_the_isotherm_page(tab, tmp_path):
    tab.show(MOF74)
    tab.go("Isotherm")
    tab.page.get_by_text(re.compile(r"GCMC: (\d+) of \1 points")).wait_for()
    model, gcmc = map(float, tab.readout("Working capacity (cm³(STP)/cm³)").inner_text().split("|"))
    assert model == pytest.approx(gcmc, abs=5)
    tab.settle()
    triangles = tab.viewer("v.scene.panels[0].surfaces[0].triangles.length")
    tab.page.get_by_role("slider", name="Pressure (bar)").press("End")
    tab.until(
        f"s.panels[0].title.startsWith('100 bar') "
        f"&& s.panels[0].surfaces[0].triangles.length > {triangles}"
    )
    for button in ("CSV", "AIF"):
        assert read_measured(
            Source.from_path(tab.download(button, tmp_path))
        ).amounts.max() == pytest.approx(12, abs=1)
    (tmp_path / "lab.csv").write_text("Run 4\np (kPa);n (mmol/g)\n100;1,1\n\n2000;8,5\n")
    tab.drop(tmp_path / "lab.csv", zone=1)
    expect(tab.page.locator(".legendtext")).to_have_text(["DeepAPD-Field", "GCMC", "lab"])


def test_the_mixture_page(tab):
    tab.show(MOF74)
    tab.go("Mixture")
    tab.until("s.panels[0].title.includes('Xe') && s.panels[1].title.includes('Kr')")
    tab.converged("Mg-MOF-74")
    assert 5 < float(tab.readout("Xe/Kr selectivity").inner_text()) < 9


def test_a_screening_row_opens_in_the_viewer(open_tab, server, tmp_path):
    (tmp_path / "=best.cif").write_bytes(MOF74.read_bytes())
    (tmp_path / "other.cif").write_bytes(example_path("SBMOF-1").read_bytes())
    screen(Screen(tmp_path, Settings((Conditions(GUESTS["Kr"], 273, 20),)), tmp_path / "table.csv"))
    tab = open_tab(f"{server}/screening")
    tab.page.get_by_text("drop its table here").wait_for()
    tab.drop(tmp_path / "table.csv", zone=1)
    expect(tab.page.locator(".scatterlayer .point")).to_have_count(2)
    tab.page.get_by_role("button", name="Open =best.cif").wait_for()
    tab.page.get_by_test_id("stDataFrame").click(position={"x": 40, "y": 82})
    tab.page.get_by_role("button", name="Open other.cif").click()
    tab.until("s.subject.startsWith('other') && s.panels[0].title.endsWith('Kr, 273 K, 20 bar')")


def test_presenting_hides_the_controls_and_enlarges_the_type(tab):
    tab.show(MOF74)
    size = tab.viewer("v.style.font")
    tab.click("Present")
    expect(tab.page.get_by_test_id("stSidebar")).to_be_hidden()
    tab.until(f"v.style.font > {size}")
    tab.click("Present")
    expect(tab.page.get_by_test_id("stSidebar")).to_be_visible()


def test_deepapd_is_a_choice_and_its_embeddings_are_mapped(tab, tmp_path):
    tab.show(MOF74)
    tab.page.get_by_role("combobox", name="Left").click()
    tab.page.get_by_role("option", name="DeepAPD", exact=True).click()
    tab.until("s.panels[0].title.startsWith('DeepAPD:')")
    assert float(tab.readout("Tanimoto").inner_text()) > 0.95
    tab.go("Embeddings")
    expect(tab.page.locator(".legendtext")).to_have_text(
        ["Reference sites", "Most similar", "Mg-MOF-74"]
    )
    assert tab.page.locator(".scatterlayer .point").count() > 100
    assert tab.download("Embeddings as CSV", tmp_path).read_text().count(",e31") == 1
