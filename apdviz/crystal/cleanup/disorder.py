"""Turning partly occupied sites into one whole arrangement of atoms."""

import heapq
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache

import numpy as np

from apdviz.crystal.bonds import bond_ranges, neighbours_within, select
from apdviz.crystal.cell import Pairs
from apdviz.crystal.elements import COVALENT_RADII, IS_METAL, SYMBOLS, C, H, N
from apdviz.crystal.listing import FULL, SAME_PLACE, Listing, clusters

GROUP_REACH = 2.0  # Å; disorder groups this close are alternatives of one another
TYPICAL_ANGLE = np.radians(116)  # between tetrahedral and trigonal


def resolve_disorder(listing: Listing) -> Listing:
    if (listing.atoms["occupancy"] < FULL).any():
        listing = _major_groups(_share_sites(listing))
    listing = _one_arrangement(listing)
    if (listing.atoms["occupancy"] == 1).all():
        return listing
    atoms = listing.atoms.copy()
    atoms["occupancy"] = 1
    return replace(listing, atoms=atoms)


def _share_sites(listing: Listing) -> Listing:
    """Where elements share a site, deal the cell's copies out among them by occupancy."""
    partial = listing.atoms["occupancy"] < FULL
    near = neighbours_within(listing.cell, listing.frac, SAME_PLACE)
    near = select(near, partial[near.first] & partial[near.second])
    near = select(near, listing.numbers[near.first] != listing.numbers[near.second])
    if not len(near.first):
        return listing
    site = clusters(len(partial), near.first, near.second)
    atoms, keep = listing.atoms.copy(), np.ones(len(partial), bool)
    owed: defaultdict[tuple, np.ndarray] = defaultdict(lambda: np.zeros(1))
    for number in np.unique(site[near.first]):
        rivals = np.flatnonzero(site == number)
        rivals = rivals[np.argsort(atoms["number"][rivals], kind="stable")]
        occupancy, elements = atoms["occupancy"][rivals], tuple(atoms["number"][rivals])
        owed[elements] = owed[elements] + occupancy / occupancy.sum()
        winner = int(owed[elements].argmax())
        owed[elements][winner] -= 1
        keep[np.delete(rivals, winner)] = False
        atoms["occupancy"][rivals[winner]] = occupancy.sum()
    shared = ", ".join("/".join(SYMBOLS[n] for n in elements) for elements in owed)
    note = f"Shared sites ({shared}): each holds one atom, dealt out in the ratio of occupancies."
    return replace(listing, atoms=atoms[keep]).noting(note)


def _major_groups(listing: Listing) -> Listing:
    """Of the disorder groups that the file names, keep the most occupied in each place."""
    grouped = np.flatnonzero((listing.atoms["group"] != "") & (listing.atoms["occupancy"] < FULL))
    atoms, keep = listing.atoms.copy(), np.ones(len(listing.atoms), bool)
    near = neighbours_within(listing.cell, listing.frac[grouped], GROUP_REACH)
    assembly = atoms["assembly"][grouped]
    names, first_member, which = np.unique(assembly, return_index=True, return_inverse=True)
    in_assembly = np.flatnonzero(names[which] != "")
    place = clusters(
        len(grouped),
        np.concatenate([near.first, in_assembly]),
        np.concatenate([near.second, first_member[which[in_assembly]]]),
    )
    for number in np.unique(place):
        here = grouped[place == number]
        group = np.unique(atoms["group"][here], return_inverse=True)[1]
        occupancy = np.bincount(group, atoms["occupancy"][here]) / np.bincount(group)
        if len(occupancy) > 1:
            keep[here] = group == occupancy.round(3).argmax()
            # Still partial: the group may yet overlap its own symmetry copies.
            atoms["occupancy"][here] = min(occupancy.sum(), FULL - 0.01)
    if keep.all():
        return listing
    note = f"Disorder: kept the major group and dropped {listing.named(~keep)}."
    return replace(listing, atoms=atoms[keep]).noting(note)


def _one_arrangement(listing: Listing) -> Listing:
    """Choose among partial atoms, and among hydrogens written twice over at full weight."""
    bonds = listing.bonds
    uncertain = listing.atoms["occupancy"] < FULL
    hydrogen = listing.numbers == H
    rivals = _rivals(listing, bonds, uncertain, hydrogen)
    contested = np.array([bool(others) for others in rivals], bool)
    uncertain |= hydrogen & contested
    if not uncertain.any():
        return listing
    keep = _grow(listing, bonds, rivals, uncertain)
    keep &= ~_surplus(listing, bonds, keep & uncertain, contested)
    if keep.all():
        return listing.noting(f"Partly occupied atoms count in full: {listing.named(uncertain)}.")
    return listing.only(keep).noting(
        f"Disorder: kept one arrangement of {listing.named(uncertain)}, dropping {(~keep).sum()} "
        f"of {uncertain.sum()} positions. Results near them are approximate."
    )


