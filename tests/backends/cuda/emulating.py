"""Run Python in a process that has the emulated CuPy."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.environment import CHECKOUT, missing

EMULATION = Path(__file__).with_name("emulation")


def require_cupy():
    if not all(map(importlib.util.find_spec, ["samegrad_cuda", "cupy"])):
        missing("the extra `cuda` is not installed")


def emulated(*arguments, settings=(), **variables):
    """`settings` are those of the emulated machine, and `variables` go into the environment."""
    require_cupy()
    if sys.platform != "linux" or not shutil.which("g++"):
        missing("the emulation of CUDA needs Linux and g++: sudo apt install g++")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTEST_", "CUDA_"))}
    environment |= {"PYTHONPATH": str(EMULATION), "EMULATED_CUDA": json.dumps(dict(settings)), **variables}
    return subprocess.run([sys.executable, *arguments], cwd=CHECKOUT, env=environment, capture_output=True, text=True)
