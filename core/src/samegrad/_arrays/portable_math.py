"""Elementary functions that give the same bits on every device, for float32 and float64 of ordinary size.

Devices round their own `log`, `cos`, `sqrt` and even `divide` differently. They agree on sums, products and bits.
"""

import math
from collections.abc import Sequence

from ..contract import DType, dtypes
from .array import Array
from .dispatch import allocate, call
from .operations import as_dtype
from .operations import elementwise as apply

_SQRT_HALF_BITS = 0x3F3504F3


def log(x: Array) -> Array:
    """For positive values in the normal range of float32."""
    exponent = apply("shift_right", apply("subtract", _bits(x), _SQRT_HALF_BITS), 23)
    near_one = apply("multiply", x, _power_of_two(apply("subtract", 0, exponent), x.spec.dtype))
    # log(m) is 2 atanh((m - 1) / (m + 1)), and Newton's method does the division.
    divisor = apply("add", near_one, 1)
    inverse = _polynomial(divisor, (0.98525, -0.23906))
    for _ in range(_by_precision(x, 2, 4)):
        inverse = apply("multiply", inverse, apply("subtract", 2, apply("multiply", divisor, inverse)))
    ratio = apply("multiply", apply("subtract", near_one, 1), inverse)
    series = _polynomial(apply("multiply", ratio, ratio), [2 / (2 * n + 1) for n in range(_by_precision(x, 5, 10))])
    whole = apply("multiply", as_dtype(exponent, x.spec.dtype), math.log(2))
    return apply("add", whole, apply("multiply", ratio, series))


def exp(x: Array) -> Array:
    """For values from -80 to 80, to the precision of float32."""
    exponent = apply("floor", _polynomial(x, (0.5, 1 / math.log(2))))
    rest = apply("subtract", x, apply("multiply", exponent, math.log(2)))
    series = _polynomial(rest, [1 / math.factorial(n) for n in range(8)])
    return apply("multiply", series, _power_of_two(as_dtype(exponent, dtypes.int32), x.spec.dtype))


def sqrt(x: Array) -> Array:
    """For zero and for positive values in the normal range of float32."""
    # Halving and negating the bits does the same to the exponent, which is a guess of 1 / sqrt(x) within 4%.
    guess = apply("subtract", 0x5F3759DF, apply("shift_right", _bits(x), 1))
    inverse, half = as_dtype(_bitcast(guess, dtypes.float32), x.spec.dtype), apply("multiply", x, 0.5)
    for _ in range(_by_precision(x, 3, 4)):
        excess = apply("multiply", apply("multiply", half, inverse), inverse)
        inverse = apply("multiply", inverse, apply("subtract", 1.5, excess))
    return apply("multiply", x, inverse)


def cos_and_sin(x: Array) -> tuple[Array, Array]:
    """For angles from -pi to pi."""
    half = apply("multiply", x, 0.5)
    square, terms = apply("multiply", half, half), range(_by_precision(x, 7, 11))
    cos = _polynomial(square, [(-1) ** n / math.factorial(2 * n) for n in terms])
    sin = apply("multiply", half, _polynomial(square, [(-1) ** n / math.factorial(2 * n + 1) for n in terms]))
    doubled_cos = apply("multiply", apply("subtract", cos, sin), apply("add", cos, sin))
    return doubled_cos, apply("multiply", apply("add", sin, sin), cos)


def _polynomial(x: Array, coefficients: Sequence[float]) -> Array:
    """The constant comes first."""
    total: Array | float = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = apply("add", apply("multiply", x, total), coefficient)
    assert isinstance(total, Array)
    return total


def _by_precision(x: Array, single: int, double: int) -> int:
    return double if x.spec.dtype == dtypes.float64 else single


def _bits(x: Array) -> Array:
    """Those of the nearest float32, since a device with float64 need not have int64."""
    return _bitcast(as_dtype(x, dtypes.float32), dtypes.int32)


def _power_of_two(exponent: Array, dtype: DType) -> Array:
    return as_dtype(_bitcast(apply("shift_left", apply("add", exponent, 127), 23), dtypes.float32), dtype)


def _bitcast(x: Array, dtype: DType) -> Array:
    out = allocate(x.spec.retyped(dtype))
    call("bitcast", (x,), out)
    return out
