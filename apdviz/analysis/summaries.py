"""Results as plain values, for `--json`, tables and the page. Keys carry their units."""

from dataclasses import asdict
from typing import Any

import numpy as np

from apdviz.analysis.compare import Comparison, relative_entropy
from apdviz.analysis.pores import measure_pores
from apdviz.analysis.sites import Site
from apdviz.crystal.cell import angles, lengths, pairs_within
from apdviz.crystal.framework import Framework
from apdviz.crystal.symmetry import find_symmetry
from apdviz.distribution import Distribution

Record = dict[str, Any]
FARTHEST = 6.0  # Å at which a measured guest still has a nearest site


def framework_record(framework: Framework) -> Record:
    return {
        "name": framework.name,
        "formula": framework.formula,
        "space_group": find_symmetry(framework).symbol,
        "lengths_A": lengths(framework.cell).tolist(),
        "angles_deg": angles(framework.cell).tolist(),
        "volume_A3": framework.volume,
        "density_g_cm3": framework.density,
        "notes": list(framework.notes),
    }


def pores_record(framework: Framework) -> Record:
    pores = measure_pores(framework)
    return {
        "void_fraction": pores.void_fraction,
        "largest_cavity_A": pores.largest_cavity,
        "limiting_diameter_A": pores.limiting_diameter,
        "pore_resolution_A": pores.resolution,
    }


def site_record(site: Site) -> Record:
    return {
        "frac": site.frac.tolist(),
        "multiplicity": site.multiplicity,
        "occupancy": site.occupancy,
        "energy_kj_mol": site.energy,
        "barrier_kj_mol": site.barrier,
        "sealed": site.sealed,
    }


def distribution_record(distribution: Distribution, sites: list[Site]) -> Record:
    record = {
        "method": distribution.method,
        "conditions": str(distribution.conditions) if distribution.conditions else None,
        "uptake_per_cell": distribution.uptake,
        "reachable_per_cell": distribution.reachable_uptake,
        "sealed_per_cell": distribution.sealed_uptake,
        "relative_entropy": relative_entropy(distribution.grid.values),
        "grid_spacing_A": float(distribution.grid.spacing.max()),
        "sites": [site_record(site) for site in sites],
        "measured_guests": measured_records(distribution.framework, sites),
        "seconds": distribution.seconds,
        "notes": list(distribution.notes),
    }
    if sampling := distribution.sampling:
        record |= {
            "uptake_error_per_cell": distribution.uptake_error,
            "heat_of_adsorption_kj_mol": distribution.heat_of_adsorption,
            "converged": sampling.converged,
        } | {key: value for key, value in asdict(sampling).items() if key != "history"}
    return record


def comparison_record(comparison: Comparison) -> Record:
    return {
        "tanimoto": comparison.tanimoto,
        "matched": len(comparison.matched),
        "only_first": len(comparison.only_first),
        "only_second": len(comparison.only_second),
        "relative_entropies": list(comparison.entropies),
    }


def measured_records(framework: Framework, sites: list[Site]) -> list[Record]:
    """For each guest atom that the file located, the nearest site (counted from 1)."""
    first_copies = {atom.label: atom for atom in reversed(framework.measured)}
    copies = np.vstack([site.copies for site in sites] or [np.empty((0, 3))])
    owners = np.repeat(np.arange(len(sites)), [site.multiplicity for site in sites])
    records = []
    for atom in reversed(first_copies.values()):
        near = pairs_within(framework.cell, np.array([atom.frac]), copies, FARTHEST)
        n = near.distance.argmin() if len(near.distance) else None
        records.append(
            asdict(atom)
            | {
                "nearest_site": None if n is None else int(owners[near.second[n]]) + 1,
                "distance_A": None if n is None else float(near.distance[n]),
            }
        )
    return records
