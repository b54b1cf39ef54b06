"""The calculators of the flexible protocol, against other programs and their own energies."""

import io
from dataclasses import replace

import numpy as np
import psutil
import pytest
from ase.calculators.fd import calculate_numerical_forces, calculate_numerical_stress
from ase.units import kcal, mol
from scipy.spatial.transform import Rotation

import apdviz
from apdviz.deformation.fields import ewald
from apdviz.deformation.fields.classical_guest import EV_PER_KELVIN, guest_terms
from apdviz.deformation.fields.eqeq import eqeq_charges
from apdviz.deformation.fields.uff4mof import UFF4MOF, new_lammps
from apdviz.deformation.force_fields import FORCE_FIELDS
from apdviz.deformation.molecules import MOLECULES
from apdviz.deformation.placement import open_metal_sites, orientations
from apdviz.deformation.protocol import as_atoms, with_guest
from apdviz.forcefield.uff import uff_parameters
from apdviz.formats.archive import Archive, read_archive, write_archive
from apdviz.formats.site_cif import structure_cif
from apdviz.formats.source import Source
from tests.helpers import example

MOF74 = example("Mg-MOF-74")  # triclinic, and narrower than the cutoff


def loaded(guest, rattle=0.0):
    molecule = MOLECULES[guest]
    pose = next(orientations(MOF74, molecule, open_metal_sites(MOF74)[0], molecule.donor))
    atoms = with_guest(as_atoms(MOF74), pose)
    atoms.rattle(rattle, seed=0)
    return atoms


def uff(framework=MOF74, guest="CO2"):
    return UFF4MOF(framework, eqeq_charges(framework), MOLECULES[guest])


def test_our_chgnet_calculator_gives_what_its_authors_one_does():
    from chgnet.model.dynamics import CHGNetCalculator

    ours, theirs = loaded("CO2", 0.03), loaded("CO2", 0.03)
    ours.calc, theirs.calc = FORCE_FIELDS["chgnet"].prepare().calculator, CHGNetCalculator()
    assert ours.get_potential_energy() == pytest.approx(theirs.get_potential_energy(), abs=2e-4)
    assert ours.get_forces() == pytest.approx(theirs.get_forces(), abs=2e-4)
    assert ours.get_stress() == pytest.approx(theirs.get_stress(), abs=1e-5)


def test_ewald_gives_the_madelung_constant_in_a_skewed_cell():
    cell = np.array([[0, 1, 1], [1, 0, 1], [1, 2, 1.0]]) * 2.8
    frac = np.array([[0, 0, 0], [2.8, 0, 0]]) @ np.linalg.inv(cell)
    matrix = ewald.potential_matrix(cell, frac, ewald.near_pairs(cell, frac, frac))
    assert (matrix[0, 1] - matrix[0, 0]) * 2.8 == pytest.approx(1.747565, abs=1e-5)


def lammps_nonbonded(atoms, charges, epsilon, sigma):
    """Energy and forces by LAMMPS's own Ewald sum."""
    engine, count = new_lammps(), len(atoms)
    (x, _, _), (xy, y, _), (xz, yz, z) = atoms.cell.array
    lines = [
        *("units real", "atom_style full", "atom_modify map yes"),
        f"region box prism 0 {x} 0 {y} 0 {z} {xy} {xz} {yz}",
        f"create_box {count} box",
        *("mass * 1", "pair_style lj/cut/coul/long 12.5", "pair_modify mix arithmetic table 0"),
        *("kspace_style ewald 1e-9", "neighbor 0 bin"),
    ]
    for n, position in enumerate(atoms.get_positions(wrap=True), 1):
        depth = epsilon[n - 1] * EV_PER_KELVIN / (kcal / mol)
        lines += [
            "create_atoms {} single {} {} {} remap yes".format(n, *position),
            f"set atom {n} charge {charges[n - 1]}",
            f"pair_coeff {n} {n} {depth} {sigma[n - 1]}",
        ]
    engine.commands_list([*lines, "run 0 post no"])
    forces = np.reshape(engine.gather_atoms("f", 1, 3), (-1, 3))
    return engine.get_thermo("pe") * kcal / mol, forces * kcal / mol


