"""The table also runs on two devices that have no optional hook, one of them with the required dtypes alone."""

import pytest

import samegrad as sg
from tests.environment import usable_device

from .required_only import DEVICES


@pytest.fixture(params=["cpu", "opencl", *DEVICES])
def device(request):
    with sg.default_device(DEVICES.get(request.param) or usable_device(request.param)) as found:
        yield found
