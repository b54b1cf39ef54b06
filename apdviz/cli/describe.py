"""A map and its sites, as lines of text."""

from typing import TYPE_CHECKING

from apdviz.cli.console import Record, energy_factor, table

if TYPE_CHECKING:
    from apdviz.distribution import Distribution


def describe(result: "Distribution", record: Record, unit: str = "kJ/mol") -> list[str]:
    from apdviz.adsorption.amounts import gravimetric, volumetric

    framework, sampling = result.framework, result.sampling
    lines = [
        f"{result.method}: {framework.name}" + f", {result.conditions}" * bool(result.conditions)
    ]
    if result.uptake is not None:
        error = f" ± {result.uptake_error:.2g}" if result.uptake_error is not None else ""
        lines.append(
            f"Uptake {result.uptake:.4g}{error} per cell"
            f" = {gravimetric(result.uptake, framework):.4g}"
            f" mmol/g = {volumetric(result.uptake, framework):.4g} cm³(STP)/cm³"
        )
    if result.sealed_uptake is not None:
        lines.append(
            f"Reachable {result.reachable_uptake:.4g} + sealed {result.sealed_uptake:.4g} per cell"
        )
    if result.heat_of_adsorption is not None:
        lines.append(
            f"Heat of adsorption {result.heat_of_adsorption * energy_factor(unit):.3g} {unit}"
        )
    entropy = record["relative_entropy"]
    lines.append(f"Relative entropy {entropy:.3f} at {result.grid.spacing.max():.2f} Å spacing")
    if sampling:
        replicas = sampling.replica_tanimoto
        lines.append(
            f"{sampling.stopped.title()}: {sampling.moves:,} moves in {result.seconds:.1f} s; "
            f"Tanimoto {sampling.chain_tanimoto:.3f} between chains"
            + (f", {replicas:.2f} between unsmoothed replica cells" if replicas is not None else "")
        )
    return lines + _site_lines(record, unit)


def _site_lines(record: Record, unit: str) -> list[str]:
    def energy(value: float | None) -> float | None:
        return None if value is None else value * energy_factor(unit)

    heading = ["site", "a", "b", "c", "copies", "occupancy", f"energy ({unit})", "barrier", ""]
    rows = [
        [
            n,
            *(f"{round(x, 3) % 1:.3f}" for x in site["frac"]),
            site["multiplicity"],
            f"{site['occupancy']:.2f}",
            energy(site["energy_kj_mol"]),
            energy(site["barrier_kj_mol"]),
            "sealed" if site["sealed"] else "",
        ]
        for n, site in enumerate(record["sites"], 1)
    ]
    return table([heading, *rows]) + [
        f"Measured {atom['label']} is {atom['distance_A']:.2f} Å from site {atom['nearest_site']}"
        for atom in record["measured_guests"]
        if atom["nearest_site"]
    ]
