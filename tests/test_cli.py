import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from apdviz.cli import main
from tests.helpers import CIFS, DATA, ROOT, example_path

MOF74 = example_path("Mg-MOF-74")
DIAMOND = """data_diamond
_cell_length_a 3.567\n_cell_length_b 3.567\n_cell_length_c 3.567
_cell_angle_alpha 90\n_cell_angle_beta 90\n_cell_angle_gamma 90
_symmetry_space_group_name_H-M 'F d -3 m :1'
loop_\n_atom_site_label\n_atom_site_fract_x\n_atom_site_fract_y\n_atom_site_fract_z\nC1 0 0 0
"""


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["apdviz", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert stop.value.code == code, err
        return err if code else json.loads(out) if "--json" in arguments else out

    return run


def test_the_main_path(run):
    described = run("inspect", MOF74, "--json")
    assert described["formula"] == {"C": 24, "H": 6, "Mg": 6, "O": 18}
    assert (described["space_group"], described["notes"]) == ("R-3", [])
    assert described["volume_A3"] == pytest.approx(1321.6, abs=0.1)
    model = run("predict", MOF74, "--guest", "CH4", "-T", 298, "-p", 65, "-o", "ml.cube", "--json")
    gcmc = run(
        "simulate",
        MOF74,
        "--guest",
        "CH4",
        "-T",
        298,
        "-p",
        65,
        "--seed",
        1,
        "-o",
        "CHGCAR",
        "--json",
    )
    assert gcmc["converged"] and 0 < gcmc["uptake_error_per_cell"] < 0.04
    assert gcmc["uptake_per_cell"] == pytest.approx(8.18, rel=0.02)
    assert model["uptake_per_cell"] == pytest.approx(gcmc["uptake_per_cell"], rel=0.05)
    assert model["relative_entropy"] == pytest.approx(gcmc["relative_entropy"], abs=0.01)
    assert model["seconds"] > 0
    top = run("sites", "ml.cube", "--json")["sites"][0]
    assert (top["multiplicity"], top["occupancy"], len(top["frac"])) == (6, 1, 3)
    assert top["energy_kj_mol"] == pytest.approx(model["sites"][0]["energy_kj_mol"], abs=0.01)
    scores = run("compare", "ml.cube", "CHGCAR", "--json")
    assert scores["tanimoto"] > 0.97
    assert scores["matched"] + scores["only_first"] == len(model["sites"])
    assert scores["matched"] + scores["only_second"] == len(gcmc["sites"])


def test_deform_prints_the_promised_keys(run, tmp_path):
    found = run("deform", MOF74, "--guest", "CO2", "--forcefield", "uff4mof", "--json")
    energies = found["energies_ev"]
    parts = ("int", "mof_deform", "adsorbate_deform", "adsorbate_self")
    assert energies["ads"] == pytest.approx(sum(energies[key] for key in parts))
    assert energies["ads"] == pytest.approx(energies["static"], abs=0.05)
    assert (found["significant"], found["converged"], found["others"]) == (False, True, [])
    assert list((tmp_path / "runs" / "deform").iterdir())


def test_options(run):
    assert run("predict", MOF74, "--model", "boltzmann", "--json")["uptake_per_cell"] is None
    with_tail, without = (run("predict", MOF74, flag, "--json") for flag in ("--tail", "--no-tail"))
    assert without["uptake_per_cell"] < 0.9 * with_tail["uptake_per_cell"]
    assert (
        run("inspect", CIFS / "blocks_two_structures.cif", "--block", "compound_2", "--json")[
            "formula"
        ]["Mg"]
        == 18
    )
    vtk = DATA / "grids/raspa2/VOGTIV_supercell.vtk.gz"
    sites = run("sites", vtk, "--structure", MOF74, "--guest", "CH4", "--json")["sites"]
    assert sites[0]["energy_kj_mol"] == pytest.approx(with_tail["sites"][0]["energy_kj_mol"], abs=1)
    assert "Tanimoto 0.9" in run("compare", DATA / "saved" / "format_1.apd")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("predict empty.cif", "empty"),
        ("predict cut.cif", "cut off"),
        ("predict letter.cif", "not a CIF"),
        ("predict missing.cif", "Cannot read"),
        ("predict diamond.cif", "no pores"),
        ("simulate diamond.cif", "no pores"),
        ("predict mof.cif -p -1", "pressure must be positive"),
        ("simulate mof.cif -p nan", "pressure must be positive"),
        ("simulate mof.cif -T 0", "temperature"),
        ("predict mof.cif --guest CO2", "Unknown guest"),
        ("predict mof.cif --guest Ar -T 87", "132 to 479 K"),
        ("predict mof.cif --model best", "Unknown model"),
        ("predict mof.cif -o out.docx", "Use .cube"),
        ("predict mof.cif -o mof.cif", "also an input"),
        ("predict mof.cif -o mof.cif/a.cube", "Cannot write"),
        ("sites mof.cif", "must be named"),
        ("mixture mof.cif --guest Xe", "share"),
        ("screen nowhere -o t.csv", "Cannot read"),
        ("screen . -o t.csv --shard 3/2", "i/n"),
        ("train", "apdviz label"),
        ("train --network deepapd --state Kr", "Unknown state"),
        ("predict mof.cif --model deepapd -p 10", "trained only for"),
        ("predict mof.cif --model boltzmann --spacing 0", "spacing"),
        ("deform mof.cif --position 0.5,0.5", "three fractional"),
        ("deform mof.cif -o mof.cif", "must end in .zip"),
        ("deform-benchmark mof.cif", "not an ASE database"),
    ],
)
def test_bad_input_gets_one_plain_message(run, tmp_path, arguments, cause):
    texts = {"empty": "", "cut": MOF74.read_text()[:1500], "letter": "Hello", "diamond": DIAMOND}
    for name, text in (texts | {"mof": MOF74.read_text()}).items():
        (tmp_path / f"{name}.cif").write_text(text)
    message = run(*arguments.split(), code=2)
    assert cause in message and message.count("\n") == 1
    assert (tmp_path / "mof.cif").read_text() == MOF74.read_text()


def test_help_loads_nothing_heavy():
    probe = "import sys, apdviz.cli; print({'numpy', 'torch', 'streamlit'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "set()"


def blocks(language):
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    pattern = rf"```{language}\n(.*?)```"
    return [
        block for page in pages for block in re.findall(pattern, page.read_text("utf-8"), re.DOTALL)
    ]


def test_the_docs_examples_run(run, tmp_path):
    """Every Python block, and every `console` block."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    commands = [line for block in blocks("console") for line in block.splitlines()]
    assert len(commands) > 5
    for command in commands:
        assert run(*shlex.split(command.removeprefix("$ apdviz"), comments=True))
    for block in blocks("python"):
        exec(block, {})
