"""Writing isotherms, as tables or in the Adsorption Information Format."""

from gemmi import cif

from apdviz.adsorption.amounts import unit_factors
from apdviz.adsorption.isotherm import Isotherm
from apdviz.formats.tables import table_bytes


def aif_text(isotherm: Isotherm) -> str:
    """One block for each method, with absolute amounts."""
    document, to_mmol = cif.Document(), unit_factors(isotherm.framework)["mmol/g"]
    conditions = isotherm.conditions
    for method, points in reversed(isotherm.curves.items()):
        block = document.add_new_block(method)
        header = {
            "_exptl_adsorptive": conditions.guest.name,
            "_exptl_temperature": f"{conditions.temperature:g}",
            "_exptl_method": "simulation",
            "_exptl_isotherm_type": "absolute",
            "_adsnt_material_id": " ".join(isotherm.framework.name.split()),
            "_simltn_code": f"apdviz {method}",
            "_units_temperature": "K",
            "_units_pressure": "bar",
            "_units_mass": "g",
            "_units_loading": "mmol/g",
        }
        for tag, value in header.items():
            block.set_pair(tag, cif.quote(value))
        loop = block.init_loop("_adsorp_", ["pressure", "amount", "amount_uncertainty"])
        for p in points:
            error = "?" if p.error is None else f"{p.error * to_mmol:.3g}"
            loop.add_row([f"{p.pressure:.6g}", f"{p.absolute * to_mmol:.6g}", error])
    return document.as_string()


def isotherm_file(isotherm: Isotherm, name: str) -> bytes:
    """The format goes by the name."""
    is_aif = name.lower().endswith(".aif")
    return aif_text(isotherm).encode() if is_aif else table_bytes(isotherm.rows(), name)
