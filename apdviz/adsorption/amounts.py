"""Molecules per cell in the units that isotherms are published in."""

from typing import TypeVar

import numpy as np

from apdviz.crystal.framework import Framework
from apdviz.units import CM3_STP_PER_MMOL, MMOL_PER_CM3_PER_A3

Amount = TypeVar("Amount", float, np.ndarray)


def gravimetric(per_cell: Amount, framework: Framework) -> Amount:
    """mmol per gram of framework."""
    return per_cell * 1000 / framework.mass


def volumetric(per_cell: Amount, framework: Framework) -> Amount:
    """cm³(STP) per cm³ of crystal."""
    return per_cell / framework.volume * MMOL_PER_CM3_PER_A3 * CM3_STP_PER_MMOL


def unit_factors(framework: Framework) -> dict[str, float]:
    """One molecule per cell in each unit."""
    return {
        "mmol/g": gravimetric(1.0, framework),
        "cm³(STP)/cm³": volumetric(1.0, framework),
        "cm³(STP)/g": gravimetric(1.0, framework) * CM3_STP_PER_MMOL,
        "molecules/cell": 1.0,
    }
