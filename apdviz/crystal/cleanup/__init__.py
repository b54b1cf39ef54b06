"""From a crystal as published to the empty, ordered framework that a simulation needs."""

from dataclasses import dataclass

import numpy as np

from apdviz.crystal.cleanup.checks import check_bonding, check_formula, check_overlaps
from apdviz.crystal.cleanup.disorder import resolve_disorder
from apdviz.crystal.cleanup.hydrogens import add_hydrogens
from apdviz.crystal.cleanup.solvent import handle_bound, remove_free
from apdviz.crystal.elements import SYMBOLS, H
from apdviz.crystal.framework import Framework, MeasuredAtom
from apdviz.crystal.listing import FULL, Listing
from apdviz.errors import InputError


@dataclass(frozen=True)
class CleanUp:
    remove_bound_solvent: bool = False
    remove_ions: bool = False
    as_written: bool = False  # change nothing, and refuse what would need a change


def clean_up(listing: Listing, options: CleanUp) -> Framework:
    """Every change, and every doubt, ends up in the framework's notes."""
    if not len(listing.atoms):
        raise InputError("The file lists no atoms.")
    listing = check_formula(listing)
    guests = listing.atoms[:0]
    if not options.as_written:
        listing, guests = remove_free(listing, not options.remove_ions)
        listing = add_hydrogens(check_overlaps(resolve_disorder(listing)))
        listing = check_bonding(handle_bound(listing, options.remove_bound_solvent))
    elif (partial := listing.atoms["occupancy"] < FULL).any():
        raise InputError(f"Atoms are partly occupied ({listing.named(partial)}). Allow clean-up.")
    else:
        check_overlaps(listing)
    measured = _measured(guests[guests["number"] != H])
    charges = listing.atoms["charge"]
    # Many programs write a column of zeros.
    known = charges if np.isfinite(charges).all() and charges.any() else None
    return Framework(
        listing.cell, listing.numbers, listing.frac, listing.name, listing.notes, measured, known
    )


def _measured(atoms: np.ndarray) -> tuple[MeasuredAtom, ...]:
    return tuple(
        MeasuredAtom(label, SYMBOLS[number], tuple(frac.tolist()), occupancy)
        for label, number, frac, occupancy, *_ in atoms.tolist()
    )
