import io
import re
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
import pyvista
from PIL import Image
from playwright.sync_api import expect

import apdviz
from tests.browser.driver import serve
from tests.helpers import CIFS, DATA, example_path, gaps

NEW = DATA / "raspa" / "ABAVIJ_clean.cif"  # not among the examples
MOF74 = example_path("Mg-MOF-74")
CAMERA = "[v.rig.back, v.rig.up, v.rig.zoom, v.rig.pan]"


def surface_pixels(picture):
    """How many are amber, and how many sky blue."""
    red, green, blue = np.moveaxis(picture, -1, 0)
    amber = (blue < 0.35 * red) & (abs(green - 0.69 * red) < 12) & (red > 90)
    return amber.sum(), (
        (abs(red - 0.37 * blue) < 14) & (abs(green - 0.77 * blue) < 12) & (blue > 90)
    ).sum()


def drag(tab, across):
    box = tab.page.locator(".apd-overlay").bounding_box()
    x, y = box["x"] + across * box["width"], box["y"] + 60
    before = tab.viewer("v.frames")
    tab.page.mouse.move(x, y)
    tab.page.mouse.down()
    tab.page.mouse.move(x + 70, y + 30, steps=2)
    tab.page.mouse.up()
    tab.until(f"v.frames > {before} && !v.pending")


def test_dropping_a_cif_gives_both_surfaces_both_slices_markers_and_a_tanimoto(tab):
    tab.show(NEW)
    left, right = map(surface_pixels, np.array_split(tab.picture(), 2, axis=1))
    assert left[0] > 100 > left[1] and right[1] > 100 > right[0]
    assert tab.viewer("v.placed.filter((spot) => spot.marker.kind === 'matched').length") >= 4
    assert 0.95 < float(tab.readout("Tanimoto").inner_text()) <= 1
    slices = tab.page.locator(".st-key-slices")
    expect(slices.locator(".contourlayer .contour")).to_have_count(3)
    for panel in range(2):
        assert (
            slices.locator(".contourlayer .contour").nth(panel).locator(".contourfill path").count()
            > 5
        )
    assert slices.locator(".textpoint").count() >= 3
    toolbar = tab.page.locator(".apd-toolbar").bounding_box()
    assert toolbar["y"] + toolbar["height"] <= 768


def test_the_views_share_a_camera_that_survives_every_control(tab):
    tab.show(MOF74)
    assert tab.viewer(
        "v.panels[0].renderer.getActiveCamera() === v.panels[1].renderer.getActiveCamera()"
    )
    before = tab.picture()
    drag(tab, across=0.75)
    for old, new in zip(
        *(np.array_split(x, 2, axis=1) for x in (before, tab.picture())), strict=True
    ):
        assert (abs(old - new).sum(axis=2) > 60).mean() > 0.02
    camera, triangles = (
        tab.viewer(CAMERA),
        tab.viewer("v.scene.panels[0].surfaces[0].triangles.length"),
    )
    tab.page.locator(".apd-level input").fill("85")
    tab.until(f"s.level.percent === 85 && s.panels[0].surfaces[0].triangles.length > {triangles}")
    tab.click("Overlaid")
    tab.until("s.panels.length === 1 && s.panels[0].surfaces.length === 2")
    tab.click("Difference")
    tab.until("s.panels[0].title.includes('ML − GCMC')")
    tab.click("Side by side")
    tab.click("Display")
    tab.click("Space-filling")
    tab.until("!s.atoms.stickCentres.length")
    tab.type("Cells along a", 2)
    tab.until("s.shifts.length === 2")
    tab.click("Colour by binding energy")
    tab.until("s.colourBar")
    tab.page.keyboard.press("Escape")
    tab.type("Pressure (bar)", 5)
    tab.until("s.panels[0].title.endsWith('5 bar')")
    tab.go("Structure")
    tab.until("!s.panels[0].surfaces.length")
    tab.go("Compare")
    tab.until(
        "s.panels[0].title.endsWith('5 bar') && s.level.percent === 85 && s.shifts.length === 2"
    )
    assert tab.viewer(CAMERA) == camera
    tab.page.get_by_title("View along c").click()
    c = np.array(tab.viewer("v.scene.cell[2]"))
    assert tab.viewer("v.rig.back") == pytest.approx(c / np.linalg.norm(c))


