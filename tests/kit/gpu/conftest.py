"""These tests run on each backend in `DEVICES` that is built on the kit."""

import pytest

from tests.environment import DEVICES, usable_device

from .machine import machine_of

BACKENDS = [name for name in ("opencl", "cuda") if name in DEVICES]
KINDS = {"opencl": ["opencl", "opencl-groups"], "cuda": ["cuda"]}


@pytest.fixture(params=[kind for name in BACKENDS for kind in KINDS[name]])
def machine(request):
    """With OpenCL, the kernels that a CPU gets and those that a GPU gets, whichever the device is."""
    return machine_of(request.param)


@pytest.fixture(params=BACKENDS)
def any_machine(request):
    """For what does not depend on the kind of kernel."""
    return machine_of(request.param)


@pytest.fixture(params=BACKENDS)
def gpu(request):
    return usable_device(request.param)
