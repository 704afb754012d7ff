"""What takes the bits of a float: its sign, its neighbours, and exact powers of two."""

import numpy as np

from ..contract import DType
from . import operations
from .array import Array
from .dispatch import allocate, call
from .operations import elementwise as apply


def _reinterpreted(x: Array, dtype: DType) -> Array:
    out = allocate(x.spec.retyped(dtype))
    call("bitcast", (x,), out)
    return out


def _integer_like(dtype: DType) -> DType:
    return np.dtype(f"int{8 * dtype.itemsize}")


def _bits(x: Array) -> Array:
    return _reinterpreted(x, _integer_like(x.spec.dtype))


def signbit(x: Array) -> Array:
    return apply("less", _bits(x), 0)


def copysign(x: Array, y: Array) -> Array:
    sign = -(1 << 8 * x.spec.dtype.itemsize - 1)
    joined = apply("bitwise_or", apply("bitwise_and", _bits(x), ~sign), apply("bitwise_and", _bits(y), sign))
    return _reinterpreted(joined, x.spec.dtype)


def nextafter(x: Array, y: Array) -> Array:
    dtype = x.spec.dtype
    # Floats of one sign have the order of their bits. A zero sets out with the sign of its target.
    start = _bits(apply("where", apply("equal", x, 0), copysign(x, y), x))
    outward = apply("equal", apply("less", start, 0), apply("less", y, x))
    moved = _reinterpreted(apply("where", outward, apply("add", start, 1), apply("subtract", start, 1)), dtype)
    differ = apply("bitwise_or", apply("less", x, y), apply("less", y, x))
    return apply("where", differ, moved, apply("where", apply("equal", x, x), y, x))


def scaled(x: Array, exponent: Array) -> Array:
    """`x * 2 ** exponent`, exact short of the subnormals. The exponent is a whole number in the dtype of `x`."""
    dtype = x.spec.dtype
    info = np.finfo(dtype)
    limit = -2 * info.minexp  # in two factors, as that of a subnormal has no inverse
    whole = operations.cast(apply("minimum", apply("maximum", exponent, -limit), limit), _integer_like(dtype))
    half = apply("shift_right", whole, 1)
    for part in (half, apply("subtract", whole, half)):
        factor = apply("shift_left", apply("add", part, info.maxexp - 1), info.nmant)
        x = apply("multiply", x, _reinterpreted(factor, dtype))
    return x