def test_picking_a_marker_or_a_row_selects_the_site_everywhere(tab):
    tab.converged("HKUST-1")
    plane = tab.viewer("v.scene.plane")
    spot = tab.viewer("v.placed.findLast((spot) => spot.marker.site === 2)")
    tab.page.locator(".apd-overlay").click(position={"x": spot["x"], "y": spot["y"]})
    tab.until("s.selected === 2")
    expect(tab.page.get_by_text("through site 2")).to_be_visible()
    expect(
        tab.page.get_by_text(re.compile(r"Site 2\. ML: .*GCMC: .*apart\. Nearest atoms"))
    ).to_be_attached()
    assert tab.viewer("v.scene.plane") != plane
    tab.settle()
    tab.page.get_by_test_id("stDataFrame").first.click(position={"x": 120, "y": 48})
    tab.until("s.selected === 1")
    expect(tab.page.get_by_text("through site 1")).to_be_attached()


def test_every_export_reads_back(tab, open_tab, tmp_path):
    tab.show(MOF74)
    shown = tab.readout("Tanimoto").inner_text()
    for button in ("cube (VESTA)", "CHGCAR"):
        model, gcmc = (tab.download(f"{side} {button}", tmp_path) for side in ("ML", "GCMC"))
        assert f"{apdviz.compare(model, gcmc).tanimoto:.3f}" == shown
    sites, framework = apdviz.find_sites(model), apdviz.read_structure(MOF74)
    assert pyvista.read(tab.download("ML VTS (ParaView)", tmp_path))["molecules_per_A3"].max() > 0
    table = pd.read_csv(tab.download("Sites as CSV", tmp_path))
    assert table["kJ/mol, ML"][0] == pytest.approx(sites[0].energy, abs=0.01)
    cif = tab.download("CIF with sites", tmp_path)
    assert apdviz.read_structure(cif).formula == framework.formula
    marked = np.array(re.findall(r"X_1_\S+ X (\S+) (\S+) (\S+)", cif.read_text()), float)
    assert gaps(framework.cell, sites[0].copies, marked).max() < 0.01
    picture = Image.open(tab.download("PNG", tmp_path))
    assert (
        picture.width == 3840
        and min(surface_pixels(np.asarray(picture.convert("RGB"), int))) > 10_000
    )
    tab.page.locator(".st-key-slices").hover()
    drawing = ET.parse(tab.download("Download plot", tmp_path))
    assert len(drawing.findall(".//*[@class='contour']")) == 3
    report = open_tab(tab.download("HTML report", tmp_path).as_uri())
    report.until("v.frames")
    assert report.page.locator(".readouts b").first.inner_text() == shown
    before = report.picture()
    assert min(surface_pixels(before)) > 500
    drag(report, across=0.25)
    assert (report.picture() != before).any()
    expect(report.page.locator(".contourlayer .contour")).to_have_count(3)


def test_a_saved_comparison_reopens_as_it_was(tab, open_tab, server, tmp_path):
    tab.show(NEW)
    tab.click("Xe")
    tab.until("s.panels.every((p) => p.title.includes('Xe'))")
    tab.converged(NEW.stem)
    tab.page.locator(".apd-level input").fill("80")
    tab.until("s.level.percent === 80")
    tab.click("Overlaid")
    tab.until("s.panels.length === 1")
    tab.settle()
    readouts = tab.page.locator(".apd-readouts").inner_text()
    saved = tab.download("Save comparison", tmp_path)
    with serve(saved) as from_command_line:
        for url in (server, from_command_line):
            other = open_tab(url)
            if url == server:
                other.until("true")
                other.drop(saved)
            other.until(
                "s.subject.startsWith('ABAVIJ') && s.level.percent === 80 && s.panels.length === 1"
            )
            expect(other.page.locator(".apd-readouts")).to_have_text(readouts, use_inner_text=True)


def test_two_tabs_run_gcmc_at_once_and_see_only_their_own_files(open_tab, server):
    first, second = open_tab(server), open_tab(server)
    for tab in (first, second):
        tab.until("true")
    first.drop(MOF74, "mine.cif")
    second.drop(NEW, "yours.cif")
    for tab, own, other in ((first, "mine", "yours"), (second, "yours", "mine")):
        tab.converged(own)
        assert float(tab.readout("Tanimoto").inner_text()) > 0.95
        tab.page.get_by_label("Framework").first.click()
        options = tab.page.get_by_role("option")
        expect(options.filter(has_text=own)).to_have_count(1)
        expect(options.filter(has_text=other)).to_have_count(0)


