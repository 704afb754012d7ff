"""New tensors with regular contents."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import dispatch, layouts, operations, promotion
from .._arrays.array import Spec, spec_of
from .._arrays.layouts import ShapeLike
from .._arrays.promotion import DTypeLike, checked_dtype
from .._autograd.tensor import Tensor, checked_tensor, wrap
from .._devices import selection
from .._devices.selection import DeviceLike
from ..contract import Layout
from ..contract.errors import InvalidValueError, OutOfMemoryError
from .conversion import asarray
from .operands import number, scalar


def new_spec(shape: ShapeLike, dtype: DTypeLike | None, device: DeviceLike, like: complex = 0.0) -> Spec:
    """The checked arguments of a creation function. Without a dtype, that of the Python number `like`."""
    place = selection.device(device)
    dtype = promotion.default_dtype(like, place) if dtype is None else checked_dtype(dtype)
    return spec_of(place, dtype, layouts.checked_shape(shape))


def full(shape: ShapeLike, fill_value: complex, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Tensor:
    """A tensor with one value everywhere.

    >>> sg.full(2, 7).tolist()
    [7, 7]
    """
    value = scalar(fill_value, "fill_value")
    return wrap(operations.full(value, new_spec(shape, dtype, device, value)))


def zeros(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Tensor:
    """A tensor of zeros, float32 by default.

    >>> sg.zeros(2).tolist()
    [0.0, 0.0]
    """
    return full(shape, 0.0, dtype, device=device)


def ones(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Tensor:
    """A tensor of ones, float32 by default.

    >>> sg.ones(2, dtype=sg.int8).tolist()
    [1, 1]
    """
    return full(shape, 1.0, dtype, device=device)


def empty(shape: ShapeLike, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Tensor:
    """A tensor with any contents.

    >>> sg.empty((2, 3)).shape
    (2, 3)
    """
    spec = new_spec(shape, dtype, device)
    # A dirty byte is no valid bool.
    return wrap(operations.full(0, spec) if spec.dtype.kind == "b" else dispatch.allocate(spec))


def full_like(
    x: Tensor, /, fill_value: complex, dtype: DTypeLike | None = None, *, device: DeviceLike = None
) -> Tensor:
    """`full` with the shape of `x`, and by default its dtype and device.

    >>> sg.full_like(sg.zeros(2), 7).tolist()
    [7.0, 7.0]
    """
    checked_tensor(x, "the model of a new tensor")
    return full(x.shape, fill_value, x.dtype if dtype is None else dtype, device=device or x.device)


def zeros_like(x: Tensor, /, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Tensor:
    """`zeros` with the shape of `x`, and by default its dtype and device.

    >>> sg.zeros_like(sg.arange(2)).tolist()
    [0, 0]
    """
    return full_like(x, 0, dtype, device=device)


def ones_like(x: Tensor, /, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Tensor:
    """`ones` with the shape of `x`, and by default its dtype and device.

    >>> sg.ones_like(sg.arange(2)).tolist()
    [1, 1]
    """
    return full_like(x, 1, dtype, device=device)


def empty_like(x: Tensor, /, dtype: DTypeLike | None = None, *, device: DeviceLike = None) -> Tensor:
    """`empty` with the shape of `x`, and by default its dtype and device.

    >>> sg.empty_like(sg.arange(2)).shape
    (2,)
    """
    checked_tensor(x, "the model of a new tensor")
    return empty(x.shape, x.dtype if dtype is None else dtype, device=device or x.device)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike = None,
) -> Tensor:
    """Evenly spaced values from `start`, or 0, up to but without `stop`.

    >>> sg.arange(1, 8, 3).tolist()
    [1, 4, 7]
    """
    given = (0, start, step) if stop is None else (start, stop, step)
    first, end, step = (number(value, "an argument of arange") for value in given)
    if not step or not all(map(math.isfinite, (first, end, step))):
        raise InvalidValueError(f"arange needs finite bounds and a step that is not zero, not {given}")
    spec = new_spec((), dtype, device, first + end + step)
    if isinstance(first + end + step, float):
        length = math.ceil(min(max(0, (end - first) / step), 2**63))  # the quotient may be infinite
        return _computed(lambda: first + step * np.arange(length, dtype=np.float64), length, spec)
    length = max(0, int(-((first - end) // step)))
    last = first + step * (length - 1)
    for value in (first, last) if length else ():
        promotion.converted(value, spec.dtype)
    whole = np.int64 if max(first, last) < 2**63 else np.uint64
    # In unsigned arithmetic, which wraps around, so that no product on the way can overflow.
    origin, stride = np.uint64(first % 2**64), np.uint64(step % 2**64)
    return _computed(lambda: (origin + stride * np.arange(length, dtype=np.uint64)).view(whole), length, spec)


def linspace(
    start: complex,
    stop: complex,
    /,
    num: int,
    *,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
    endpoint: bool = True,
) -> Tensor:
    """`num` evenly spaced values from `start` to `stop`.

    >>> sg.linspace(0, 1, 3).tolist()
    [0.0, 0.5, 1.0]
    """
    (length,) = layouts.checked_shape([num])
    first, last = (x if isinstance(x, complex) else float(x) for x in (scalar(start, "start"), scalar(stop, "stop")))
    spec = new_spec((), dtype, device, first + last)
    return _computed(lambda: np.linspace(first, last, length, endpoint), length, spec)


def eye(
    n_rows: int, n_cols: int | None = None, /, *, k: int = 0, dtype: DTypeLike | None = None, device: DeviceLike = None
) -> Tensor:
    """A matrix with ones on the diagonal that is `k` above the main one.

    >>> sg.eye(2).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """
    spec, k = new_spec((n_rows, n_rows if n_cols is None else n_cols), dtype, device), layouts.integer(k, "k")
    (rows, columns), out = spec.shape, operations.full(0, spec)
    length = min(rows + min(k, 0), columns - max(k, 0))
    if length > 0:
        diagonal = dispatch.view(out, Layout((length,), (columns + 1,), k if k > 0 else -k * columns))
        dispatch.call("copy", (operations.literal(1, diagonal.spec),), diagonal)
    return wrap(out)


def _computed(values: Callable[[], NDArray[Any]], length: int, spec: Spec) -> Tensor:
    """These are computed in 64 bits on the host, so that every device gets the same bits."""
    dispatch.check_fits(spec.reshaped((length,)))  # NumPy takes some lengths near 2 ** 63 for zero
    try:
        with np.errstate(all="ignore"):
            host = values()
    except (MemoryError, ValueError):
        raise OutOfMemoryError(f"out of memory for a range of {length:,} values") from None
    return asarray(host, spec.dtype, device=spec.device)
