"""`any_device` adds to the real devices two on which every decomposition has to run."""

import pytest

import samegrad as sg
from tests.environment import usable_device
from tests.operations.required_only import DEVICES


@pytest.fixture(params=["cpu", "opencl", *DEVICES])
def any_device(request):
    with sg.default_device(DEVICES.get(request.param) or usable_device(request.param)) as found:
        yield found
