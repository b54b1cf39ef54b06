"""Checks that a listing is a sound crystal: overlaps, bonding and formula."""

from collections.abc import Mapping

import numpy as np

from apdviz.crystal.bonds import connected_parts, select
from apdviz.crystal.cell import Pairs
from apdviz.crystal.elements import IS_METAL, NUMBERS, B, C, H, O, formula_text
from apdviz.crystal.listing import FULL, Listing
from apdviz.errors import InputError

BROKEN_SHARE = 0.08  # of the atoms; with more loose ends than this, a file is taken as incomplete
SHARED_HYDROGEN = 1.3  # Å; no hydrogen is this close to two carbons
SMALLEST_CAGE = 20  # atoms other than hydrogen, in a molecule that can be a porous host


def _covalent_neighbours(listing: Listing, bonds: Pairs) -> np.ndarray:
    """Per atom. Boron aside: carbon in a carborane has six."""
    other = listing.numbers[bonds.second]
    return np.bincount(bonds.first[~IS_METAL[other] & (other != B)], minlength=len(listing.atoms))


def crowded_atoms(listing: Listing) -> np.ndarray:
    """Atoms that overlap or have too many neighbours: two alternatives at once."""
    bonds = listing.bonds
    crowded = (listing.numbers == C) & (_covalent_neighbours(listing, bonds) > 4)
    shared = select(
        bonds, (listing.numbers[bonds.first] == H) & (listing.numbers[bonds.second] == C)
    )
    shared = select(shared, shared.distance < SHARED_HYDROGEN)
    crowded[shared.second[np.bincount(shared.first)[shared.first] > 1]] = True
    crowded[listing.overlaps.first] = True
    return crowded


def is_sound(listing: Listing, dimensions: int) -> bool:
    """Whether most atoms make a net of so many dimensions, and those always there have room."""
    if crowded_atoms(listing.only(listing.atoms["occupancy"] >= FULL)).any():
        return False
    parts = connected_parts(listing.frac, listing.bonds)
    return bool((parts.dimensions[parts.part] >= dimensions).mean() > 0.5)


def check_overlaps(listing: Listing) -> Listing:
    """Without occupancies, nothing says which atoms belong together, so there is no safe repair."""
    if (crowded := crowded_atoms(listing)).any():
        raise InputError(
            f"Atoms overlap or have too many neighbours: {listing.named(crowded)}. This looks like "
            "disorder written without occupancies. Delete one of the alternatives."
        )
    return listing


def _loose_carbons(listing: Listing) -> np.ndarray:
    """Those with one neighbour, or half a carboxylate."""
    numbers = listing.numbers
    bonds = listing.bonds
    degree = np.bincount(bonds.first, minlength=len(numbers))
    to_oxygen = np.bincount(bonds.first[numbers[bonds.second] == O], minlength=len(numbers))
    return (numbers == C) & ((degree < 2) | ((degree == 2) & (to_oxygen == 1)))


def check_bonding(listing: Listing) -> Listing:
    """Refuse a framework with many loose ends, and note a few."""
    loose = _loose_carbons(listing)
    if loose.sum() > max(BROKEN_SHARE * len(loose), 1):
        raise InputError(
            f"{loose.sum()} carbon atoms lack neighbours ({listing.named(loose)}). "
            "The file is cut off, or atoms are missing from it."
        )
    if loose.any():
        return listing.noting(
            f"{loose.sum()} carbon atoms have too few neighbours ({listing.named(loose)}); "
            "atoms may be missing."
        )
    return listing


def shortfall(listing: Listing) -> dict[str, float]:
    """Atoms per cell that the declared formula has and the list lacks; negative for a surplus.

    Z is often wrong, so the formula is scaled to the heaviest element that both have.
    """
    content, declared = listing.content, listing.declared
    if not (shared := content.keys() & declared.keys()):
        return {}
    anchor = max(shared, key=NUMBERS.__getitem__)
    scale = content[anchor] / declared[anchor]
    gaps = {s: scale * declared.get(s, 0) - content.get(s, 0) for s in {**declared, **content}}
    return {
        s: round(gap, 1) for s, gap in gaps.items() if abs(gap) > 0.03 * content.get(s, 0) + 0.3
    }


def check_formula(listing: Listing) -> Listing:
    """A gap is usually masked solvent or unlocated hydrogen, which deserves only a note."""
    gaps = shortfall(listing)
    lacking = {symbol: gap for symbol, gap in gaps.items() if gap > 0}
    surplus = {symbol: -gap for symbol, gap in gaps.items() if gap < 0}
    if _is_no_solvent(lacking, listing.content):
        raise InputError(
            "The atoms listed do not match the declared formula: "
            f"{formula_text(lacking)} per cell are missing. The file may be cut off."
        )
    if lacking:
        listing = listing.noting(
            f"The declared formula has {formula_text(lacking)} per cell more than the atoms "
            "listed (masked solvent, removed guests or unlocated hydrogen?)."
        )
    if surplus:
        listing = listing.noting(
            f"The atoms listed have {formula_text(surplus)} per cell beyond the declared formula."
        )
    return listing


def _is_no_solvent(lacking: Mapping[str, float], content: Mapping[str, float]) -> bool:
    """Whether a gap is framework: all the carbon, or some of it along with every hydrogen."""
    if lacking.get("C", 0) <= 0.1 * content.get("C", 0):
        return False
    only_hydrocarbon = lacking.keys() <= {"C", "H"}
    has_metal_linkers = "Si" not in content and "P" not in content  # zeolites hold templates
    return has_metal_linkers and ("C" not in content or (only_hydrocarbon and "H" not in content))
