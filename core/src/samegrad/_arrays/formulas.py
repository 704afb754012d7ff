"""The values of the functions that have no kernel of their own, from those that do."""

import functools
import math
from collections.abc import Callable

from . import bits, operations
from .array import Array
from .operations import elementwise as apply

Formula = Callable[..., Array]

# Above this, x * x + 1 is x * x in every dtype.
_HUGE = 1e9


def _rounded_once(formula: Formula) -> Formula:
    @functools.wraps(formula)
    def run(x: Array, *others: Array | float) -> Array:
        wide = [operations.widened(each) if isinstance(each, Array) else each for each in (x, *others)]
        return operations.as_dtype(formula(*wide), x.spec.dtype)

    return run


def _odd(x: Array, of_magnitude: Array) -> Array:
    signed = apply("where", apply("less", x, 0), apply("negative", of_magnitude), of_magnitude)
    return apply("where", apply("equal", x, 0), x, signed)


def _half_exp(x: Array) -> Array:
    """`exp(x) / 2`, which is finite a little further than `exp(x)`."""
    root = apply("exp", apply("multiply", x, 0.5))
    return apply("multiply", apply("multiply", root, 0.5), root)


def _other_side(x: Array) -> Array:
    return apply("sqrt", apply("multiply", apply("subtract", 1, x), apply("add", 1, x)))


@_rounded_once
def asin(x: Array) -> Array:
    return apply("atan2", x, _other_side(x))


@_rounded_once
def acos(x: Array) -> Array:
    return apply("atan2", _other_side(x), x)


@_rounded_once
def sinh(x: Array) -> Array:
    size = apply("abs", x)
    e = apply("expm1", size)
    near = apply("multiply", apply("add", e, apply("divide", e, apply("add", e, 1))), 0.5)
    return _odd(x, apply("where", apply("less", size, 22), near, _half_exp(size)))


@_rounded_once
def cosh(x: Array) -> Array:
    size = apply("abs", x)
    e = apply("exp", size)
    near = apply("multiply", apply("add", e, apply("divide", 1, e)), 0.5)
    return apply("where", apply("less", size, 22), near, _half_exp(size))


@_rounded_once
def asinh(x: Array) -> Array:
    size, square = apply("abs", x), apply("multiply", x, x)
    excess = apply("divide", square, apply("add", apply("sqrt", apply("add", square, 1)), 1))
    far = apply("add", apply("log", size), math.log(2))
    return _odd(x, apply("where", apply("less", size, _HUGE), apply("log1p", apply("add", size, excess)), far))


@_rounded_once
def acosh(x: Array) -> Array:
    above = apply("subtract", x, 1)
    root = apply("multiply", apply("sqrt", above), apply("sqrt", apply("add", x, 1)))
    far = apply("add", apply("log", x), math.log(2))
    return apply("where", apply("less", x, _HUGE), apply("log1p", apply("add", above, root)), far)


@_rounded_once
def atanh(x: Array) -> Array:
    size = apply("abs", x)
    ratio = apply("divide", apply("add", size, size), apply("subtract", 1, size))
    return _odd(x, apply("multiply", apply("log1p", ratio), 0.5))


@_rounded_once
def logarithm(x: Array, base: float) -> Array:
    """Whole powers of the base give whole numbers, which a quotient of rounded logarithms can miss."""
    quotient = apply("divide", apply("log", x), math.log(base))
    whole = apply("floor", apply("add", quotient, 0.5))
    # A GPU's `pow` is an ulp short of some powers of two.
    power = bits.scaled(operations.literal(1, x.spec), whole) if base == 2 else apply("pow", base, whole)
    return apply("where", apply("equal", power, x), whole, quotient)


@_rounded_once
def hypot(x: Array, y: Array) -> Array:
    x, y = apply("abs", x), apply("abs", y)
    large, small = apply("maximum", x, y), apply("minimum", x, y)
    ratio = apply("where", apply("equal", small, 0), small, apply("divide", small, large))
    length = apply("multiply", large, apply("sqrt", apply("add", apply("multiply", ratio, ratio), 1)))
    return apply(
        "where", apply("bitwise_or", apply("equal", x, math.inf), apply("equal", y, math.inf)), math.inf, length
    )


@_rounded_once
def logaddexp(x: Array, y: Array) -> Array:
    large = apply("maximum", x, y)
    gap = apply("where", apply("equal", x, y), 0, apply("subtract", apply("minimum", x, y), large))  # equal infinities
    return apply("add", large, apply("log1p", apply("exp", gap)))


def ceil(x: Array) -> Array:
    return apply("negative", apply("floor", apply("negative", x)))


def trunc(x: Array) -> Array:
    return apply("where", apply("less", x, 0), ceil(x), apply("floor", x))


@_rounded_once
def round_to_even(x: Array) -> Array:
    size = apply("abs", x)
    below = apply("floor", size)
    rest, half = apply("subtract", size, below), apply("multiply", below, 0.5)
    tie_up = apply("bitwise_and", apply("equal", rest, 0.5), apply("not_equal", half, apply("floor", half)))
    up = apply("bitwise_or", apply("less", 0.5, rest), tie_up)
    return _odd(x, apply("where", up, apply("add", below, 1), below))


def sign(x: Array) -> Array:
    # What is left is NaN or a zero, and the magnitude of either zero is +0.
    rest = x if x.spec.dtype.kind == "u" else apply("where", apply("less", x, 0), -1, apply("abs", x))
    return apply("where", apply("less", 0, x), 1, rest)


@_rounded_once
def floor_divide(x: Array, y: Array) -> Array:
    """For floats. It agrees with `remainder`, which `floor(x / y)` does not: `1 // 0.1` is 9."""
    plain = apply("divide", x, y)
    nearly = apply("divide", apply("subtract", x, apply("remainder", x, y)), y)
    below = apply("floor", nearly)
    whole = apply("where", apply("less", 0.5, apply("subtract", nearly, below)), apply("add", below, 1), below)
    whole = apply("where", apply("equal", whole, 0), apply("multiply", plain, 0), whole)
    return apply("where", apply("less", apply("abs", nearly), math.inf), whole, apply("floor", plain))


@_rounded_once
def float_power(x: Array, exponent: float) -> Array:
    """The common exponents are much cheaper than the kernel `pow`."""
    if exponent in (0, 1, 2, 3, 4):
        return whole_power(x, int(exponent))
    if exponent == -1:
        return apply("divide", 1, x)
    if exponent in (0.5, -0.5):
        root = apply("abs", apply("sqrt", apply("where", apply("equal", x, -math.inf), math.inf, x)))
        return root if exponent > 0 else apply("divide", 1, root)
    return apply("pow", x, exponent)


def whole_power(x: Array, exponent: int) -> Array:
    """By repeated squaring, for an exponent that is not negative."""
    if exponent < 2:
        return operations.copy(x) if exponent else operations.full(1, x.spec)
    result = x
    for bit in f"{exponent:b}"[1:]:
        result = apply("multiply", result, result)
        if bit == "1":
            result = apply("multiply", result, x)
    return result


def integer_power(x: Array, y: Array) -> Array:
    """A negative exponent gives the whole part of the true result."""
    result, square = operations.literal(1, x.spec), x
    for bit in range(8 * x.spec.dtype.itemsize):
        clear = apply("equal", apply("bitwise_and", apply("shift_right", y, bit), 1), 0)
        result = apply("where", clear, result, apply("multiply", result, square))
        square = apply("multiply", square, square)
    vanishes = apply("bitwise_and", apply("less", y, 0), apply("not_equal", apply("abs", x), 1))
    return apply("where", vanishes, 0, result)
