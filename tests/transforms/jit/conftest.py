import pytest

import samegrad as sg
from tests.operations.required_only import DEVICES


@pytest.fixture(autouse=True)
def replaying(request):
    """Tracing is the same on every device, so unless a test asks for `device`, it runs where nothing is compiled."""
    if "device" in request.fixturenames:
        yield
    else:
        with sg.default_device(DEVICES["required"]):
            yield
