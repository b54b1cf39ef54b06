"""Moves per CPU-second, ours beside RASPA3's fastest mode. Needs `raspa3` on PATH."""

import time

from raspa import run_raspa

from apdviz import Conditions, read_structure
from apdviz.forcefield.guests import GUESTS
from apdviz.forcefield.landscape import build_landscape
from apdviz.gcmc.ensemble import Ensemble
from apdviz.gcmc.simulation import REPLICAS
from apdviz.resources import EXAMPLES

CASES = [
    (name, Conditions(GUESTS[guest], 298, pressure, tail=False), cycles)
    for name in ("Mg-MOF-74", "HKUST-1", "IJENER", "ZIF-8")
    for guest, pressure, cycles in (("CH4", 1, 4000), ("CH4", 65, 600), ("Xe", 1, 1000))
]


def our_rate(name: str, conditions: Conditions) -> float:
    """In production, recording all that a real run records."""
    landscape = build_landscape(read_structure(EXAMPLES / f"{name}.cif"), conditions)
    ensemble = Ensemble([landscape], seed=0, replicas=REPLICAS)
    while not ensemble.equilibrated:
        ensemble.advance()
    moves, started = ensemble.moves, time.process_time()
    while ensemble.moves < moves + 6e6:
        ensemble.advance()
    return (ensemble.moves - moves) / (time.process_time() - started)


if __name__ == "__main__":
    print("| Framework | State | apdviz | RASPA3 | Ratio |\n|---|---|--:|--:|--:|")
    for name, conditions, cycles in CASES:
        ours = our_rate(name, conditions)
        run = run_raspa(read_structure(EXAMPLES / f"{name}.cif"), [conditions], cycles)
        theirs = run.moves / run.production_seconds
        print(
            f"| {name} | {conditions} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.0f} |",
            flush=True,
        )
