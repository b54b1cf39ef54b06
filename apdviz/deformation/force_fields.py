"""The force fields, and what each needs installed."""

import hashlib
import json
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from apdviz.crystal.framework import Framework
from apdviz.deformation.molecules import Molecule
from apdviz.deformation.protocol import as_atoms
from apdviz.errors import InputError
from apdviz.storage import require_file

MOST_CHARGE = 0.01  # e per atom left over, before a file's charges are taken to be incomplete


class Prepared(NamedTuple):
    calculator: Any
    identity: str = ""  # what its energies depend on, besides its name and the atoms
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class ForceField:
    name: str
    prepare: Callable[[Framework, Molecule], Prepared]
    extra: str = ""
    packages: tuple[str, ...] = ()  # as pip names them; the first sets the version
    classical: bool = False
    adsorption_only: bool = False

    @property
    def installed(self) -> bool:
        modules = (name.replace("-torch", "").replace("-", "_") for name in self.packages)
        return all(find_spec(module) for module in modules)

    @property
    def install_hint(self) -> str:
        return f'pip install ".[{self.extra}]"'

    def check_installed(self) -> None:
        if not self.installed:
            raise InputError(f"{self.name} is not installed. In a checkout: {self.install_hint}")

    @property
    def version(self) -> str:
        return metadata.version(self.packages[0]) if self.packages else ""


def _chgnet(*_: Any) -> Prepared:
    from apdviz.deformation.fields.chgnet import CHGNetCalculator

    return Prepared(CHGNetCalculator())


def _uff4mof(framework: Framework, molecule: Molecule) -> Prepared:
    from apdviz.deformation.fields.eqeq import eqeq_charges
    from apdviz.deformation.fields.uff4mof import UFF4MOF

    charges, note = framework.charges, "Charges are the file's own."
    if not any(molecule.charges):
        charges, note = np.zeros(len(framework.frac)), f"{molecule.name} feels no charges."
    elif charges is None:
        charges, note = eqeq_charges(framework), "Charges are from EQeq: the file has no full set."
    elif abs(charges.mean()) > MOST_CHARGE:
        note = f"Charges are from EQeq: the file's own sum to {charges.sum():+.2f} e."
        charges = eqeq_charges(framework)
    charges = charges - charges.mean()
    identity = (
        framework.fingerprint + hashlib.sha256((charges.round(6) + 0.0).tobytes()).hexdigest()
    )
    return Prepared(UFF4MOF(framework, charges, molecule), identity, (note,))


def _mace(model: str, identity: str = "") -> Callable[..., Prepared]:
    def prepare(*_: Any) -> Prepared:
        from mace.calculators import mace_mp

        return Prepared(mace_mp(model, default_dtype="float64"), identity)

    return prepare


def _m3gnet(*_: Any) -> Prepared:
    import matgl
    from matgl.ext.ase import PESCalculator

    potential = matgl.load_model("M3GNet-PES-MatPES-PBE-2025.2")
    return Prepared(PESCalculator(potential, stress_unit="eV/A3", use_voigt=True))


FORCE_FIELDS = {
    each.name.lower(): each
    for each in (
        ForceField("CHGNet", _chgnet, "deform", ("chgnet",)),
        ForceField("UFF4MOF", _uff4mof, "uff", ("lammps-interface", "lammps", "pymatgen"), True),
        ForceField("MACE-MP-0", _mace("medium"), "mace", ("mace-torch",)),
        ForceField("MACE-MPA-0", _mace("medium-mpa-0"), "mace", ("mace-torch",)),
        ForceField("M3GNet", _m3gnet, "matgl", ("matgl",)),
    )
}


def as_force_field(given: Any, adsorption_only: bool = False) -> ForceField:
    """From a name, a MACE `.model` file, `module:function {"argument": 1}`, or a calculator."""
    if isinstance(given, ForceField):
        field = given
    elif not isinstance(given, str | Path):
        field = ForceField(type(given).__name__, _foreign(lambda: given))
    elif (text := str(given).strip()).lower() in FORCE_FIELDS:
        field = FORCE_FIELDS[text.lower()]
    elif text.endswith(".model"):
        field = _from_mace_file(Path(text))
    elif ":" in text:
        field = _from_import(text)
    else:
        raise InputError(
            f"Unknown force field {text!r}. Choose {', '.join(FORCE_FIELDS)}, "
            "or give a MACE .model file or module:Calculator."
        )
    return replace(field, adsorption_only=True) if adsorption_only else field


def _foreign(make: Callable[[], Any], text: str = "") -> Callable[..., Prepared]:
    """Its name may hide any weights, so saved stages go by an energy that it gives too."""

    def prepare(framework: Framework, _: Molecule) -> Prepared:
        calculator = make()
        energy = calculator.get_potential_energy(as_atoms(framework))
        return Prepared(calculator, f"{text} {energy:.4f}")

    return prepare


def _from_mace_file(path: Path) -> ForceField:
    require_file(path)
    prepare = _mace(str(path.resolve()), hashlib.sha256(path.read_bytes()).hexdigest())
    return replace(FORCE_FIELDS["mace-mp-0"], name=path.stem, prepare=prepare)


def _from_import(text: str) -> ForceField:
    target, _, written = text.partition(" ")
    try:
        factory, arguments = pkgutil.resolve_name(target), dict(json.loads(written or "{}"))
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise InputError(f"Cannot load the calculator {text}: {error}.") from error
    return ForceField(target.rpartition(":")[2], _foreign(lambda: factory(**arguments), text))
