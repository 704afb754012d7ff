"""What the environment asks of this run of the tests, and what it offers."""

import os
from pathlib import Path

import pytest

from samegrad._devices import selection
from samegrad.contract import DeviceError

CHECKOUT = Path(__file__).parents[1]

FULL = os.environ.get("SAMEGRAD_TEST_FULL") == "1"
"""Whether heavy suites run all their cases, rather than a seeded sample."""

DEVICES = os.environ.get("SAMEGRAD_TEST_DEVICES", "cpu,opencl").split(",")
"""The devices of the `device` fixture."""


def missing(reason):
    """Skip a test for want of something on this machine. CI has everything, so there it fails."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def usable_device(name):
    try:
        return selection.device(name)
    except DeviceError as error:
        missing(str(error))
