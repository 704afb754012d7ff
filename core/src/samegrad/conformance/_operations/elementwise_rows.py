"""The rows of the elementwise functions and the operators."""

import functools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...contract.dtypes import float64
from ...contract.tolerances import ELEMENTARY, EXACT, ROUNDED, Tolerance
from . import references
from .description import ALL, BITS, BOOL, FLOATS, INTEGERS, NUMBERS, Domain, Operand, Operation
from .rows import (
    DIVISOR,
    EXPONENT,
    NO_GRADIENT,
    POSITIVE,
    PRODUCT,
    REAL,
    SHIFT,
    UNIT,
    Domains,
    DTypes,
    M,
    binary,
    case,
    changed,
    mask,
    named,
    row,
    unary,
)


def operators(
    name: str,
    dtypes: DTypes,
    tolerance: Tolerance = EXACT,
    domains: Domains = (REAL, REAL),
    in_place: bool = True,
    **facts: Any,
) -> Iterator[Operation]:
    """An operator between tensors, with a Python number on either side, and in place."""
    plain = getattr(operator, f"__{name}__")
    facts |= {"dtypes": dtypes, "tolerance": tolerance}
    left, right = (Operand(M, domain) for domain in domains)
    right_row = Operand(M[1:], domains[1])
    yield row(f"Tensor.__{name}__", lambda xp, x, y: plain(x, y), left, right_row, **facts)
    yield row(f"Tensor.__{name}__/number", lambda xp, x: plain(x, 2), left, **facts)
    yield row(f"Tensor.__{name}__/reflected", lambda xp, y: plain(2, y), right, **facts)
    if in_place:
        update = getattr(operator, f"__i{name}__")
        yield row(f"Tensor.__i{name}__", changed(lambda x, y: update(x, y)), left, right_row, **facts)


def either_infinite(x: Any, y: Any) -> Any:
    return np.isinf(x) | np.isinf(y)


def negative_integer_exponent(x: Any, y: Any) -> Any:
    return (y < 0) & (y.dtype.kind == "i")


