"""Import CuPy, or say what is wrong with its installation. No other module imports it."""

import importlib
from importlib import metadata
from typing import Any

from samegrad.contract import BackendUnavailableError

INSTALL = 'pip install "samegrad[cuda]", or "samegrad[cuda12]" if nvidia-smi shows CUDA 12'
# Where NVIDIA's libraries are installed for both, those of CUDA 13 are found first.
USE_CUDA_12 = 'pip uninstall cupy-cuda13x nvidia-cublas nvidia-cuda-nvrtc, then pip install "samegrad[cuda12]"'

_DISTRIBUTIONS = ("cupy", "cupy-cuda11x", "cupy-cuda12x", "cupy-cuda13x")
_OLDEST = 14


def _is_installed(distribution: str) -> bool:
    try:
        metadata.distribution(distribution)
    except metadata.PackageNotFoundError:
        return False
    return True


def _import_cupy() -> Any:
    installed = [name for name in _DISTRIBUTIONS if _is_installed(name)]
    reinstall = f"pip uninstall {' '.join(installed) or 'cupy'}, then {INSTALL}"
    if len(installed) > 1:  # they have overwritten each other's files
        raise BackendUnavailableError(f"CuPy is installed more than once, as {' and '.join(installed)}", reinstall)
    try:
        module = importlib.import_module("cupy")
    except ImportError as error:
        if error.name == "cupy" and not installed:
            raise BackendUnavailableError("CuPy is not installed", INSTALL) from None
        raise BackendUnavailableError(f"CuPy cannot be imported ({error.__cause__ or error})", reinstall) from error
    if int(module.__version__.partition(".")[0]) < _OLDEST:
        raise BackendUnavailableError(f"CuPy {module.__version__} is older than {_OLDEST}", reinstall)
    return module


cupy = _import_cupy()
driver, runtime, nvrtc = cupy.cuda.driver, cupy.cuda.runtime, cupy.cuda.nvrtc
pathfinder: Any = importlib.import_module("cuda.pathfinder")
"""CuPy's own means of finding NVIDIA's libraries, in wheels or in a toolkit."""

STREAM = 0
"""All work goes to the legacy default stream, as that of CuPy and PyTorch does unless they are told otherwise."""
