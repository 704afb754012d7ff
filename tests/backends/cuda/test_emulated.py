"""Run the backend on the emulation, and then have the real NVRTC compile each source that it generated."""

import pytest

from samegrad.kit.cache import DiskCache
from tests.environment import FULL

from .emulating import emulated, require_cupy

PYTEST = ("-m", "pytest", "--quiet", "-p", "no:cacheprovider")
CONFORMANCE = ("-m", "samegrad", "conformance", "--device", "cuda", "--timeout", "600")
QUICK = {
    "conformance": (*CONFORMANCE, "--small"),
    "kernels": (*PYTEST, "tests/kit/gpu"),
    "backend": (*PYTEST, "tests/backends/cuda/on_device"),
    "reported cases": (*PYTEST, "tests/test_reported_cases.py"),
}
# The oldest GPU that CUDA 13 runs on, and the H100. In the quick form they take turns.
ARCHITECTURES = ("sm_75", "sm_90")


@pytest.mark.parametrize(
    "arguments",
    [
        *(pytest.param(arguments, id=name) for name, arguments in QUICK.items()),
        pytest.param((*PYTEST, "tests/test_random.py"), id="random numbers", marks=pytest.mark.full),
        pytest.param(CONFORMANCE, id="whole conformance", marks=pytest.mark.full),
    ],
)
def test_it_passes_on_the_emulation_and_compiles_for_real(arguments, tmp_path):
    require_cupy()
    from samegrad_cuda.library import compile_source

    # A source that is in this cache was compiled for real by the test that put it there.
    cache = str(DiskCache("recorded").directory)
    variables = {"SAMEGRAD_TEST_DEVICES": "cuda", "EMULATED_CUDA_SOURCES": str(tmp_path), "SAMEGRAD_CACHE_DIR": cache}
    done = emulated(*arguments, **variables)
    assert done.returncode == 0, done.stdout + done.stderr
    sources = [path.read_text() for path in sorted(tmp_path.glob("*.cu"))]
    assert any("_geometry" in source for source in sources)
    for number, source in enumerate(sources):
        for architecture in ARCHITECTURES if FULL else [ARCHITECTURES[number % 2]]:
            assert compile_source(source, architecture).startswith(b"\x7fELF")
