"""The periodic grid. Value (i, j, k) sits at fractional (i/n1, j/n2, k/n3)."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from apdviz.crystal import cell as cells
from apdviz.errors import InputError

SPACING = 0.15  # Å, the most along any cell vector
BLOCK = 3  # fine voxels along the edge of a coarse one
MAX_VOXELS = 175_000_000

Shape = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Grid:
    cell: np.ndarray  # (3, 3) rows, Å
    values: np.ndarray  # (n1, n2, n3)

    @property
    def shape(self) -> Shape:
        return self.values.shape

    @property
    def voxel_volume(self) -> float:
        return cells.volume(self.cell) / self.values.size

    @property
    def spacing(self) -> np.ndarray:
        """Å between neighbouring points along each cell vector."""
        return cells.lengths(self.cell) / self.shape

    @property
    def total(self) -> float:
        return float(self.values.sum(dtype=np.float64))

    def sample(self, frac: np.ndarray) -> np.ndarray:
        """Trilinear values at fractional positions (..., 3), inside the cell or not."""
        indices = np.moveaxis(frac * self.shape, -1, 0)
        return ndimage.map_coordinates(self.values, indices, order=1, mode="grid-wrap")


def check_shape(shape: Shape) -> None:
    if (voxels := float(np.prod(shape, dtype=float))) > MAX_VOXELS:
        raise InputError(
            f"The grid has {voxels:,.0f} points and the limit is {MAX_VOXELS:,}. "
            "Use a smaller or less skewed cell."
        )


def grid_shape(cell: np.ndarray, spacing: float = SPACING) -> Shape:
    """Counts that split into whole blocks and suit FFTs."""
    if not 0.01 <= spacing <= 1:
        raise InputError(f"The spacing must be between 0.01 and 1 Å, not {spacing:g}.")
    blocks = np.ceil(cells.lengths(cell) / (BLOCK * spacing) - 1e-6)
    shape = tuple(BLOCK * fft.next_fast_len(int(n)) for n in blocks)
    check_shape(shape)
    return shape


def wavenumbers_squared(cell: np.ndarray, shape: Shape, planes: slice = np.s_[:]) -> np.ndarray:
    """|k|² in Å⁻² for each coefficient of a real FFT, or for some of their planes."""
    reciprocal = 2 * np.pi * np.linalg.inv(cell).T
    metric = (reciprocal @ reciprocal.T).astype(np.float32)
    counts = [fft.fftfreq(n, 1 / n) for n in shape[:2]] + [fft.rfftfreq(shape[2], 1 / shape[2])]
    h, k, m = np.meshgrid(*(c.astype(np.float32) for c in counts), indexing="ij", sparse=True)
    h = h[planes]
    in_plane = metric[0, 0] * h * h + metric[1, 1] * k * k + 2 * metric[0, 1] * h * k
    return in_plane + m * (metric[2, 2] * m + 2 * (metric[0, 2] * h + metric[1, 2] * k))
