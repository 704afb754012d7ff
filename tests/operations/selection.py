"""Which rows and dtypes a run covers. The quick form takes a seeded sample where each new kernel must be compiled."""

import pytest

import samegrad as sg
from samegrad.conformance._operations.description import ALL, FLOATS
from samegrad.conformance._operations.samples import seeded, supported
from tests.environment import FULL

from .required_only import DEVICES


def on_each_device(rows, purpose, whole=("cpu",)):
    """Parametrize a test over the devices and the rows, less those that the small device has no dtype for.

    In the quick form the devices in `whole` take every row, and each of the others its own quarter of them, or on
    opencl a twelfth.
    """
    with sg.default_device(DEVICES["small"]):
        small = [row for row in rows if supported(row, ALL)]
    pairs = [(name, row) for name in ("cpu", "opencl", "required") for row in rows] + [("small", row) for row in small]
    shares = {"cpu": 1 / 4, "opencl": 1 / 12, "required": 1 / 4, "small": 1 / 4} | dict.fromkeys(whole, 1)
    pairs = [(name, row) for name, row in pairs if FULL or chosen(row, (purpose, name), shares[name])]
    return pytest.mark.parametrize(("device", "operation"), pairs, ids=str, indirect=["device"])


def sampling():
    return not FULL and sg.device().backend == "opencl"


def chosen(operation, purpose, share):
    """Whether the row falls in a seeded sample of that share of all rows."""
    return seeded(operation, purpose).random() < share


def main_dtype(operation):
    """The one dtype to take if there is time for no more, in a list that is empty if the device has none."""
    return supported(operation, (sg.float32, sg.int32, *ALL))[:1]


def value_dtypes(operation):
    every = supported(operation, ALL)
    if not sampling():
        return every
    others = [dtype for dtype in every if chosen(operation, dtype, 1 / 40)]
    return list(dict.fromkeys([*main_dtype(operation), *others]))


def gradient_dtypes(operation, among=FLOATS):
    every = supported(operation, among)
    return [dtype for dtype in every if dtype == sg.float32 or not sampling() or chosen(operation, dtype, 1 / 40)]