# fmt: off
ROWS = (
    # Functions of two numbers.
    binary("add", NUMBERS, ROUNDED),
    binary("subtract", NUMBERS, ROUNDED),
    binary("multiply", NUMBERS, ROUNDED),
    binary("divide", NUMBERS, ROUNDED, (REAL, DIVISOR)),
    binary("floor_divide", NUMBERS, ROUNDED, (REAL, DIVISOR), unspecified=either_infinite),
    binary("remainder", NUMBERS, ROUNDED, (REAL, DIVISOR)),
    binary("pow", NUMBERS, ELEMENTARY, (POSITIVE, EXPONENT), unspecified=negative_integer_exponent,
           reference=lambda x, y: references.power(x, np.where(negative_integer_exponent(x, y), 0, y))),
    row("pow/cube", named("pow", 3), M, dtypes=NUMBERS, tolerance=ELEMENTARY),
    row("pow/root", named("pow", 0.5), Operand(M, POSITIVE), dtypes=FLOATS, tolerance=ELEMENTARY),
    row("pow/inverse", named("pow", -1), Operand(M, DIVISOR), dtypes=FLOATS, tolerance=ELEMENTARY),
    binary("maximum", NUMBERS, signed_zeros=False),
    binary("minimum", NUMBERS, signed_zeros=False),
    binary("atan2", FLOATS, ELEMENTARY, (DIVISOR, REAL)),
    binary("hypot", FLOATS, ELEMENTARY),
    binary("logaddexp", FLOATS, ELEMENTARY._replace(floor=1), signed_zeros=False),
    binary("copysign", FLOATS),
    *(binary(f"nextafter/{dtype}", (dtype,), reference=functools.partial(references.nextafter, dtype=dtype),
             differentiable=dtype == float64) for dtype in FLOATS),
    row("where", named("where"), mask(*M), M, M, elementwise=True,
        corners=[case(mask(3, 1), (4,), (2, 1, 1)), case(mask(), (), ()), case(mask(0, 3), (3,), ())]),
    row("where/number", named("where", 1), mask(*M), M, dtypes=NUMBERS),
    row("clip", named("clip"), M, Operand((4,), Domain(-2, -0.5, integers=(0, 2))),
        Operand((3, 1), Domain(0.5, 2, integers=(3, 6))), dtypes=NUMBERS),
    unary("clip/numbers", NUMBERS, call=named("clip", 0, 2), signed_zeros=False),
    row("clip/from above", named("clip", max=1), M, dtypes=NUMBERS, reference=lambda x: np.minimum(x, 1)),

    # Comparisons, logic and bits.
    *(binary(name, ALL, **NO_GRADIENT) for name in ("equal", "not_equal")),
    *(binary(name, NUMBERS, **NO_GRADIENT) for name in ("less", "less_equal", "greater", "greater_equal")),
    *(binary(name, BOOL) for name in ("logical_and", "logical_or", "logical_xor")),
    *(binary(name, BITS) for name in ("bitwise_and", "bitwise_or", "bitwise_xor")),
    *(binary(name, INTEGERS, domains=(REAL, SHIFT)) for name in ("bitwise_left_shift", "bitwise_right_shift")),
    unary("logical_not", BOOL),
    unary("bitwise_invert", BITS),
    *(unary(name, NUMBERS, **NO_GRADIENT) for name in ("isnan", "isinf", "isfinite")),

    # Functions of one number.
    *(unary(name, NUMBERS) for name in ("abs", "negative", "positive")),
    *(unary(name, NUMBERS, reference=references.rounding(name)) for name in ("floor", "ceil", "trunc", "round")),
    unary("signbit", FLOATS, **NO_GRADIENT),
    *(row(name, named(name), M, dtypes=NUMBERS) for name in ("real", "imag", "conj")),
    row("Tensor.round", lambda xp, x: x.round(-1), Operand(M, Domain(-40, 40, integers=(-99, 99))), dtypes=NUMBERS,
        tolerance=ROUNDED),
    unary("sign", NUMBERS),
    unary("square", NUMBERS, ROUNDED),
    unary("reciprocal", FLOATS, ROUNDED, DIVISOR),
    unary("sqrt", FLOATS, ROUNDED, POSITIVE),
    *(unary(name, FLOATS, ELEMENTARY) for name in ("exp", "expm1", "sin", "cos", "atan")),
    *(unary(name, FLOATS, ELEMENTARY) for name in ("sinh", "cosh", "tanh", "asinh")),
    *(unary(name, FLOATS, ELEMENTARY, POSITIVE) for name in ("log", "log2", "log10")),
    *(unary(name, FLOATS, ELEMENTARY, UNIT) for name in ("log1p", "tan", "asin", "acos", "atanh")),
    unary("acosh", FLOATS, ELEMENTARY, Domain(1.1, 4)),
    unary("erf", FLOATS, ELEMENTARY, reference=references.erf),
    # Finite differences cannot see a gradient being stopped; the rules of autograd have their own tests.
    unary("stop_gradient", ALL, reference=lambda x: x, **NO_GRADIENT),

    # Operators.
    *operators("add", NUMBERS, ROUNDED),
    *operators("sub", NUMBERS, ROUNDED),
    *operators("mul", NUMBERS, ROUNDED),
    *operators("truediv", FLOATS, ROUNDED, (REAL, DIVISOR)),
    *operators("floordiv", NUMBERS, ROUNDED, (REAL, DIVISOR)),
    *operators("mod", NUMBERS, ROUNDED, (REAL, DIVISOR)),
    *operators("pow", NUMBERS, ELEMENTARY, (POSITIVE, EXPONENT)),
    *(each for name in ("and", "or", "xor") for each in operators(name, INTEGERS)),
    *(each for name in ("lshift", "rshift") for each in operators(name, INTEGERS, domains=(REAL, SHIFT))),
    *(each for name in ("eq", "ne", "lt", "le", "gt", "ge")
      for each in operators(name, NUMBERS, in_place=False, **NO_GRADIENT)),
    row("Tensor.__neg__", lambda xp, x: -x, M, dtypes=NUMBERS),
    row("Tensor.__pos__", lambda xp, x: +x, M, dtypes=NUMBERS),
    row("Tensor.__abs__", lambda xp, x: abs(x), M, dtypes=NUMBERS),
    row("Tensor.__invert__", lambda xp, x: ~x, M, dtypes=BITS),
    row("Tensor.__matmul__", lambda xp, x, y: x @ y, M, (4, 2), **PRODUCT),
    row("Tensor.__imatmul__", changed(operator.imatmul), M, (4, 4), **PRODUCT),
    row("Tensor.__iadd__/overlapping", changed(lambda y: y.__iadd__(y.T)), (3, 3), **PRODUCT),
    row("Tensor.__imul__/itself", changed(lambda y: y.__imul__(y)), M, dtypes=NUMBERS, tolerance=ROUNDED),
    row("Tensor.__imul__/view", changed(lambda y, v: y.T[::2].__imul__(v)), M, (3,), **PRODUCT),
)
# fmt: on
