"""Seeded random numbers. They are counter-based, so a seed gives the same bits on every device, compiled or not."""

import math

import numpy as np

from ._arrays import dispatch, layouts, operations, threefry
from ._arrays.array import Array, Spec
from ._arrays.layouts import ShapeLike
from ._arrays.operations import elementwise as _apply
from ._arrays.promotion import DTypeLike
from ._autograd.tensor import Tensor, wrap
from ._devices.selection import DeviceLike
from ._functions.creation import new_spec
from ._functions.operands import number
from .contract import dtypes
from .contract.errors import InvalidTypeError, InvalidValueError

__all__ = ["normal", "seed", "uniform"]


def seed(seed: int) -> None:
    """Restart the one stream that all devices draw from. A process starts with the seed 0.

    >>> sg.random.seed(7)
    >>> first = sg.random.uniform(3).tolist()
    >>> sg.random.seed(7)
    >>> first == sg.random.uniform(3).tolist()
    True
    """
    value = layouts.integer(seed, "a seed")
    if not 0 <= value < 2**64:
        raise InvalidValueError(f"a seed must be from 0 to 2**64 - 1, not {value}")
    threefry.restart(value)


def uniform(
    shape: ShapeLike = (),
    *,
    low: float = 0.0,
    high: float = 1.0,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Tensor:
    """Floats spread evenly from `low` up to but without `high`.

    >>> bool(sg.all(sg.random.uniform(100, low=2, high=3) < 3))
    True
    """
    spec, low, high = _float_spec(shape, dtype, device), number(low, "low"), number(high, "high")
    if not low <= high or max(abs(low), abs(high), high - low) > float(np.finfo(spec.dtype).max):
        raise InvalidValueError(f"uniform needs low <= high and a range that fits {spec.dtype}, not {low} to {high}")
    values = threefry.unit_floats(spec.size, spec)
    if (low, high) != (0, 1):
        values = operations.as_dtype(_apply("add", _apply("multiply", values, high - low), low), spec.dtype)
        values = _apply("minimum", values, float(np.nextafter(*np.array([high, low], spec.dtype))))
    return _shaped(values, spec)


def normal(
    shape: ShapeLike = (),
    *,
    mean: float = 0.0,
    std: float = 1.0,
    dtype: DTypeLike | None = None,
    device: DeviceLike = None,
) -> Tensor:
    """Floats from a normal distribution.

    >>> abs(sg.random.normal(10_000, mean=5).mean().item() - 5) < 0.1
    True
    """
    spec, mean, std = _float_spec(shape, dtype, device), number(mean, "mean"), number(std, "std")
    if not std >= 0:
        raise InvalidValueError(f"std cannot be {std}")
    pairs = (spec.size + 1) // 2
    # Box and Muller's method: a radius and an angle give two values.
    units = threefry.unit_floats(2 * pairs, spec.retyped(dtypes.float32) if spec.dtype.itemsize == 2 else spec)
    first, second = operations.subscript(units, slice(pairs)), operations.subscript(units, slice(pairs, None))
    radius = _apply("sqrt", _apply("multiply", _apply("log", _apply("subtract", 1, first)), -2))
    angle = _apply("multiply", second, 2 * math.pi)
    values = operations.concatenate([_apply("multiply", radius, _apply(wave, angle)) for wave in ("cos", "sin")])
    if (mean, std) != (0, 1):
        values = _apply("add", _apply("multiply", values, std), mean)
    return _shaped(operations.subscript(values, slice(spec.size)), spec)


def _float_spec(shape: ShapeLike, dtype: DTypeLike | None, device: DeviceLike) -> Spec:
    spec = new_spec(shape, dtype, device)
    if not spec.floating:
        raise InvalidTypeError(f"this distribution gives floats, not {spec.dtype}")
    dispatch.check_fits(spec)  # before the counters, which grow by steps, have filled the memory
    return spec


def _shaped(values: Array, spec: Spec) -> Tensor:
    return wrap(operations.cast(operations.reshape(values, spec.shape), spec.dtype))
