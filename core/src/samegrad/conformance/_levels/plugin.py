"""Level 1: the plugin loads, and what it declares is true."""

import functools
from collections.abc import Iterator

import numpy as np

from ..._devices.device import Device
from ...contract import DType
from ...contract.dtypes import COMPLEX_DTYPES
from .._kernels import memory
from .._kernels.table import DTYPES
from .._outcomes import Failure, FailureError
from .._settings import Check, Settings


def checks(settings: Settings) -> Iterator[Check]:
    yield Check("plugin", "contract", _contract, "devices")
    yield Check("plugin", "declaration", _declaration, "devices")
    for dtype in DTYPES:
        yield Check("plugin", "holds", functools.partial(memory.check_round_trip, dtype=dtype), "devices", dtype)


def _contract(device: Device) -> None:
    """Loading the device has held the plugin's version and signatures to the specification."""


def _declaration(device: Device) -> None:
    info, faults = device.info, []
    if not isinstance(info.description, str) or not info.description.strip():
        faults.append(f"description must name the hardware, and is {info.description!r}")
    if info.memory is not None and not (isinstance(info.memory, int | np.integer) and info.memory > 0):
        faults.append(f"memory must be None or a number of bytes, and is {info.memory!r}")
    if strange := [each for each in info.dtypes if not _is_ours(each)]:
        faults.append(f"dtypes must be objects of samegrad.contract.dtypes, and these are not: {strange}")
    if not isinstance(info.strided, bool):
        faults.append(f"strided must be True or False, and is {info.strided!r}")
    for dtype in [dtype for dtype in COMPLEX_DTYPES if dtype in info.dtypes]:
        if "complex_function" not in device._hooks or np.finfo(dtype).dtype not in info.dtypes:
            faults.append(f"{dtype} needs the hook complex_function, and {np.finfo(dtype).dtype}")
    if faults:
        raise FailureError(Failure("devices", "declares what a device cannot", "\n".join(faults)))


def _is_ours(dtype: DType) -> bool:
    return isinstance(dtype, np.dtype) and dtype in DTYPES
