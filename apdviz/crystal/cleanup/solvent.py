"""Telling framework, counter-ions, free solvent and bound solvent apart."""

from collections import Counter

import numpy as np

from apdviz.crystal.bonds import connected_parts, ligands, members, select
from apdviz.crystal.cell import Pairs, pairs_within
from apdviz.crystal.cleanup.checks import SMALLEST_CAGE, crowded_atoms
from apdviz.crystal.cleanup.molecules import SOLVENTS, compact_formula, is_ion
from apdviz.crystal.elements import IS_METAL, NUMBERS, F, H, N, O, count_elements, formula_text
from apdviz.crystal.listing import FULL, Listing
from apdviz.errors import InputError

ALKALI = [NUMBERS[symbol] for symbol in ("Li", "Na", "K", "Rb", "Cs")]
MARKER_GAP = 4.0  # Å; a metal atom this far from all others marks a pore's centre
OXO_BOND = 1.9  # Å; a terminal oxygen closer than this to its metal is not water


def _tally(listing: Listing, molecules: list[np.ndarray]) -> str:
    counts = Counter(compact_formula(listing.numbers[atoms]) for atoms in molecules)
    return ", ".join(f"{count} × {formula}" for formula, count in counts.most_common(8))


def _mask(listing: Listing, molecules: list[np.ndarray]) -> np.ndarray:
    mask = np.zeros(len(listing.atoms), bool)
    for atoms in molecules:
        mask[atoms] = True
    return mask


def remove_free(listing: Listing, keep_ions: bool) -> tuple[Listing, np.ndarray]:
    """Take out what is bonded to no periodic part. Also gives the guest atoms taken out."""
    bonds = listing.bonds
    parts = connected_parts(listing.frac, bonds)
    molecules = [m for m, net in zip(members(parts), parts.periodic, strict=True) if not net]
    _check_strays(listing, molecules)
    if IS_METAL[listing.numbers].all() and len(bonds.first) < 6 * len(listing.atoms):
        raise InputError("The file lists only metal atoms, far apart. It may be cut off.")
    if not parts.periodic.any():
        listing, molecules = _molecular_host(listing, molecules)
    found: dict[str, list[np.ndarray]] = {"marker": [], "ion": [], "solvent": []}
    for atoms in molecules:
        found[_kind(listing, bonds, atoms)].append(atoms)
    markers, ions, solvent = found.values()
    if keep_ions:
        _check_declared_ions(listing, ions, solvent)
    for title, group in (
        ("Removed lone metal atoms that mark pore centres", markers),
        ("Counter-ions kept" if keep_ions else "Counter-ions removed", ions),
        ("Free solvent and guests removed", solvent),
    ):
        if group:
            labels = listing.named(_mask(listing, group))
            listing = listing.noting(f"{title}: {_tally(listing, group)} per cell ({labels}).")
    cations = np.isin(listing.numbers, ALKALI) & parts.periodic[parts.part]
    if cations.any() and (listing.numbers[~cations] > F).any():
        held = formula_text(count_elements(listing.numbers[cations]))
        listing = listing.noting(f"Cations kept, bound to the framework: {held} per cell.")
    removed = _mask(listing, markers + solvent + ([] if keep_ions else ions))
    return listing.only(~removed), listing.atoms[_mask(listing, solvent)]


def _check_strays(listing: Listing, molecules: list[np.ndarray]) -> None:
    """Many hydrogens bonded to nothing have lost the atoms that carried them."""
    strays = _mask(listing, [m for m in molecules if len(m) == 1]) & (listing.numbers == H)
    if strays.sum() > max(0.2 * (listing.numbers == H).sum(), 2):
        raise InputError(
            f"{strays.sum()} hydrogen atoms are bonded to nothing ({listing.named(strays)}). "
            "The file is cut off, or atoms are missing from it."
        )


def _molecular_host(
    listing: Listing, molecules: list[np.ndarray]
) -> tuple[Listing, list[np.ndarray]]:
    """In a crystal of cages, the large molecules are the host. Gives the others."""
    sizes = np.array([(listing.numbers[atoms] != H).sum() for atoms in molecules])
    if sizes.max() < SMALLEST_CAGE:
        raise InputError(
            "The atoms do not bond into a framework. The file may be cut off, or list only "
            "the asymmetric unit without its symmetry."
        )
    note = "No part is bonded periodically, so the largest molecules are taken as the host."
    small = [m for m, size in zip(molecules, sizes, strict=True) if size < SMALLEST_CAGE]
    return listing.noting(note), small


def _kind(listing: Listing, bonds: Pairs, atoms: np.ndarray) -> str:
    numbers = listing.numbers[atoms]
    if IS_METAL[numbers].any():
        fixed = listing.frac[listing.atoms["occupancy"] >= FULL]
        around = pairs_within(listing.cell, listing.frac[atoms[:1]], fixed, MARKER_GAP)
        alone = len(atoms) == 1 and not (around.distance > 1e-6).any()
        return "marker" if alone and numbers[0] > NUMBERS["Ba"] else "ion"
    skeleton = compact_formula(numbers[numbers != H])
    declared = {
        formula_text({s: n for s, n in ion.items() if s != "H"}, "")
        for ion in listing.declared_ions
    }
    if skeleton in declared and skeleton != "O":
        return "ion"
    if (listing.atoms["occupancy"][atoms] < FULL).any() and len(atoms) > 40:
        return "solvent"  # a smear of overlapping guests, whose bonds mean nothing
    return (
        "ion" if is_ion(listing, atoms, select(bonds, np.isin(bonds.first, atoms))) else "solvent"
    )


def _check_declared_ions(
    listing: Listing, ions: list[np.ndarray], solvent: list[np.ndarray]
) -> None:
    if listing.declared_ions and not ions:
        free = listing.only(_mask(listing, solvent))
        if (crowded := crowded_atoms(free)).any():
            raise InputError(
                f"The file declares the counter-ion {formula_text(listing.declared_ions[0], '')}, "
                f"which cannot be told from the overlapping solvent ({free.named(crowded)}). "
                "Delete the alternatives, or switch off counter-ions (--remove-ions)."
            )


def handle_bound(listing: Listing, remove: bool) -> Listing:
    """Report, and on request remove, solvent molecules that hang on one metal."""
    numbers = listing.numbers
    bonds = listing.bonds
    parts = ligands(numbers, listing.frac, bonds)
    links = select(bonds, IS_METAL[numbers[bonds.second]] & ~IS_METAL[numbers[bonds.first]])
    link_counts = np.bincount(parts.part[links.first], minlength=len(parts.periodic))
    atoms_of, bound = members(parts), []
    for donor, length in zip(links.first, links.distance, strict=True):
        atoms = atoms_of[parts.part[donor]]
        if link_counts[parts.part[donor]] > 1 or numbers[donor] not in (N, O):
            continue
        skeleton = compact_formula(numbers[atoms][numbers[atoms] != H])
        oxo_or_hydroxide = (
            skeleton == "O" and len(atoms) < 3 and (len(atoms) == 2 or length < OXO_BOND)
        )
        if skeleton in SOLVENTS and not oxo_or_hydroxide:
            bound.append(atoms)
    if not bound:
        return listing
    mask = _mask(listing, bound)
    what = f"{_tally(listing, bound)} per cell ({listing.named(mask)})"
    if remove:
        return listing.only(~mask).noting(f"Bound solvent removed: {what}.")
    return listing.noting(f"Bound solvent kept: {what}. Removing it opens the metal sites.")
