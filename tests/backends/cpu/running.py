"""Run a built program as compiled code, here or in a new process."""

import os
import subprocess
import sys

import numpy as np

from samegrad_cpu import CpuBackend
from tests.environment import CHECKOUT, LONG


def compiled(builder):
    executable = CpuBackend().compile(0, builder.program)
    assert executable is not NotImplemented
    return executable


def run(builder):
    arrays = builder.arrays()
    compiled(builder)(arrays)
    return arrays


def check(builder):
    """Every passed buffer ends as after a replay, on a first call and on one that finds the temporaries used."""
    executable, expected = compiled(builder), builder.replay()
    for _ in range(2):
        arrays = builder.arrays()
        executable(arrays)
        for number, (got, wanted) in enumerate(zip(arrays, expected, strict=True)):
            if not np.array_equal(got, wanted, equal_nan=True):
                writers = [call for call in builder.calls if call.out.buffer is builder.program.passed[number]]
                np.testing.assert_array_equal(got, wanted, err_msg=f"buffer {number}, written by {writers}")


def start_python(code, **environment):
    command = [sys.executable, "-c", code]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=CHECKOUT, env=os.environ | environment, stdout=pipe, stderr=pipe, text=True)


def output_of(process):
    try:
        output, errors = process.communicate(timeout=1200 if LONG else 120)
    finally:
        process.kill()
    assert (process.returncode, errors) == (0, "")
    return output.strip()
