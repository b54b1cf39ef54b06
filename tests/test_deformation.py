"""The protocol, placement and benchmark, with real force fields."""

import threading
import zipfile
from dataclasses import replace
from functools import cache
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from ase.calculators.lj import LennardJones
from ase.db import connect

import apdviz
from apdviz.batch import Runner
from apdviz.deformation import benchmark, report, scores
from apdviz.deformation.force_fields import FORCE_FIELDS, as_force_field
from apdviz.deformation.molecules import MOLECULES, Pose, as_molecule
from apdviz.deformation.placement import open_metal_sites, orientations, parse_position
from apdviz.deformation.protocol import as_atoms, with_guest
from apdviz.deformation.relax import Cancelled
from apdviz.deformation.settings import Protocol
from apdviz.errors import InputError
from apdviz.formats.source import Source
from tests.helpers import TRICLINIC, example, gaps

SHORT = Protocol(max_steps=4)
MOF74 = example("Mg-MOF-74")


def at_the_metal(guest):
    molecule = MOLECULES[guest]
    return next(orientations(MOF74, molecule, open_metal_sites(MOF74)[0], molecule.donor))


@cache
def by_uff(guest):
    return apdviz.deform(MOF74, guest, "uff4mof")


def test_eq_6_closes_with_chgnet():
    result = apdviz.deform(MOF74, "H2O", position=at_the_metal("H2O"), protocol=SHORT)
    assert abs(result.energies.closure) < 1e-9
    assert -1.5 < result.energies.interaction < -0.3
    assert abs(result.energies.framework_deformation) > 1e-3
    assert not result.converged and result.stages["empty"].steps == 4


@pytest.mark.parametrize("guest", ["CH4", "Xe"])
def test_chgnet_takes_the_other_guests_too(guest):
    """A lone xenon atom makes a graph with no edges."""
    settings = {"position": (0.5, 0, 0), "protocol": Protocol(max_steps=1, frozen=True)}
    energies = apdviz.deform(MOF74, guest, **settings).energies
    assert abs(energies.closure) < 1e-9 and abs(energies.adsorption) < 0.3


@pytest.mark.parametrize("force_field", ["chgnet", "uff4mof"])
def test_a_frozen_framework_gives_the_static_energy(force_field):
    frozen = replace(SHORT, frozen=True)
    result = apdviz.deform(MOF74, "CO2", force_field, position=at_the_metal("CO2"), protocol=frozen)
    assert result.energies.adsorption == pytest.approx(result.energies.static, abs=1e-5)
    assert result.energies.adsorption < -0.05
    assert result.energies.framework_deformation == pytest.approx(0, abs=1e-5)
    assert not result.displacements.any()


@pytest.mark.parametrize("guest", MOLECULES)
def test_every_guest_binds_by_uff4mof_from_an_automatic_search(guest):
    result = by_uff(guest)
    assert result.converged and abs(result.energies.closure) < 1e-9
    assert -1.2 < result.energies.adsorption < -0.08
    assert result.energies.adsorption < result.energies.static + 0.01
    assert result.energies.framework_deformation > -1e-9
    assert abs(result.energies.guest_deformation) < 0.01
    assert ("EQeq" in result.notes[-1]) == (guest in ("CO2", "H2O"))


def test_water_finds_the_open_metal_site():
    loaded = by_uff("H2O").loaded
    frac = loaded.get_scaled_positions()
    assert gaps(loaded.cell.array, frac[-3], frac[loaded.numbers == 12])[0] < 2.7
    assert len(open_metal_sites(MOF74)) == len(open_metal_sites(example("HKUST-1"))) == 1
    assert open_metal_sites(example("ZIF-8")) == open_metal_sites(example("UiO-66")) == []


def test_a_cancelled_run_resumes_from_its_finished_stages(tmp_path):
    settings, cancel = {"position": at_the_metal("CO2"), "protocol": "paper"}, threading.Event()
    whole = apdviz.deform(MOF74, "CO2", "uff4mof", **settings)

    def stop_late(progress):
        if progress.stage == "rigid":
            cancel.set()

    settings["work"] = tmp_path
    with pytest.raises(Cancelled):
        apdviz.deform(MOF74, "CO2", "uff4mof", **settings, progress=stop_late, cancel=cancel)
    saved = {path: path.stat().st_mtime_ns for path in tmp_path.iterdir()}
    resumed = apdviz.deform(MOF74, "CO2", "uff4mof", **settings)
    assert resumed.energies == pytest.approx(whole.energies, abs=1e-6)
    assert len(saved) == 3 and saved == {path: path.stat().st_mtime_ns for path in saved}


def test_two_calculators_of_one_class_never_share_stages(tmp_path):
    weak, strong = (
        apdviz.deform(
            MOF74,
            "Xe",
            LennardJones(sigma=3, epsilon=epsilon, rc=6),
            position=at_the_metal("CO2").centre,
            protocol=Protocol(frozen=True, max_steps=1),
            work=tmp_path,
        ).energies.adsorption
        for epsilon in (0.01, 0.02)
    )
    assert strong == pytest.approx(2 * weak, rel=0.3) and abs(strong - weak) > 0.01


