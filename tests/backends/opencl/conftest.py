import functools
import os

import pytest

from tests.environment import usable_device

from .machine import Machine


@functools.cache
def _machine(work_group):
    usable_device("opencl")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SAMEGRAD_OPENCL_MAX_WORK_GROUP", work_group)
        return Machine()


@pytest.fixture(params=["serial", "groups"])
def machine(request):
    """The kernels that a CPU gets and those that a GPU gets, whichever the device is."""
    return _machine("1" if request.param == "serial" else os.environ.get("SAMEGRAD_OPENCL_MAX_WORK_GROUP") or "256")


@pytest.fixture
def any_machine():
    """For what does not depend on the kind of kernel."""
    return _machine("1")
