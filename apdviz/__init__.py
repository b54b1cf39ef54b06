"""Where a gas sits in a metal-organic framework: an ML prediction beside a GCMC simulation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from apdviz.adsorption.isotherm import isotherm
    from apdviz.adsorption.mixture import simulate_mixture
    from apdviz.analysis.sites import PAPER_RULES, SiteRules
    from apdviz.deformation.settings import Protocol
    from apdviz.deformation.study import deform
    from apdviz.errors import InputError, NoPoresError, OutOfRangeError
    from apdviz.forcefield.guests import Conditions, Guest
    from apdviz.workflow import (
        compare,
        embeddings,
        find_sites,
        predict,
        read_distribution,
        read_distributions,
        read_structure,
        simulate,
        start_simulation,
        write_distribution,
    )

__version__ = "0.3.0"
__all__ = [
    "PAPER_RULES",
    "Conditions",
    "Guest",
    "InputError",
    "NoPoresError",
    "OutOfRangeError",
    "Protocol",
    "SiteRules",
    "compare",
    "deform",
    "embeddings",
    "find_sites",
    "isotherm",
    "predict",
    "read_distribution",
    "read_distributions",
    "read_structure",
    "simulate",
    "simulate_mixture",
    "start_simulation",
    "write_distribution",
]
_HOMES = (
    "errors",
    "forcefield.guests",
    "workflow",
    "analysis.sites",
    "adsorption.isotherm",
    "adsorption.mixture",
    "deformation.study",
)


def __getattr__(name: str) -> Any:
    """Load on first use, so that `apdviz --help` need not wait for NumPy."""
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"apdviz.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'apdviz' has no attribute {name!r}")
