"""What the environment asks of this run of the tests, and what it offers."""

import os
from pathlib import Path

import pytest

from samegrad._devices import selection
from samegrad.contract import DeviceError

CHECKOUT = Path(__file__).parents[1]

LONG = os.environ.get("SAMEGRAD_TEST_LONG") == "1"
"""Whether the tests of faults go on for longer than in their full form."""

FULL = LONG or os.environ.get("SAMEGRAD_TEST_FULL") == "1"
"""Whether heavy suites run all their cases, rather than a seeded sample."""

DEVICES = os.environ.get("SAMEGRAD_TEST_DEVICES", "cpu,opencl").split(",")
"""The devices of the `device` fixture."""


def by_length(quick, full, long):
    return long if LONG else full if FULL else quick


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
