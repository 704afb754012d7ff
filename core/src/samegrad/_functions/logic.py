"""Comparisons, logic and bits. Their results are integers or booleans, so they cut the path of a gradient."""

import math

from .._arrays import operations, promotion
from .._autograd import linear
from .._autograd.tensor import Tensor, wrap
from ..contract import dtypes
from .operands import ANY, BITS, INEXACT, INTEGERS, ORDERED, Operand, is_number, number, placed, single, unify


def _apply(kernel: str, action: str, x1: Operand, x2: Operand, kinds: str) -> Tensor:
    x, y = unify(action, x1, x2, kinds=kinds)
    return wrap(operations.elementwise(kernel, x._array, y._array))


def _compare(kernel: str, x1: Operand, x2: Operand) -> Tensor:
    for x, y in ((x1, x2), (x2, x1)):
        if isinstance(x, Tensor) and is_number(y):
            value = number(y, "an operand")
            if isinstance(value, int) and not promotion.fits(value, x.dtype):
                # Every value of the dtype is on the same side of it.
                below = (value > 0) == (x is x1)
                answer = kernel == "not_equal" or (kernel != "equal" and below)
                return wrap(operations.full(answer, x._array.spec.retyped(dtypes.bool_)))
    return _apply(kernel, "compare", x1, x2, ANY if kernel in ("equal", "not_equal") else ORDERED)


def truth(x: Operand) -> Tensor:
    """Whether each value is not zero; `x` itself if it is bool."""
    return linear.as_dtype(unify("take the truth of", x)[0], dtypes.bool_)


def _logical(kernel: str, x1: Operand, x2: Operand) -> Tensor:
    _, values = placed("combine", (x1, x2))
    x, y = (truth(value) if isinstance(value, Tensor) else bool(value) for value in values)
    return _apply(kernel, "combine", x, y, BITS)


def equal(x1: Operand, x2: Operand, /) -> Tensor:
    """`x1 == x2`.

    >>> sg.equal(sg.arange(3), 1).tolist()
    [False, True, False]
    """
    return _compare("equal", x1, x2)


def not_equal(x1: Operand, x2: Operand, /) -> Tensor:
    """`x1 != x2`.

    >>> sg.not_equal(sg.arange(3), 1).tolist()
    [True, False, True]
    """
    return _compare("not_equal", x1, x2)


def less(x1: Operand, x2: Operand, /) -> Tensor:
    """`x1 < x2`.

    >>> sg.less(sg.arange(3), 1).tolist()
    [True, False, False]
    """
    return _compare("less", x1, x2)


def less_equal(x1: Operand, x2: Operand, /) -> Tensor:
    """`x1 <= x2`.

    >>> sg.less_equal(sg.arange(3), 1).tolist()
    [True, True, False]
    """
    return _compare("less_equal", x1, x2)


def greater(x1: Operand, x2: Operand, /) -> Tensor:
    """`x1 > x2`.

    >>> sg.greater(sg.arange(3), 1).tolist()
    [False, False, True]
    """
    return _compare("less", x2, x1)


def greater_equal(x1: Operand, x2: Operand, /) -> Tensor:
    """`x1 >= x2`.

    >>> sg.greater_equal(sg.arange(3), 1).tolist()
    [False, True, True]
    """
    return _compare("less_equal", x2, x1)


def logical_and(x1: Operand, x2: Operand, /) -> Tensor:
    """Whether both are true.

    >>> sg.logical_and(sg.asarray([True, False]), True).tolist()
    [True, False]
    """
    return _logical("bitwise_and", x1, x2)


def logical_or(x1: Operand, x2: Operand, /) -> Tensor:
    """Whether either is true.

    >>> sg.logical_or(sg.asarray([True, False]), True).tolist()
    [True, True]
    """
    return _logical("bitwise_or", x1, x2)


def logical_xor(x1: Operand, x2: Operand, /) -> Tensor:
    """Whether exactly one is true.

    >>> sg.logical_xor(sg.asarray([True, False]), True).tolist()
    [False, True]
    """
    return _logical("bitwise_xor", x1, x2)


def logical_not(x: Tensor, /) -> Tensor:
    """Whether `x` is false.

    >>> sg.logical_not(sg.asarray([True, False])).tolist()
    [False, True]
    """
    return logical_xor(x, True)


def bitwise_and(x1: Operand, x2: Operand, /) -> Tensor:
    """`x1 & x2`, for integers or booleans.

    >>> sg.bitwise_and(sg.arange(3), 1).tolist()
    [0, 1, 0]
    """
    return _apply("bitwise_and", "combine the bits of", x1, x2, BITS)


def bitwise_or(x1: Operand, x2: Operand, /) -> Tensor:
    """`x1 | x2`, for integers or booleans.

    >>> sg.bitwise_or(sg.arange(3), 1).tolist()
    [1, 1, 3]
    """
    return _apply("bitwise_or", "combine the bits of", x1, x2, BITS)


def bitwise_xor(x1: Operand, x2: Operand, /) -> Tensor:
    """`x1 ^ x2`, for integers or booleans.

    >>> sg.bitwise_xor(sg.arange(3), 1).tolist()
    [1, 0, 3]
    """
    return _apply("bitwise_xor", "combine the bits of", x1, x2, BITS)


def bitwise_left_shift(x1: Operand, x2: Operand, /) -> Tensor:
    """`x1 << x2`. A count that is negative, or the width or more, shifts every bit out.

    >>> sg.bitwise_left_shift(sg.arange(3), 1).tolist()
    [0, 2, 4]
    """
    return _apply("shift_left", "shift", x1, x2, INTEGERS)


def bitwise_right_shift(x1: Operand, x2: Operand, /) -> Tensor:
    """`x1 >> x2`, keeping the sign. A count that is negative, or the width or more, shifts every bit out.

    >>> sg.bitwise_right_shift(sg.arange(3), 1).tolist()
    [0, 0, 1]
    """
    return _apply("shift_right", "shift", x1, x2, INTEGERS)


def bitwise_invert(x: Tensor, /) -> Tensor:
    """`~x`, for integers or booleans.

    >>> sg.bitwise_invert(sg.arange(2)).tolist()
    [-1, -2]
    """
    x = single("invert the bits of", x, BITS)
    kind = x.dtype.kind
    return bitwise_xor(x, True if kind == "b" else -1 if kind == "i" else 256**x.dtype.itemsize - 1)


def isnan(x: Tensor, /) -> Tensor:
    """Whether `x` is NaN.

    >>> sg.isnan(sg.asarray([1.0, sg.inf, sg.nan])).tolist()
    [False, False, True]
    """
    return not_equal(x, x)


def isinf(x: Tensor, /) -> Tensor:
    """Whether `x` is infinite.

    >>> sg.isinf(sg.asarray([1.0, sg.inf, sg.nan])).tolist()
    [False, True, False]
    """
    return equal(_magnitude(x), math.inf)


def isfinite(x: Tensor, /) -> Tensor:
    """Whether `x` is neither infinite nor NaN.

    >>> sg.isfinite(sg.asarray([1.0, sg.inf, sg.nan])).tolist()
    [True, False, False]
    """
    return less(_magnitude(x), math.inf)


def _magnitude(x: Tensor) -> Tensor:
    """For a complex number that of one part: an infinite one if there is one, or else NaN if there is."""
    array = single("test", x, INEXACT)._array
    if array.spec.dtype.kind == "f":
        return wrap(operations.elementwise("abs", array))
    first, second = (_magnitude(wrap(operations.complex_function(array, part))) for part in ("real", "imag"))
    return linear.where(equal(first, math.inf) | less(second, math.inf), first, second)
