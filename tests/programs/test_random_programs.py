"""The conformance suite's programs, with shared leaves, views and mutation, agree with NumPy's complex steps."""

import pytest

import samegrad as sg
from samegrad.conformance._programs.exercise import exercise
from tests.environment import FULL, usable_device
from tests.operations.required_only import DEVICES

# How many programs run in the quick and the full form. Each compiled one is a dozen or more new kernels.
COUNTS = {
    ("cpu", "eager"): (40, 300),
    ("cpu", "compiled"): (2, 6),
    ("cpu", "compiled inside record"): (2, 6),
    ("opencl", "eager"): (5, 30),
    ("opencl", "compiled"): (1, 3),
    ("opencl", "compiled inside record"): (1, 3),
    ("replayed", "compiled"): (15, 100),
    ("replayed", "compiled inside record"): (15, 100),
}
RUNS = [(name, mode, seed) for (name, mode), counts in COUNTS.items() for seed in range(counts[FULL])]


@pytest.fixture
def device(request):
    """Here also a device without a compile hook, on which tracing can be tried on many programs cheaply."""
    with sg.default_device(
        DEVICES["required"] if request.param == "replayed" else usable_device(request.param)
    ) as found:
        yield found


@pytest.mark.parametrize(("device", "mode", "seed"), RUNS, indirect=["device"])
def test_program(device, mode, seed):
    exercise(seed).check(mode, sg.float64 if seed % 2 and sg.float64 in device.info.dtypes else sg.float32)
