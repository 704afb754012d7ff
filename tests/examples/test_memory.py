"""Training the real models on the cpu takes at most 1.2 times PyTorch's memory. With `-s` the test prints both."""

import os
import subprocess
import sys

import pytest

from tests.environment import CHECKOUT, missing

from .references import DISTILGPT2, RESNET18, downloaded


def measured(*arguments):
    line, settings = [sys.executable, "-m", "tests.examples.peak", *map(str, arguments)], {"PYTHONPATH": "examples"}
    done = subprocess.run(line, cwd=CHECKOUT, env=os.environ | settings, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return list(map(int, done.stdout.split()[-2:]))


@pytest.mark.full
@pytest.mark.parametrize(("model", "name", "sizes"), [("gpt2", DISTILGPT2, (4, 256)), ("resnet", RESNET18, (32, 224))])
def test_peak_memory(model, name, sizes):
    if sys.platform != "linux":
        missing("the peak is read from /proc")
    found = {engine: measured(engine, model, downloaded(name), *sizes) for engine in ("torch", "eager", "jit")}
    print(f"\n{name}, MiB after the imports and at the peak: {found}")
    imported, peak = found.pop("torch")
    for own_imports, own_peak in found.values():
        assert own_peak - own_imports <= 1.2 * (peak - imported)  # so that PyTorch's large libraries earn us nothing
