"""The Coulomb potential between periodic point charges, pair by pair."""

import numpy as np
from scipy.special import erfc

from apdviz.crystal.bonds import select
from apdviz.crystal.cell import Pairs, lengths, pairs_within, volume
from apdviz.forcefield.pair import CUTOFF

COULOMB = 14.399645  # eV Å
# Both sums stop where their terms have fallen by exp(−3.8²). The root-mean-square force error is
# then under the paper's 1e-5 kcal/mol/Å.
DECAY = 3.8
ALPHA = DECAY / CUTOFF


def near_pairs(cell: np.ndarray, first: np.ndarray, second: np.ndarray) -> Pairs:
    """Within the cutoff, less each point with itself."""
    pairs = pairs_within(cell, first, second, CUTOFF)
    return select(pairs, pairs.distance > 1e-6)


def screened(distance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The real-space term for two unit charges, in 1/Å, and its slope."""
    value = erfc(ALPHA * distance) / distance
    bell = 2 * ALPHA / np.sqrt(np.pi) * np.exp(-((ALPHA * distance) ** 2))
    return value, -(value + bell) / distance


def waves(cell: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One of each pair of opposite wave vectors (n, 3), and its weight in 1/Å."""
    longest = 2 * ALPHA * DECAY
    reach = (longest * lengths(cell) / (2 * np.pi)).astype(int)
    orders = np.indices(2 * reach + 1).reshape(3, -1).T - reach
    vectors = 2 * np.pi * orders[len(orders) // 2 + 1 :] @ np.linalg.inv(cell).T
    vectors = vectors[np.linalg.norm(vectors, axis=1) < longest]
    squared = (vectors**2).sum(axis=1)
    return vectors, 8 * np.pi / volume(cell) * np.exp(-squared / (4 * ALPHA**2)) / squared


def potential_matrix(cell: np.ndarray, frac: np.ndarray, pairs: Pairs) -> np.ndarray:
    """(n, n) in 1/Å: at each point, from each point and its images. For a neutral cell."""
    vectors, weights = waves(cell)
    phases = np.exp(1j * (frac @ cell @ vectors.T))
    matrix = ((phases * weights) @ phases.conj().T).real
    np.add.at(matrix, (pairs.first, pairs.second), screened(pairs.distance)[0])
    return matrix - 2 * ALPHA / np.sqrt(np.pi) * np.eye(len(frac))