@pytest.mark.parametrize("guest", ["CO2", "H2O"])
def test_the_guests_energy_and_forces_agree_with_lammps(guest):
    atoms, molecule, host_charges = loaded(guest), MOLECULES[guest], eqeq_charges(MOF74)
    charges = np.append(host_charges, molecule.charges)
    sizes = list(map(np.append, uff_parameters(MOF74.numbers), (molecule.epsilon, molecule.sigma)))
    whole, host, alone = (
        lammps_nonbonded(atoms[part], charges[part], *(each[part] for each in sizes))
        for part in (np.s_[:], np.s_[:-3], np.s_[-3:])
    )
    ours, ours_alone = (
        guest_terms(MOF74.cell, positions, MOF74.numbers[:n], host_charges[:n], molecule)
        for positions, n in ((atoms.positions, None), (atoms.positions[-3:], 0))
    )
    assert ours[0] - ours_alone[0] == pytest.approx(whole[0] - host[0] - alone[0], abs=2e-5)
    apart = np.vstack([host[1], alone[1] - ours_alone[1]])
    assert ours[1] == pytest.approx(whole[1] - apart, abs=2e-5)


@pytest.mark.parametrize("guest", ["CO2", "H2O"])
def test_uff4mof_forces_and_stress_are_the_slopes_of_its_energy(guest):
    atoms = loaded(guest, 0.03)
    atoms.set_cell(atoms.cell @ (np.eye(3) + 0.01 * np.tri(3).T), scale_atoms=True)
    atoms.calc, chosen = uff(guest=guest), [0, 20, 40, -3, -2, -1]
    numerical = calculate_numerical_forces(atoms, 1e-6, chosen)
    assert atoms.get_forces()[chosen] == pytest.approx(numerical, abs=1e-3)
    (host := atoms[:-3]).calc = atoms.calc
    assert host.get_stress() == pytest.approx(calculate_numerical_stress(host, 1e-8), abs=1e-4)


def test_uff4mof_does_not_depend_on_the_choice_of_cell():
    change = np.array([[0, 1, 0], [1, 0, 0], [2, -1, 1]])  # skewed, and left-handed
    cell = change @ MOF74.cell @ Rotation.random(rng=0).as_matrix()
    other = replace(MOF74, cell=cell, frac=MOF74.frac @ np.linalg.inv(change)).repeated((1, 3, 1))

    def terms(framework):
        """Less torsions and inversions, which lammps-interface types by the order of the atoms."""
        (calculator := uff(framework)).get_potential_energy(as_atoms(framework))
        engine = calculator._lammps
        return [engine.get_thermo(x) / engine.get_natoms() for x in ("evdwl", "ebond", "eangle")]

    assert terms(other) == pytest.approx(terms(MOF74), rel=1e-7)


def test_lammps_opens_no_port():
    uff()
    assert not [
        each
        for each in psutil.Process().net_connections()
        if each.status == "LISTEN" and not each.laddr.ip.startswith("127.")
    ]


def test_eqeq_gives_the_published_charges_of_mof_5():
    """Zn, the central O and the carboxylate O, from the program of Wilmer, Kim and Snurr."""
    host = example("MOF-5")
    charges = eqeq_charges(host)
    oxygen = charges[host.numbers == 8]
    found = charges[host.numbers == 30].mean(), oxygen.min(), oxygen.max()
    assert found == pytest.approx((1.211, -0.968, -0.483), abs=0.02)
    assert charges.sum() == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda q: q, "file's own."),
        (lambda q: 0 * q, "no full set"),
        (lambda q: q + 0.1, "+5.40 e"),
    ],
)
def test_the_files_charges_are_used_if_they_are_whole(change, said):
    charges = change(0.8 * eqeq_charges(MOF74))
    text = structure_cif(MOF74).replace("_occupancy\n", "_occupancy\n_atom_site_charge\n")
    for charge in charges:
        text = text.replace(" 1.000\n", f" 1.0 {charge:.6f}\n", 1)
    host = apdviz.read_structure(Source.from_bytes("charged.cif", text.encode()))
    write_archive(saved := io.BytesIO(), Archive([apdviz.predict(host, model="boltzmann")]))
    host = read_archive(Source.from_bytes("saved.apd", saved.getvalue())).maps[0].framework
    prepared = FORCE_FIELDS["uff4mof"].prepare(host, MOLECULES["CO2"])
    assert said in prepared.notes[0]
    expected = charges if said == "file's own." else eqeq_charges(MOF74)
    assert prepared.calculator.charges == pytest.approx(expected, abs=1e-4)
