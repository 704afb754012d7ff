"""Code that others wrote for the Array API accepts tensors. SciPy reads its switch on import, hence the process."""

import os
import subprocess
import sys
from pathlib import Path

from tests.environment import FULL


def test_scikit_learn_and_scipy_agree_with_numpy(device):
    stride = 1 if FULL or device.backend == "cpu" else 5  # elsewhere each new kernel has to be built
    command = [sys.executable, Path(__file__).with_name("ecosystem.py"), str(device), str(stride)]
    done = subprocess.run(command, env={**os.environ, "SCIPY_ARRAY_API": "1"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
