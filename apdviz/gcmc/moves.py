"""The Monte Carlo kernel: insertions, deletions, jumps and short steps.

Guests sit on the points of the host's energy grid, repeated over the simulation box.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from apdviz.forcefield.pair import pair_energy
from apdviz.grid.periodic import BLOCK

# Cumulative shares of the moves. Insertions and deletions must be equally likely.
INSERT, DELETE, JUMP = 0.2, 0.4, 0.5
STEP_SIZES = (2, 3, 5, 8)  # the most voxels that a short step goes along each axis
SAMPLE_EVERY = 8  # moves between samples of the loading and the energy
LANES = 16  # pair sums run over whole vectors; empty slots have no coefficients

# Rows of `Guests.table`: position as a fraction of the box, then that guest's row of `Box.pairs`.
U, V, W, PAIRS = range(4)
# Columns of `Guests.state`: grid point in the box, species, voxel in the cell, last move.
I, J, K, SPECIES, VOXEL, SINCE = range(6)  # noqa: E741


class Box(NamedTuple):
    """What stays fixed in a run. Energies are in kT; the first axis of an array is the species."""

    shape: tuple[int, int, int]  # grid points in one cell
    repeats: tuple[int, int, int]  # cells in the box
    edges: tuple  # the box vectors as a lower triangle: ax, bx, by, cx, cy, cz
    inverse_temperature: float
    host_energy: np.ndarray  # (species, voxels), K
    log_activity: np.ndarray  # ln(z · voxel volume)
    pairs: np.ndarray  # (species, 2 · species); the two pair coefficients with each species in turn
    capacity: int  # guests that there is room for
    tail: np.ndarray  # (species, species); the box's tail energy is N·tail·N / 2
    log_proposal: np.ndarray  # (species, blocks); ln of the chance to propose one given point
    alias_chance: np.ndarray  # (species, blocks); Walker's tables for drawing a block
    alias_block: np.ndarray
    log_empty_weight: float  # the empty box is visited this much less, and counts this much more


class Guests(NamedTuple):
    """One chain's configuration."""

    table: np.ndarray  # (3 + 2 · species, capacity) float32
    state: np.ndarray  # (capacity, 6) int64
    counts: np.ndarray  # (species,)


