"""The pair potential: Lennard-Jones, Lorentz-Berthelot mixing, cut off without a shift."""

import numpy as np
from numba import njit

from apdviz.forcefield.guests import Guest

CUTOFF = 12.5  # Å


def mix(guest: Guest, epsilon: np.ndarray, sigma: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.sqrt(guest.epsilon * epsilon), (guest.sigma + sigma) / 2


def tail_integral(epsilon: np.ndarray | float, sigma: np.ndarray | float) -> np.ndarray:
    """The potential integrated over all space beyond the cutoff, in K Å³."""
    ratio = (np.asarray(sigma) / CUTOFF) ** 3
    return 16 * np.pi / 3 * epsilon * np.asarray(sigma) ** 3 * (ratio**3 / 3 - ratio)


def coefficients(epsilon: np.ndarray, sigma: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of r⁻¹² and of −r⁻⁶."""
    return 4 * epsilon * sigma**12, 4 * epsilon * sigma**6


@njit(inline="always", fastmath=True, error_model="numpy")
def pair_energy(r_squared: np.float32, repulsion: np.float32, attraction: np.float32) -> np.float32:
    """In single precision and without a branch, so that loops over it vectorise."""
    safe = max(r_squared, np.float32(0.25))
    inverse = np.float32(1) / (safe * safe * safe)
    energy = inverse * (repulsion * inverse - attraction)
    return energy if r_squared < np.float32(CUTOFF**2) else np.float32(0)
