"""Headline numbers, each with its unit and a line of explanation."""

from typing import Any, NamedTuple

from apdviz.adsorption.amounts import gravimetric
from apdviz.adsorption.isotherm import Isotherm
from apdviz.adsorption.mixture import Mixture
from apdviz.analysis.compare import relative_entropy
from apdviz.units import ENERGY_UNITS
from apdviz.view.pairing import Pairing


class Readout(NamedTuple):
    label: str
    value: str
    detail: str
    explanation: str


def _both(values: list[float | None], style: str) -> str:
    return " | ".join(
        "–" if value is None else format(value, style).replace("-", "−") for value in values
    )


def readouts(pairing: Pairing, energy_unit: str) -> list[Readout]:
    order = " | ".join(pairing.names)
    return [_tanimoto(pairing), _sites(pairing), _uptake(pairing)] + [
        _entropy(pairing, order),
        _top_site(pairing, order, energy_unit),
    ]


def _tanimoto(pairing: Pairing) -> Readout:
    chains = [each.sampling.chain_tanimoto for each in pairing.maps if each.sampling]
    return Readout(
        "Tanimoto",
        f"{pairing.comparison.tanimoto:.3f}" if pairing.comparison else "–",
        f"GCMC chain to chain: {_both(list(chains), '.3f')}" if chains else "1 is identical",
        "The overlap of the two maps: 1 if identical, 0 if they share nothing. "
        "GCMC's two independent halves against each other show its noise.",
    )


def _sites(pairing: Pairing) -> Readout:
    explanation = (
        f"Symmetry classes of binding sites; matched if within {pairing.rules.match_distance:g} Å."
    )
    if (found := pairing.comparison) is None:
        return Readout("Sites", str(len(pairing.rows)), "symmetry classes", explanation)
    first, second = pairing.names
    detail = f"{len(found.only_first)} {first} only, {len(found.only_second)} {second} only"
    return Readout(
        "Sites matched", f"{len(found.matched)} of {len(pairing.rows)}", detail, explanation
    )


def _uptake(pairing: Pairing) -> Readout:
    def amounts(name: str) -> list[float | None]:
        values = (getattr(each, name) for each in pairing.maps)
        return [
            None if value is None else gravimetric(value, pairing.framework) for value in values
        ]

    detail = " | ".join(pairing.names)
    if errors := [error for error in amounts("uptake_error") if error is not None]:
        detail += f" ± {max(errors):.1g}"
    if any((each.sealed_share or 0) > 0.0005 for each in pairing.maps):
        detail = f"reachable {_both(amounts('reachable_uptake'), '.3g')}, "
        detail += f"sealed {_both(amounts('sealed_uptake'), '.2g')}"
    elif any(each.sealed_share is not None and each.uptake for each in pairing.maps):
        detail += ", all reachable"
    per_cell = _both([each.uptake for each in pairing.maps], ".4g")
    explanation = f"Absolute uptake, reachable plus sealed. In molecules per cell: {per_cell}."
    return Readout("Uptake (mmol/g)", _both(amounts("uptake"), "#.3g"), detail, explanation)


def _entropy(pairing: Pairing, order: str) -> Readout:
    found = pairing.comparison
    values = list(found.entropies) if found else [relative_entropy(pairing.maps[0].grid.values)]
    spacing = max(each.grid.spacing.max() for each in pairing.maps)
    explanation = "How spread out the gas is: 0 in one voxel, 1 even over the cell."
    return Readout(
        "Relative entropy", _both([*values], ".3f"), f"{order}, {spacing:.2f} Å grid", explanation
    )


def _top_site(pairing: Pairing, order: str, unit: str) -> Readout:
    tops = [sites[0].energy if sites else None for sites in pairing.sites]
    values = [None if energy is None else energy * ENERGY_UNITS[unit] for energy in tops]
    explanation = "The energy of one guest at the most occupied site, with the empty framework."
    return Readout(f"Top site ({unit})", _both(values, "#.3g"), order, explanation)


def selectivity_readout(mixture: Mixture) -> Readout:
    names = "/".join(each.guest.name for each in mixture.maps[:2] if each.guest)
    explanation = "The ratio of the two in the pores, over their ratio in the gas."
    error = f"± {mixture.selectivity_error:.2g}"
    return Readout(
        f"{names} selectivity", f"{mixture.selectivity:#.3g}".rstrip("."), error, explanation
    )


def isotherm_readouts(isotherm: Isotherm, energy_unit: str) -> list[Readout]:
    heat = isotherm.heat_at_zero_loading * ENERGY_UNITS[energy_unit]
    capacities = isotherm.working_capacities
    return [
        Readout(
            "Henry constant (mmol/g/bar)",
            f"{isotherm.henry_constant:.3g}",
            "exact, from the energy grid",
            "The slope of the isotherm at zero pressure.",
        ),
        Readout(
            f"Heat of adsorption ({energy_unit})",
            f"{heat:.3g}",
            "at zero loading",
            "The table below has GCMC's value at each pressure.",
        ),
        Readout(
            "Helium void fraction",
            f"{isotherm.helium_void_fraction:.2f}",
            "sets the excess uptake",
            "The mean Boltzmann factor of helium at 298 K.",
        ),
        Readout(
            "Working capacity (cm³(STP)/cm³)",
            _both([*capacities.values()] or [None], ".1f"),
            f"65 to 5.8 bar, {' | '.join(capacities) or 'for CH4 only'}",
            "The methane that a tank gives up between those pressures, from all pores.",
        ),
    ]


def structure_readouts(record: dict[str, Any]) -> list[Readout]:
    """From a framework's record and that of its pores."""
    grid = f"on a {record['pore_resolution_A']:.2g} Å grid"
    return [
        Readout("Space group", record["space_group"], "to within 0.5 Å", "Found from the atoms."),
        Readout(
            "Cell (Å)",
            "{:.2f}, {:.2f}, {:.2f}".format(*record["lengths_A"]),
            "{:.1f}°, {:.1f}°, {:.1f}°; {:,.0f} Å³".format(
                *record["angles_deg"], record["volume_A3"]
            ),
            "As the file gives it.",
        ),
        Readout(
            "Density (g/cm³)", f"{record['density_g_cm3']:.3f}", "after clean-up", "Of the crystal."
        ),
        Readout(
            "Void fraction",
            f"{record['void_fraction']:.2f}",
            "geometric",
            "Outside all van der Waals spheres.",
        ),
        Readout(
            "Largest cavity (Å)",
            f"{record['largest_cavity_A']:.1f}",
            "diameter",
            "The largest sphere that fits.",
        ),
        Readout(
            "Limiting pore (Å)",
            f"{record['limiting_diameter_A']:.1f}",
            grid,
            "The largest sphere that gets through.",
        ),
    ]
