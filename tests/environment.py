"""What the environment asks of this run of the tests."""

import os
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]

FULL = os.environ.get("SAMEGRAD_TEST_FULL") == "1"
"""Whether heavy suites run all their cases, rather than a seeded sample."""


def missing(reason):
    """Skip a test for want of something on this machine. CI has everything, so there it fails."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
