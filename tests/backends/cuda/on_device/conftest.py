"""These tests pass on a real GPU and on the emulation. Those that look inside the emulation are skipped on a GPU."""

import pytest

import samegrad as sg
from tests.environment import usable_device
from tests.kit.gpu.machine import machine_of


@pytest.fixture(autouse=True)
def _on_cuda():
    with sg.default_device(usable_device("cuda")):
        yield


@pytest.fixture
def machine():
    return machine_of("cuda")


@pytest.fixture
def emulator():
    return pytest.importorskip("cupy._emulator.machine", reason="it needs the emulation")


@pytest.fixture
def cost(emulator):
    """Calls a function, and counts the launches, copies, waits and so on that it asked for."""

    def measure(function, *arguments):
        emulator.counts.clear()
        function(*arguments)
        return dict(emulator.counts)

    return measure


@pytest.fixture
def second_gpu():
    import cupy

    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("there is only one GPU")
    return sg.device("cuda:1")
