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


@njit(inline="always", fastmath=True, error_model="numpy")
def pair_energy(r_squared: np.float32, epsilon: np.float32, sigma: np.float32) -> np.float32:
    """In single precision and without a branch, so that loops over it vectorise."""
    ratio = sigma * sigma / max(r_squared, np.float32(0.25))
    sixth = ratio * ratio * ratio
    energy = np.float32(4) * epsilon * sixth * (sixth - np.float32(1))
    return energy if r_squared < np.float32(CUTOFF**2) else np.float32(0)
