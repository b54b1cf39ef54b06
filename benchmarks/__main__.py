"""Time every feature beside its peers: `python -m benchmarks`, on an idle machine.

It needs the development requirements, the `train` extra, Chromium and `raspa3` on PATH.
"""

import argparse
import secrets
import subprocess
import sys

SECTIONS = (
    "gcmc",
    "threads",
    "prediction",
    "interfaces",
    "scaling",
    "page",
    "endurance",
    "screening",
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", default=SECTIONS, help=", ".join(SECTIONS))
parser.add_argument("--seed", type=int, default=secrets.randbelow(10_000), help="Fresh by default.")
given = parser.parse_args()
failed = []
for section in given.sections:
    print(f"\n## {section}, seed {given.seed}\n", flush=True)
    # A process each, so that none inherits another's caches or memory.
    if subprocess.call([sys.executable, "-m", f"benchmarks.{section}", str(given.seed)]):
        failed.append(section)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