@njit(inline="always", fastmath=True, error_model="numpy")
def _pair_sum(table: np.ndarray, count: int, skip: int, probe: tuple, edges: tuple) -> np.float32:
    """The energy of `probe`, a position and a species, with every guest but number `skip`."""
    ax, bx, by, cx, cy, cz = edges
    u, v, w, species = probe
    row = np.uint64(PAIRS + 2 * species)
    total = np.float32(0)
    for n in range((count + LANES - 1) // LANES * LANES):
        du, dv, dw = table[U, n] - u, table[V, n] - v, table[W, n] - w
        du, dv, dw = du - np.rint(du), dv - np.rint(dv), dw - np.rint(dw)
        x, y, z = du * ax + dv * bx + dw * cx, dv * by + dw * cy, dw * cz
        energy = pair_energy(x * x + y * y + z * z, table[row, n], table[row + np.uint64(1), n])
        total += energy if np.int32(n) != np.int32(skip) else np.float32(0)
    return total


@njit(inline="always")
def _as_probe(table: np.ndarray, n: int, species: int) -> tuple:
    return table[U, n], table[V, n], table[W, n], species


@njit(inline="always", error_model="numpy")
def _split(index: int, size: int) -> tuple[int, int]:
    """Quotient and remainder; unsigned 32-bit division is several times faster than Python's."""
    quotient = np.int64(np.uint32(index) // np.uint32(size))
    return quotient, index - quotient * size  # type: ignore[return-value]


@njit(inline="always")
def _take(chance: float, size: int) -> tuple[int, float]:
    """Draw below `size` from a uniform number; what is left of it is uniform again."""
    scaled = chance * size
    drawn = int(scaled)
    return drawn, scaled - drawn


@njit(inline="always")
def _draw_point(block: int, chance: float, shape: tuple, repeats: tuple) -> tuple[int, int, int]:
    """A uniform point of that block, in a uniform cell of the box."""
    rest, k = _split(block, shape[2] // BLOCK)
    i, j = _split(rest, shape[1] // BLOCK)
    di, chance = _take(chance, BLOCK)
    dj, chance = _take(chance, BLOCK)
    dk, chance = _take(chance, BLOCK)
    a, chance = _take(chance, repeats[0])
    b, chance = _take(chance, repeats[1])
    c, chance = _take(chance, repeats[2])
    return (
        BLOCK * i + di + a * shape[0],
        BLOCK * j + dj + b * shape[1],
        BLOCK * k + dk + c * shape[2],
    )


@njit(inline="always")
def _step(index: int, chance: float, reach: int, size: int) -> tuple[int, float]:
    drawn, chance = _take(chance, 2 * reach + 1)
    index += drawn - reach
    return index + size * ((index < 0) - (index >= size)), chance


@njit(inline="always")
def _locate(i: int, j: int, k: int, shape: tuple) -> tuple[int, int]:
    """The voxel and the block of the cell in which a point of the box lies."""
    n1, n2, n3 = shape
    i, j, k = _split(i, n1)[1], _split(j, n2)[1], _split(k, n3)[1]
    block = ((i // BLOCK) * (n2 // BLOCK) + j // BLOCK) * (n3 // BLOCK) + k // BLOCK
    return (i * n2 + j) * n3 + k, block


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def total_energy(box: Box, guests: Guests) -> float:
    """The potential energy of the configuration, in kT."""
    count = guests.counts.sum()
    total = 0.0
    for n in range(count):
        species, voxel = guests.state[n, SPECIES], guests.state[n, VOXEL]
        total += box.host_energy[species, voxel] * box.inverse_temperature
        probe = _as_probe(guests.table, n, species)
        total += _pair_sum(guests.table, count, n, probe, box.edges) / 2
        for other in range(len(guests.counts)):
            total += box.tail[species, other] * guests.counts[other] / 2
    return total


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def run_moves(
    box: Box,
    guests: Guests,
    rng: np.random.Generator,
    moves: int,
    histogram: np.ndarray,
    moments: np.ndarray,
    replicas: np.ndarray,
) -> float:
    """Make `moves` moves in place, and return the final energy in kT.

    `histogram` (species, voxels) gains the moves that guests spent in each voxel of the cell.
    `moments` gains the time-weighted outer product of (1, N of each species, energy).
    `replicas` (cells, voxels) is the first species' histogram in the box's first few cells.
    """
    table, state, counts = guests
    shape, repeats, edges, beta, host_energy, log_activity = box[:6]
    pairs, capacity, tail, log_proposal, alias_chance, alias_block = box[6:12]
    size1, size2, size3 = shape[0] * repeats[0], shape[1] * repeats[1], shape[2] * repeats[2]
    kinds, count, energy = len(counts), counts.sum(), total_energy(box, guests)
    empty_weight = np.exp(box.log_empty_weight)
    sample = np.ones(kinds + 2)
    state[:count, SINCE] = 0

    def leave(n: int, now: int) -> None:
        stay = now - state[n, SINCE]
        histogram[state[n, SPECIES], state[n, VOXEL]] += stay
        if len(replicas) and state[n, SPECIES] == 0:
            a, b = _split(state[n, I], shape[0])[0], _split(state[n, J], shape[1])[0]
            cell = (a * repeats[1] + b) * repeats[2] + _split(state[n, K], shape[2])[0]
            if cell < len(replicas):
                replicas[cell, state[n, VOXEL]] += stay

    for move in range(moves):
        if move % SAMPLE_EVERY == 0:
            for species in range(kinds):
                sample[1 + species] = counts[species]
            sample[-1] = energy if count else 0.0
            time = SAMPLE_EVERY * (1.0 if count else empty_weight)
            for row in range(kinds + 2):
                for column in range(kinds + 2):
                    moments[row, column] += time * sample[row] * sample[column]

        kind = rng.random()
        inserting, deleting = kind < INSERT, INSERT <= kind < DELETE
        if (count == capacity) if inserting else (count == 0):
            continue
        n, chance = _take(rng.random(), kinds if inserting else count)
        species, n = (n, count) if inserting else (state[n, SPECIES], n)
        former = species
        # The move is accepted if its change of energy stays under this.
        allowance = rng.standard_exponential()
        change = 0.0

        i = j = k = voxel = 0
        probe = _as_probe(table, n, species)
        if not deleting:
            if kind < JUMP:
                block, chance = _take(chance, alias_block.shape[1])
                if chance >= alias_chance[species, block]:
                    block = alias_block[species, block]
                i, j, k = _draw_point(block, rng.random(), shape, repeats)
                allowance -= log_proposal[species, block]
            else:
                # In a mixture a step may also change the species: full sites rarely fall empty.
                species, chance = _take(chance, kinds)
                choice, chance = _take(chance, len(STEP_SIZES))
                i, chance = _step(state[n, I], chance, STEP_SIZES[choice], size1)
                j, chance = _step(state[n, J], chance, STEP_SIZES[choice], size2)
                k, chance = _step(state[n, K], chance, STEP_SIZES[choice], size3)
            voxel = _locate(i, j, k, shape)[0]
            probe = np.float32(i / size1), np.float32(j / size2), np.float32(k / size3), species
            change += host_energy[species, voxel] * beta + _pair_sum(table, count, n, probe, edges)
        if not inserting:
            change -= host_energy[former, state[n, VOXEL]] * beta
            change -= _pair_sum(table, count, n, _as_probe(table, n, former), edges)
            if kind < JUMP:
                block = _locate(state[n, I], state[n, J], state[n, K], shape)[1]
                allowance += log_proposal[species, block]
        if inserting or deleting:
            sign, fuller = (1, count + 1) if inserting else (-1, count)
            change += tail[species, species] / 2
            for other in range(kinds):
                change += sign * tail[species, other] * counts[other]
            allowance += sign * (log_activity[species] + np.log(kinds / fuller))
            if fuller == 1:
                allowance += sign * box.log_empty_weight
        elif species != former:
            change += (tail[species, species] + tail[former, former]) / 2 - tail[species, former]
            for other in range(kinds):
                change += (tail[species, other] - tail[former, other]) * counts[other]
            allowance += log_activity[species] - log_activity[former]
        if change >= allowance:
            continue

        energy += change
        if inserting:
            count += 1
        else:
            leave(n, move)
            counts[former] -= 1
        if deleting:
            count -= 1
            for row in range(len(table)):
                table[row, n] = table[row, count]
                table[row, count] = 0
            for column in range(6):
                state[n, column] = state[count, column]
        else:
            counts[species] += 1
            table[U, n], table[V, n], table[W, n], _ = probe
            for row in range(2 * kinds):
                table[PAIRS + row, n] = pairs[species, row]
            for column, value in enumerate((i, j, k, species, voxel, move)):
                state[n, column] = value

    for n in range(count):
        leave(n, moves)
    return energy
