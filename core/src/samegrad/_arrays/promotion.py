"""Which dtype a result has: the Array API's rules, then PyTorch's."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._devices.device import Device
from ..contract import DType, dtypes
from ..contract.errors import InvalidTypeError, NumberOverflowError

DTypeLike = DType | type | str

_CANONICAL = {dtype: dtype for dtype in (*dtypes.BASIC_DTYPES, *dtypes.COMPLEX_DTYPES)}


def checked_dtype(dtype: Any) -> DType:
    """One of our dtype objects. Python's `float` and `complex` mean float32 and complex64, as their values do."""
    if dtype is float or dtype is complex:
        return dtypes.float32 if dtype is float else dtypes.complex64
    try:
        if dtype is not None:
            return _CANONICAL[np.dtype(dtype).newbyteorder("=")]
    except (TypeError, ValueError, KeyError):
        pass
    if type(dtype) is int:
        raise InvalidTypeError(f"{dtype} is not a dtype; the lengths of a shape go in one tuple, as in zeros((2, 3))")
    raise InvalidTypeError(f"{dtype!r} is not a dtype of samegrad, which has {', '.join(map(str, _CANONICAL))}")


def default_dtype(value: complex, device: Device) -> DType:
    if isinstance(value, bool):
        return dtypes.bool_
    if isinstance(value, int):
        return device._index_dtype
    return dtypes.complex64 if isinstance(value, complex) else dtypes.float32


@functools.cache
def promote(first: DType, second: DType) -> DType:
    if (first.kind in "fc") != (second.kind in "fc"):
        return first if first.kind in "fc" else second
    result = np.promote_types(first, second)
    if result.kind == "f" and first.kind != "f":
        raise InvalidTypeError(f"no integer dtype holds both {first} and {second}; cast one with .astype()")
    return _CANONICAL[result]


def promote_all(given: Iterable[DType]) -> DType:
    """The same in any order: a float makes room for integers that no integer dtype holds together."""
    return functools.reduce(promote, sorted(given, key=lambda dtype: dtype.kind not in "fc"))


def promote_with_scalar(dtype: DType, value: complex, device: Device) -> DType:
    """A Python number takes the tensor's dtype, unless it is of a higher kind."""
    if isinstance(value, complex):
        return promote(dtype, dtypes.complex64)
    if dtype.kind in "fc" or isinstance(value, bool) or (isinstance(value, int) and dtype.kind != "b"):
        return dtype
    return default_dtype(value, device)


def summed_dtype(dtype: DType, device: Device) -> DType:
    """Sums of booleans and integers take the widest integer dtype of their sign."""
    if dtype.kind in "fc":
        return dtype
    if dtype.kind == "u":
        return next(d for d in (dtypes.uint64, dtypes.uint32, dtype) if d in device.info.dtypes)
    return device._index_dtype


def check_cast(source: DType, target: DType) -> None:
    if source.kind == "c" and target.kind not in "bc":
        raise InvalidTypeError(f"a cast of complex values to {target} would drop the imaginary part; use samegrad.real")


def fits(value: complex, dtype: DType) -> bool:
    return dtype.kind not in "iu" or np.iinfo(dtype).min <= value.real <= np.iinfo(dtype).max


def converted(value: complex, dtype: DType) -> Any:
    """A Python number as a 0-d NumPy array. Floats may overflow to infinity; integers may not."""
    if isinstance(value, complex):
        check_cast(dtypes.complex128, dtype)
    try:
        if fits(value, dtype):
            with np.errstate(over="ignore"):
                return np.array(value, dtype)
    except OverflowError:
        pass
    raise NumberOverflowError(f"{value} does not fit {dtype}")
