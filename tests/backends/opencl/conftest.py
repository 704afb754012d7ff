import pytest

from tests.kit.gpu.machine import machine_of


@pytest.fixture
def any_machine():
    return machine_of("opencl")
