"""Which dtype a result has: the Array API's rules, then PyTorch's."""

import functools
from typing import Any

import numpy as np

from .._devices.device import Device
from ..contract import DType, dtypes
from ..contract.errors import InvalidTypeError, NumberOverflowError
from .array import Scalar

DTypeLike = DType | type | str

_CANONICAL = {dtype: dtype for dtype in dtypes.ALL_DTYPES}


def checked_dtype(dtype: Any) -> DType:
    """One of our dtype objects. Python's `float` means float32, as its values do."""
    if dtype is float:
        return dtypes.float32
    try:
        if dtype is not None:
            return _CANONICAL[np.dtype(dtype).newbyteorder("=")]
    except (TypeError, ValueError, KeyError):
        pass
    raise InvalidTypeError(f"{dtype!r} is not a dtype of samegrad, which has {', '.join(map(str, dtypes.ALL_DTYPES))}")


def default_dtype(value: Scalar, device: Device) -> DType:
    if isinstance(value, bool):
        return dtypes.bool_
    return device._index_dtype if isinstance(value, int) else dtypes.float32


@functools.cache
def promote(first: DType, second: DType) -> DType:
    if (first.kind == "f") != (second.kind == "f"):
        return first if first.kind == "f" else second
    result = np.promote_types(first, second)
    if result.kind == "f" and first.kind != "f":
        raise InvalidTypeError(f"no integer dtype holds both {first} and {second}; cast one with .astype()")
    return _CANONICAL[result]


def promote_with_scalar(dtype: DType, value: Scalar, device: Device) -> DType:
    """A Python number takes the tensor's dtype, unless it is of a higher kind."""
    if dtype.kind == "f" or isinstance(value, bool) or (isinstance(value, int) and dtype.kind != "b"):
        return dtype
    return default_dtype(value, device)


def summed_dtype(dtype: DType, device: Device) -> DType:
    """Sums of booleans and integers take the widest integer dtype of their sign."""
    if dtype.kind == "f":
        return dtype
    if dtype.kind == "u":
        return next(d for d in (dtypes.uint64, dtypes.uint32, dtype) if d in device.info.dtypes)
    return device._index_dtype


def fits(value: Scalar, dtype: DType) -> bool:
    return dtype.kind not in "iu" or np.iinfo(dtype).min <= value <= np.iinfo(dtype).max


def converted(value: Scalar, dtype: DType) -> Any:
    """A Python number as a 0-d NumPy array. Floats may overflow to infinity; integers may not."""
    try:
        if fits(value, dtype):
            with np.errstate(over="ignore"):
                return np.array(value, dtype)
    except OverflowError:
        pass
    raise NumberOverflowError(f"{value} does not fit {dtype}")