def _rivals(
    listing: Listing, bonds: Pairs, partial: np.ndarray, hydrogen: np.ndarray
) -> list[set[int]]:
    """For each atom, those that cannot be there with it: too close, or at too sharp an angle."""
    rivals: list[set[int]] = [set() for _ in partial]
    numbers = listing.numbers

    def add(first: np.ndarray, second: np.ndarray) -> None:
        open_to_doubt = partial[first] | partial[second] | (hydrogen[first] & hydrogen[second])
        for a, b in zip(first[open_to_doubt], second[open_to_doubt], strict=True):
            if a != b:
                rivals[a].add(b)

    add(*listing.overlaps[:2])
    # Only carbon and nitrogen bond to their own kind in these crystals.
    twins = numbers[bonds.first] == numbers[bonds.second]
    twins &= ~np.isin(numbers[bonds.first], (C, N)) & partial[bonds.first] & partial[bonds.second]
    add(bonds.first[twins], bonds.second[twins])
    directions = bonds.offset @ listing.cell / np.maximum(bonds.distance, 1e-6)[:, None]
    doubtful = np.bincount(bonds.first, partial[bonds.second] + 0.5 * hydrogen[bonds.second])
    rows = bond_ranges(bonds, len(numbers))
    for centre in np.flatnonzero(doubtful >= 1):
        if not (IS_METAL[numbers[centre]] or partial[centre] or hydrogen[centre]):
            around = directions[rows[centre]]
            sharpest = 88 if numbers[centre] in (C, N) else 75
            first, second = np.nonzero(around @ around.T > np.cos(np.radians(sharpest)))
            add(bonds.second[rows[centre]][first], bonds.second[rows[centre]][second])
    return rivals


def _grow(
    listing: Listing, bonds: Pairs, rivals: list[set[int]], uncertain: np.ndarray
) -> np.ndarray:
    """Add atoms outward from the certain ones, finishing what is started, the best fit first."""
    numbers, occupancy = listing.numbers, listing.atoms["occupancy"]
    rows, vectors = bond_ranges(bonds, len(numbers)), bonds.offset @ listing.cell
    keep = ~uncertain

    @cache
    def around(atom: int) -> list[int]:
        """Those within two bonds."""
        near = bonds.second[rows[atom]]
        return sorted({*near, *(other for n in near for other in bonds.second[rows[n]])})

    def rank(atom: int) -> tuple:
        held = [row for row in rows[atom] if keep[bonds.second[row]]]
        if numbers[atom] == H:
            held = sorted(held, key=bonds.distance.__getitem__)[:1]
        misfits = []
        for row in held:
            centre = bonds.second[row]
            ideal = COVALENT_RADII[numbers[atom]] + COVALENT_RADII[numbers[centre]] - 0.07
            others = [r for r in rows[centre] if keep[bonds.second[r]] and bonds.second[r] != atom]
            if IS_METAL[numbers[centre]]:
                others = []
            cosines = -vectors[others] @ vectors[row] / bonds.distance[others] / bonds.distance[row]
            bend = np.arccos(np.clip(cosines, -1, 1)) - TYPICAL_ANGLE
            too_sharp = (cosines > 0.15).any() and numbers[centre] in (C, N)
            full = numbers[centre] == C and len(others) >= 4
            misfit = (bonds.distance[row] - ideal) ** 2 + (bend**2).sum()
            misfits.append(np.inf if too_sharp or full else round(misfit, 4))
        started = (uncertain[around(atom)] & keep[around(atom)]).any()
        misfit = max(misfits, default=0)
        return numbers[atom] == H, not held, -round(occupancy[atom], 2), not started, misfit

    queue = [(rank(atom), atom) for atom in np.flatnonzero(uncertain).tolist()]
    heapq.heapify(queue)
    while queue:
        queued, atom = heapq.heappop(queue)
        if keep[atom] or any(keep[rival] for rival in rivals[atom]) or queued != rank(atom):
            continue
        _, adrift, *_, misfit = queued
        # An atom that hung on a rejected one goes with it.
        orphan = adrift and any(keep[r] for n in bonds.second[rows[atom]] for r in rivals[n])
        if misfit == np.inf or (orphan and not IS_METAL[numbers[atom]]):
            continue
        keep[atom] = True
        for other in around(atom):
            if not keep[other]:
                heapq.heappush(queue, (rank(other), other))
    return keep


def _surplus(
    listing: Listing, bonds: Pairs, chosen: np.ndarray, contested: np.ndarray
) -> np.ndarray:
    """Pieces at most half there that nothing competes with: all but that share of their copies."""
    inner = select(bonds, chosen[bonds.first] & chosen[bonds.second])
    piece = clusters(len(chosen), inner.first, inner.second)
    surplus, owed = np.zeros(len(chosen), bool), Counter[tuple]()
    for number in np.unique(piece[chosen]):
        atoms = np.flatnonzero(piece == number)
        heavy = atoms[listing.numbers[atoms] != H]
        occupancy = listing.atoms["occupancy"][heavy if len(heavy) else atoms].max()
        if occupancy <= 0.5 and not contested[heavy if len(heavy) else atoms].any():
            kind = tuple(sorted(listing.numbers[atoms]))
            owed[kind] += round(1000 * occupancy)
            if owed[kind] > 500:
                owed[kind] -= 1000
            else:
                surplus[atoms] = True
    return surplus
