"""Oclgrind simulates a device, and reports the races and accesses out of bounds that a CPU's driver lets pass."""

import shutil
import subprocess
import sys
from importlib import resources

import pytest

from tests.environment import CHECKOUT, missing

FAULTY = """
import numpy as np
from samegrad_opencl import OpenCLBackend
from samegrad_opencl.driver import build, cl
from tests.kit.gpu.machine import Machine

machine = Machine(OpenCLBackend())
x, device = machine.upload(np.zeros(64, "int32")), machine.device
source = "__kernel void faulty(__global int *x) { x[0] = get_global_id(0); x[64] = 1; }"
cl.Kernel(build(device.context, source, ""), "faulty")(device.queue, (2,), (2,), x.block.buffer).wait()
"""


@pytest.fixture
def simulate(tmp_path):
    """Runs Python on the simulator, and returns its output and the simulator's complaints."""
    if not shutil.which("oclgrind"):
        missing("oclgrind is not installed: sudo apt install oclgrind")
    log = tmp_path / "log"

    def run(*arguments):
        command = ["oclgrind", "--data-races", "--uniform-writes", "--num-threads", "1", "--log", log]
        done = subprocess.run(
            [*command, sys.executable, *arguments], cwd=CHECKOUT, capture_output=True, text=True, timeout=300
        )
        complaints = log.read_text() if log.exists() else ""
        assert done.returncode == 0, done.stderr + complaints
        return done.stdout, complaints

    return run


@pytest.mark.parametrize("work_group", ["1", pytest.param("16", marks=pytest.mark.full), "256"])
def test_no_kernel_races_or_leaves_its_buffers(simulate, work_group):
    source, complaints = simulate("-m", "tests.backends.opencl.every_kernel", work_group)
    assert complaints == ""
    files = [*(resources.files("samegrad.kit.gpu") / "kernels").iterdir()]
    openings = {file.name: file.read_text().partition("\n")[0].partition("$")[0] for file in files}
    unused = {name for name, opening in openings.items() if opening not in source}
    assert unused == {"product_tiled.c" if work_group == "1" else "product_serial.c"}


def test_the_simulator_finds_both_faults(simulate):
    _, complaints = simulate("-c", FAULTY)
    assert "data race" in complaints
    assert "Invalid write" in complaints
