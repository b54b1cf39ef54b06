"""A deformation result as a record, a table and files."""

import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from apdviz.deformation.protocol import as_framework
from apdviz.deformation.scores import measured_error
from apdviz.deformation.settings import PRESETS
from apdviz.deformation.study import Deformation
from apdviz.formats.site_cif import structure_cif

# For each of `Energies`, in order: its key in JSON, and its name in tables.
LABELS = {
    "ads": "E_ads (Eq. 1)",
    "int": "E_int (Eq. 2)",
    "adsorbate_self": "E_adsorbate,self (Eq. 3)",
    "mof_deform": "E_MOF,deform (Eq. 4)",
    "adsorbate_deform": "E_adsorbate,deform (Eq. 5)",
    "static": "E_static (Eq. 7)",
}
DEFORMATION = {True: "significant", False: "negligible", None: "–"}
BINDING = {True: "chemisorption", False: "physisorption", None: "–"}


def record(result: Deformation) -> dict[str, Any]:
    energies, guest = result.energies, result.loaded[len(result.empty) :]
    preset = next((name for name, each in PRESETS.items() if each == result.protocol), "custom")
    return {
        "framework": result.framework.name,
        "guest": result.guest,
        "force_field": result.force_field,
        "protocol": asdict(result.protocol),
        "energies_ev": dict(zip(LABELS, energies, strict=True)),
        "closure_ev": energies.closure,
        "significant": energies.significant,
        "chemisorbed": energies.chemisorbed,
        "guest_frac": (guest.get_center_of_mass(scaled=True) % 1).tolist(),
        "largest_displacement_A": float(np.linalg.norm(result.displacements, axis=1).max()),
        "empty_volume_change": result.volume_change,
        "converged": result.converged,
        "stages": {
            name: {"steps": stage.steps, "force_ev_A": stage.force, "converged": stage.converged}
            for name, stage in result.stages.items()
        },
        "measured_error": measured_error(result.force_field, preset),
        "notes": list(result.notes),
    }


def comparison_rows(records: Sequence[dict[str, Any]]) -> list[list[str]]:
    """A heading, then a row for each quantity with a column for each force field."""

    def shown(value: Any, style: str) -> str:
        return "–" if value is None else format(value, style)

    def column(each: dict[str, Any]) -> dict[str, str]:
        return {
            "": each["force_field"],
            **{f"{LABELS[k]}, eV": shown(x, "z.3f") for k, x in each["energies_ev"].items()},
            "Eq. 6 closes to, eV": shown(each["closure_ev"], "z.0e"),
            "Deformation": DEFORMATION[each["significant"]],
            "Binding": BINDING[each["chemisorbed"]],
            "Guest at": ", ".join(f"{x:.3f}" for x in each["guest_frac"]),
            "Largest displacement, Å": f"{each['largest_displacement_A']:.2f}",
            "Empty cell on relaxing": f"{each['empty_volume_change']:+.1%}",
            **{
                f"Stage: {name}": f"{stage['steps']} steps, {'NOT ' * (not stage['converged'])}"
                "converged"
                for name, stage in each["stages"].items()
            },
        }

    columns = [column(each) for each in records]
    labels = dict.fromkeys(label for each in columns for label in each)
    return [[label, *(each.get(label, "–") for each in columns)] for label in labels]


def structures_zip(results: Sequence[Deformation]) -> bytes:
    """For each force field: the record, and the empty, loaded and rigid structures as CIFs."""
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as bundle:
        for n, result in enumerate(results, 1):
            folder = f"{n}-{result.force_field}"
            structures = {"empty": result.empty, "loaded": result.loaded}
            if rigid := result.stages.get("rigid"):
                structures["rigid"] = rigid.atoms
            for name, atoms in structures.items():
                bundle.writestr(f"{folder}/{name}.cif", structure_cif(as_framework(atoms)))
            bundle.writestr(f"{folder}/result.json", json.dumps(record(result), indent=1))
    return stream.getvalue()
