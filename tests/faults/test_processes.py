"""Processes that start together on one cold cache of kernels all get the same bits, even if some are killed."""

import random
import time

import pytest

from tests.backends.cpu.running import output_of, start_python
from tests.environment import LONG

CODE = """
import hashlib, os, samegrad as sg
from tests.faults.training import Training
print(hashlib.sha256(repr(Training(sg.device(os.environ["PLACE"]), "small", "compiled").bits()).encode()).hexdigest())
"""


@pytest.mark.full
@pytest.mark.parametrize("seed", range(4 if LONG else 1))
def test_a_cold_cache(device, seed, tmp_path, record_property):
    def start():
        return start_python(CODE, PLACE=str(device), SAMEGRAD_CACHE_DIR=str(tmp_path / "cache"), TMPDIR=str(tmp_path))

    rng, processes = random.Random(seed), [start() for _ in range(6)]
    for doomed in processes[:2]:
        time.sleep(rng.uniform(0, 4))
        doomed.kill()
        doomed.communicate()
    assert {output_of(process) for process in processes[2:]} == {output_of(start())}
    record_property("processes on a cold cache, a third of them killed", len(processes))
