import pytest

import samegrad as sg

from .probe import Probe


@pytest.fixture
def probe():
    """A new `Probe`, as the default device."""
    found = Probe()
    with sg.default_device(found.device):
        yield found
