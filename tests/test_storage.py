import signal
import subprocess
import sys

import apdviz
from tests.helpers import ROOT, predicted

# Killed by the first write of the new map's values, so well after the file was begun.
KILLED_MIDWAY = """
import os, signal, sys, numpy, apdviz
result = apdviz.read_distribution(sys.argv[1])
numpy.save = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
apdviz.write_distribution(result, sys.argv[1])
"""


def test_a_kill_during_a_save_leaves_the_earlier_file_whole(tmp_path):
    apdviz.write_distribution(predicted("SBMOF-1"), path := tmp_path / "map.apd")
    before = path.read_bytes()
    assert subprocess.call([sys.executable, "-c", KILLED_MIDWAY, path], cwd=ROOT) == -signal.SIGKILL
    assert path.read_bytes() == before
    assert len(list(tmp_path.glob(".*.partial"))) == 1