def test_a_named_model_of_the_adsorption_energy_reports_only_that():
    named = 'ase.calculators.lj:LennardJones {"sigma": 1.0, "epsilon": 0.001}'
    pose = at_the_metal("CO2")
    result = apdviz.deform(MOF74, "CO2", named, position=pose, protocol=SHORT, adsorption_only=True)
    own = LennardJones(sigma=1, epsilon=0.001).get_potential_energy(result.loaded)
    assert tuple(result.energies) == (pytest.approx(own), *[None] * 5)
    facts = report.record(result)
    assert facts["significant"] is None and "not been measured" in facts["measured_error"]


def test_the_exported_structures_read_back():
    result = by_uff("CO2")
    with zipfile.ZipFile(BytesIO(report.structures_zip([result]))) as bundle:
        source = Source.from_bytes("loaded.cif", bundle.read("1-UFF4MOF/loaded.cif"))
    read = apdviz.read_structure(source, as_written=True)
    assert gaps(read.cell, read.frac, result.loaded.get_scaled_positions()).max() < 1e-3
    assert len(read.frac) == len(MOF74.frac) + 3


def test_a_guest_split_by_a_face_is_made_whole_and_keeps_its_shape_in_another_cell():
    positions = MOLECULES["CO2"].positions + 0.2
    split = positions @ np.linalg.inv(TRICLINIC) % 1 @ TRICLINIC
    moved = Pose.of(MOLECULES["CO2"], split, TRICLINIC).positions(1.3 * TRICLINIC)
    assert moved - moved[0] == pytest.approx(positions - positions[0])


@pytest.mark.parametrize("typed", ["0.5,0.25,0", " (1/2  1/4 0) ", "0.5; 0.25; −0"])
def test_positions_as_people_type_them(typed):
    assert parse_position(typed).tolist() == [0.5, 0.25, 0]
    assert as_molecule(" co₂") is MOLECULES["CO2"] and as_molecule("Water").name == "H2O"


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"position": MOF74.frac[0]}, "0.00 Å from an atom"),
        ({"position": (0, 5, 0, 25, 0)}, "three fractional"),
        ({"guest": "N2"}, "CO2, H2O, CH4, Xe"),
        ({"force_field": "dft"}, "chgnet, uff4mof"),
        ({"force_field": "no.such:Thing"}, "Cannot load"),
        ({"protocol": "loose"}, "paper or tight"),
        ({"structure": MOF74.repeated((3, 3, 3))}, "limit for deformation is 1,000"),
    ],
)
def test_bad_input_is_named(given, named):
    with pytest.raises(InputError, match=named):
        apdviz.deform(**{"structure": MOF74} | given)


def test_a_missing_force_field_says_what_to_install():
    absent = replace(FORCE_FIELDS["chgnet"], packages=("not-there",))
    with pytest.raises(InputError, match=r'pip install ".\[deform\]"'):
        apdviz.deform(MOF74, force_field=as_force_field(absent))


def test_the_benchmark_scores_a_database_and_lists_failures(tmp_path):
    data = {"E_ads_dft": -0.4, "E_int_dft": -0.6, "E_mof_deform_dft": 0.2}
    good = with_guest(as_atoms(MOF74), at_the_metal("H2O"))
    untypable = good.copy()
    untypable.numbers[good.numbers == 12] = 104
    database = connect(tmp_path / "set.db")
    for atoms in (good[[*range(len(good) - 3), -1, -2, -3]], untypable):
        database.write(atoms, data=data)
    systems = benchmark.read_systems(tmp_path / "set.db")
    rows = pd.DataFrame(
        benchmark.run_benchmark(systems, "uff4mof", "paper", False, tmp_path, Runner(1))
    )
    assert "Rf" in rows.failure[1]
    errors = scores.error_table(rows).set_index("subset")
    assert errors.systems.tolist() == [1, 0, 1, 0, 1]
    assert errors.E_ads["all"] == pytest.approx(abs(rows.adsorption[0] + 0.4))
    (tmp_path / "text.db").write_text("not a database, though long enough to be looked at" * 9)
    with pytest.raises(InputError, match="not an ASE database"):
        benchmark.read_systems(tmp_path / "text.db")


def test_the_statistics_agree_with_scikit_learn():
    from sklearn import linear_model, metrics

    rows = scores.scored(
        scores.stored_results().query("force_field == 'UFF4MOF' & preset == 'paper'")
    )
    found, truth = scores.statistics(rows), rows.dft_adsorption
    guests = pd.get_dummies(rows.guest, dtype=float)
    fit = linear_model.LinearRegression(fit_intercept=False).fit(guests, truth - rows.adsorption)
    corrected = rows.adsorption + fit.predict(guests)
    assert [found["CO2 correction"], found["H2O correction"]] == pytest.approx(fit.coef_)
    assert found["R2"] == pytest.approx(metrics.r2_score(truth, rows.adsorption))
    assert found["corrected R2"] == pytest.approx(metrics.r2_score(truth, corrected))
    classes = (rows[f"{x}framework_deformation"] > 0.05 for x in ("dft_", ""))
    expected = metrics.confusion_matrix(*classes, labels=[True, False])
    assert (scores.confusion(rows).to_numpy() == expected).all()
