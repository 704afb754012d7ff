"""Training that is saved in the middle of an accumulation, and resumed in a new process, ends on the same bits."""

import subprocess
import sys

import pytest

import samegrad as sg
from tests.environment import usable_device
from tests.optim import resumable


@pytest.mark.parametrize("mode", ["eager", pytest.param("jit", marks=pytest.mark.full)])
@pytest.mark.parametrize("name", ["cpu", pytest.param("opencl", marks=pytest.mark.full)])
def test_a_resumed_run_is_the_unbroken_one(name, mode, tmp_path):
    middle, unbroken, resumed = (tmp_path / f"{each}.safetensors" for each in ("middle", "unbroken", "resumed"))
    with sg.default_device(usable_device(name)):
        run = resumable.Run(seed=1, compiled=mode == "jit")
        run.train(2 * resumable.PARTS_PER_STEP + 1)
        run.save(middle)
        run.train(resumable.PARTS)
        run.save(unbroken)
    assert sorted(sg.load(middle)["optimizer"]["grads"]) == [0, 1, 2, 3]
    subprocess.run([sys.executable, resumable.__file__, name, mode, middle, resumed], check=True)
    assert resumed.read_bytes() == unbroken.read_bytes() != middle.read_bytes()