def test_out_of_range_gcmc_stands_in_and_can_be_cancelled_and_continued(tab):
    tab.converged("HKUST-1")
    tab.type("Temperature (K)", 87)
    expect(tab.page.get_by_role("alert")).to_contain_text("163 to 592 K, not 87 K. GCMC is shown")
    tab.until("s.panels.length === 1 && s.panels[0].title.match(/^GCMC.*87 K.*bar$/)")
    tab.go("Accuracy")
    tab.page.get_by_text("held-out").wait_for()
    tab.go("Compare")
    tab.page.get_by_text("GCMC running").wait_for()

    def moves_when_cancelled():
        tab.page.get_by_role("button", name="Cancel").click()
        return float(
            re.search(r"([\d.]+) million", tab.page.get_by_text("GCMC cancelled").inner_text())[1]
        )

    before = moves_when_cancelled()
    tab.page.get_by_role("button", name="Continue").click()
    tab.page.get_by_text("GCMC running").wait_for()
    assert moves_when_cancelled() > before


def test_bad_input_gets_one_message_and_loses_nothing(tab, tmp_path):
    tab.show(MOF74)
    for text, cause in (
        ("", "is empty"),
        ("hello", "not a CIF"),
        (MOF74.read_text()[:1500], "cut off"),
    ):
        (tmp_path / "bad.cif").write_text(text)
        tab.drop(tmp_path / "bad.cif")
        expect(tab.page.get_by_role("alert")).to_contain_text(cause)
        tab.until("s.subject.startsWith('Mg-MOF-74')")
    tab.drop(CIFS / "blocks_two_structures.cif")
    tab.page.get_by_role("button", name="compound_1").click()
    tab.until("s.subject.includes('compound_1')")
    tab.type("Pressure (bar)", -1)
    expect(tab.page.get_by_role("alert")).to_contain_text("pressure must be positive")


def test_a_dropped_cube_is_compared_on_the_framework_or_opens_alone(tab):
    cube = DATA / "grids/raspa3/VOGTIV_default/grid_unitcell_component_methane.s0.cube.gz"
    tab.until("true")
    tab.drop(cube)
    tab.until("s.subject.startsWith('grid_unitcell') && s.panels[1].title.includes('taken as CH4')")
    expect(tab.page.get_by_text("shown with its own atoms")).to_be_visible()
    expect(tab.readout("Tanimoto")).to_have_text(re.compile(r"0\.9[3-6]"))


def test_names_with_markup_stay_text(tab, open_tab, tmp_path):
    name = "<img src=x onerror=alert(1)>**b** [l](www.a.b) :red[r] $x$"
    tab.until("true")
    two = (
        (CIFS / "blocks_two_structures.cif").read_text().replace("compound_1", "<b>**one**:smile:")
    )
    (tmp_path / "two.cif").write_text(two)
    tab.drop(tmp_path / "two.cif", f"{name}.cif")

    def shown(locator):
        return locator.inner_text().replace("\u2060", "")

    assert name in shown(tab.page.get_by_text("holds several structures"))
    button = tab.page.get_by_role("button", name="**one**")
    assert shown(button) == "<b>**one**:smile:"
    button.click()
    tab.converged("<img")
    report = open_tab(tab.download("HTML report", tmp_path).as_uri())
    for page, title in ((tab.page, ".apd-title"), (report.page, "h1")):
        assert f"{name} <b>**one**:smile:" in shown(page.locator(title))
        assert page.locator("img[src=x], a[href*='a.b']").count() == 0


def test_the_pyvista_scene_works_offline(tab):
    tab.show(MOF74)
    tab.page.get_by_role("tab", name="PyVista scene").click()
    tab.page.get_by_role("button", name="Build the scene").click()
    canvas = tab.page.frame_locator("#stpyvistaframe").locator("canvas")
    for _ in range(60):
        if (
            np.asarray(Image.open(io.BytesIO(canvas.screenshot())).convert("RGB"), int).std(axis=2)
            > 30
        ).sum() > 2000:
            return
        tab.page.wait_for_timeout(500)
    pytest.fail("the scene stayed blank")
