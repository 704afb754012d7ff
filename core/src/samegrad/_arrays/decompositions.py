"""Each optional kernel with one output, in terms of the required ones."""

import math
from collections.abc import Callable

from . import operations
from .array import Array
from .dispatch import allocate, call, decompositions
from .operations import elementwise as apply
from .operations import subscript

Formula = Callable[..., Array]


def _decomposes(formula: Formula) -> Formula:
    def run(*arrays: Array) -> None:
        call("copy", (formula(*map(operations.widened, arrays[:-1])),), arrays[-1])

    decompositions[formula.__name__.lstrip("_")] = run
    return formula


@_decomposes
def _negative(x: Array) -> Array:
    return apply("multiply", x, -1) if x.spec.floating else apply("subtract", 0, x)


@_decomposes
def _abs(x: Array) -> Array:
    # 0 - x is +0 for either zero.
    return apply("where", apply("less", 0, x), x, apply("subtract", 0, x))


@_decomposes
def _minimum(x: Array, y: Array) -> Array:
    return apply("where", apply("bitwise_or", apply("less", x, y), apply("not_equal", x, x)), x, y)


@_decomposes
def _not_equal(x: Array, y: Array) -> Array:
    return apply("bitwise_xor", apply("equal", x, y), True)


@_decomposes
def _less_equal(x: Array, y: Array) -> Array:
    return apply("bitwise_or", apply("less", x, y), apply("equal", x, y))


@_decomposes
def _tan(x: Array) -> Array:
    return apply("divide", apply("sin", x), apply("cos", x))


@_decomposes
def _expm1(x: Array) -> Array:
    # Near 0, x / log(u) cancels the rounding error of u.
    u = apply("exp", x)
    plain = apply("subtract", u, 1)
    near = apply("where", apply("equal", u, 1), x, apply("multiply", plain, apply("divide", x, apply("log", u))))
    return apply("where", apply("less", apply("abs", x), 1), near, plain)


@_decomposes
def _log1p(x: Array) -> Array:
    # x / (u - 1) cancels the rounding error of u.
    u = apply("add", x, 1)
    corrected = apply("multiply", apply("log", u), apply("divide", x, apply("subtract", u, 1)))
    return apply("where", apply("bitwise_or", apply("equal", u, 1), apply("equal", u, math.inf)), x, corrected)


@_decomposes
def _tanh(x: Array) -> Array:
    e = apply("expm1", apply("multiply", apply("abs", x), -2))
    below = apply("divide", e, apply("add", e, 2))
    return apply("where", apply("equal", x, 0), x, apply("where", apply("less", x, 0), below, apply("negative", below)))


@_decomposes
def _tanh_backward(grad: Array, y: Array) -> Array:
    return apply("multiply", grad, apply("subtract", 1, apply("multiply", y, y)))


def _nonzero(mask: Array, out: Array) -> None:
    length, count = mask.spec.size, out.spec.size
    ranks = operations.cast(mask, out.spec.dtype)
    for shift in (1 << step for step in range((length - 1).bit_length())):  # a running sum, by doubling
        tail = subscript(ranks, slice(shift, None))
        call("copy", (apply("add", tail, subscript(ranks, slice(None, -shift))),), tail)
    # The false entries go to spare slots of their own, since repeated indices are slow on some devices.
    positions = operations.arange(length, out.spec.device)
    spare = apply("add", apply("subtract", positions, ranks), count)
    ordered = allocate(ranks.spec)
    call("scatter", (positions, apply("where", mask, apply("subtract", ranks, 1), spare)), ordered)
    call("copy", (subscript(ordered, slice(count)),), out)


decompositions["nonzero"] = _nonzero
