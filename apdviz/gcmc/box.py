"""Setting up the simulation box and the tables from which new positions are drawn."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from apdviz.crystal.cell import volume, widths
from apdviz.forcefield.landscape import Landscape
from apdviz.forcefield.pair import CUTOFF, coefficients, mix, tail_integral
from apdviz.gcmc.moves import LANES, PAIRS, Box, Guests
from apdviz.grid.blocks import block_sums
from apdviz.grid.periodic import BLOCK

# Drawn from the Boltzmann factor alone, insertions keep aiming at the deepest sites long after
# these are full, and cold runs stall. Half are drawn from this much flatter power of it.
FLAT_POWER = 0.15
DENSEST = 2.5  # guests per σ³ that there is room for; close packing is 1.41


def build_box(landscapes: Sequence[Landscape]) -> Box:
    """One landscape per species, all in one framework at one temperature."""
    grid, conditions = landscapes[0].energy, landscapes[0].conditions
    repeats = np.ceil(2 * CUTOFF / widths(grid.cell)).astype(int)
    vectors, cells = grid.cell * repeats[:, None], int(repeats.prod())
    guests = [landscape.conditions.guest for landscape in landscapes]
    epsilon, sigma = np.array([(guest.epsilon, guest.sigma) for guest in guests]).T
    beta = 1 / conditions.temperature
    mixed = np.stack([mix(guest, epsilon, sigma) for guest in guests], axis=1)
    pairs = beta * np.stack(coefficients(*mixed), axis=2).reshape(len(guests), -1)
    proposals = np.array([_block_chances(landscape.weight) for landscape in landscapes])
    alias_chance, alias_block = zip(*map(_alias_tables, proposals), strict=True)
    ideal_count = cells * sum(landscape.henry_uptake for landscape in landscapes)
    energies = [landscape.energy.values.ravel() for landscape in landscapes]  # large, so not copied
    return Box(
        shape=(grid.shape[0], grid.shape[1], grid.shape[2]),
        repeats=tuple(repeats.tolist()),
        edges=tuple(np.linalg.cholesky(vectors @ vectors.T)[np.tril_indices(3)].astype(np.float32)),
        inverse_temperature=beta,
        host_energy=energies[0][None] if len(energies) == 1 else np.array(energies),
        log_activity=np.array([each.log_scale + beta * each.lowest_energy for each in landscapes]),
        pairs=pairs.astype(np.float32),
        capacity=LANES * int(np.ceil(DENSEST * volume(vectors) / sigma.min() ** 3 / LANES)),
        tail=tail_integral(*mixed) * conditions.tail * beta / volume(vectors),
        log_proposal=np.log(proposals / (BLOCK**3 * cells) + 1e-300).astype(np.float32),
        alias_chance=np.array(alias_chance),
        alias_block=np.array(alias_block),
        # Without this a very dilute box would be empty nearly all the time, and teach nothing.
        log_empty_weight=max(0.0, -float(np.log(ideal_count))),
    )


def empty_guests(box: Box) -> Guests:
    return Guests(
        np.zeros((PAIRS + box.pairs.shape[1], box.capacity), np.float32),
        np.zeros((box.capacity, 6), np.int64),
        np.zeros(len(box.pairs), np.int64),
    )


def _block_chances(weight: np.ndarray) -> np.ndarray:
    sharp = block_sums(weight).ravel().astype(float)
    flat = sharp**FLAT_POWER
    return (sharp / sharp.sum() + flat / flat.sum()) / 2


@njit(nogil=True, cache=True)
def _alias_tables(chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Walker's alias method: slot n keeps its own block with some chance, or else gives another."""
    kept = chances * len(chances)
    alias = np.arange(len(chances), dtype=np.int32)
    donor = 0
    for start in range(len(chances)):
        slot = start
        while kept[slot] < 1 and alias[slot] == slot:
            while donor < len(chances) and kept[donor] <= 1:
                donor += 1
            if donor == len(chances):  # only rounding error is left
                break
            alias[slot] = donor
            kept[donor] -= 1 - kept[slot]
            slot = donor
    return kept.astype(np.float32), alias
