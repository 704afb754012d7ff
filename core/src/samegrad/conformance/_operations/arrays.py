"""The rows of the array functions."""

import dataclasses
import functools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import s_

from ...contract import DType, Shape
from ...contract.dtypes import bool_, float16, float32, float64, int8, int16, int32, int64, uint8
from ...contract.tolerances import ACCUMULATED, ELEMENTARY, EXACT, ROUNDED, Tolerance
from . import references
from .description import ALL, BITS, BOOL, FLOATS, INTEGERS, NUMBERS, Domain, Operand, Operation
from .rows import (
    CUBE,
    DIVISOR,
    EXPONENT,
    NOT_FINITE,
    POSITIVE,
    REAL,
    SHIFT,
    TIED,
    UNIT,
    Call,
    Domains,
    DTypes,
    M,
    binary,
    case,
    changed,
    index,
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


def reductions(
    name: str,
    dtypes: DTypes,
    tolerance: Tolerance = EXACT,
    several_axes: bool = True,
    of_nothing: bool = False,
    **facts: Any,
) -> Iterator[Operation]:
    facts |= {"dtypes": dtypes, "tolerance": tolerance}
    empty = [case((2, 0, 4))] if of_nothing else []
    yield row(name, named(name), CUBE, corners=[case(()), case((1031,)), *empty], **facts)
    corners = [case((0, 3, 4)), case((2, 1, 4)), case((3, 300, 5)), *empty]
    yield row(f"{name}/axis", named(name, axis=1), CUBE, corners=corners, **facts)
    yield row(f"{name}/keepdims", named(name, axis=-1, keepdims=True), M, corners=[case((3, 300))], **facts)
    yield row(f"Tensor.{name}", lambda xp, x: getattr(x, name)(axis=0), M, **facts)
    if several_axes:
        yield row(f"{name}/axes", named(name, axis=(-1, 0)), CUBE, **facts)
    facts |= {"dtypes": FLOATS, "differentiable": False}
    yield row(f"{name}/not finite", named(name, axis=1), Operand((12, 3), NOT_FINITE), **facts)


def created(name: str, call: Call, dtypes: DTypes = ALL, **facts: Any) -> Operation:
    """`call` takes the namespace and a tensor, which carries the dtype under test."""
    return row(name, call, M, dtypes=dtypes, differentiable=False, **facts)


def filled(x: Any) -> Any:
    x[...] = True
    return x


def subscripts(label: str, key: Any, value_shape: Shape, *indices: Operand, **facts: Any) -> Iterator[Operation]:
    """Reading, writing and adding through one subscript of a 2 by 3 by 4 tensor. `key` may be a function of indices."""
    at = key if callable(key) else lambda: key

    def write(y: Any, value: Any, *given: Any) -> None:
        y[at(*given)] = value

    def add(y: Any, value: Any, *given: Any) -> None:
        y[at(*given)] += value

    yield row(f"Tensor.__getitem__/{label}", lambda xp, x, *given: x[at(*given)], CUBE, *indices, **facts)
    yield row(f"Tensor.__setitem__/{label}", changed(write), CUBE, value_shape, *indices, **facts)
    facts |= {"dtypes": NUMBERS, "tolerance": ROUNDED}
    yield row(f"Tensor.__setitem__/{label} +=", changed(add), CUBE, value_shape, *indices, **facts)


def mixed(name: str, first: DType, second: DType, result: DType) -> Operation:
    """Promotion between two dtypes."""
    operands = Operand(M), Operand(M, POSITIVE, second)
    return row(
        f"{name}/{first} and {second}", named(name), *operands, dtypes=(first,), tolerance=ROUNDED, result=result
    )


def either_infinite(x: Any, y: Any) -> Any:
    return np.isinf(x) | np.isinf(y)


def negative_integer_exponent(x: Any, y: Any) -> Any:
    return (y < 0) & (y.dtype.kind == "i")


PRODUCT: dict[str, Any] = {"dtypes": NUMBERS, "tolerance": ACCUMULATED}
NO_GRADIENT: dict[str, Any] = {"differentiable": False}
PAD = ((1, 2), (0, 1))

WITHOUT_ROW: set[str] = {"from_dlpack", "synchronize"}
"""The public functions that no row can describe. They have tests of their own."""

# fmt: off
ROWS = (
    # Creation.
    row("asarray/copy", named("asarray", copy=True), M, corners=[case(()), case((0, 3))]),
    created("asarray/list", lambda xp, x: xp.asarray([[1, 0], [0, 1]], dtype=x.dtype)),
    created("asarray/floats", lambda xp, x: xp.asarray([1.5, 2, True]), (float32,)),
    created("asarray/integers", lambda xp, x: xp.asarray([1, -2]), (int32,)),
    created("zeros", lambda xp, x: xp.zeros((2, 3), dtype=x.dtype)),
    created("zeros/default", lambda xp, x: xp.zeros(3), (float32,)),
    created("ones", lambda xp, x: xp.ones((2, 3), dtype=x.dtype)),
    created("ones/0-d", lambda xp, x: xp.ones((), dtype=x.dtype)),
    created("empty", lambda xp, x: filled(xp.empty((2, 3), dtype=x.dtype))),
    created("full", lambda xp, x: xp.full((2, 3), 7, dtype=x.dtype), NUMBERS),
    created("full/default", lambda xp, x: xp.full((2, 0), 0.5), (float32,)),
    created("zeros_like", named("zeros_like")),
    created("ones_like", named("ones_like")),
    created("empty_like", lambda xp, x: filled(xp.empty_like(x))),
    created("full_like", named("full_like", 7), NUMBERS),
    created("arange", lambda xp, x: xp.arange(2, 17, 3, dtype=x.dtype), NUMBERS),
    created("arange/down", lambda xp, x: xp.arange(5, -4, -2), (int32,)),
    created("arange/long", lambda xp, x: xp.arange(10_001), (int32,)),
    created("arange/empty", lambda xp, x: xp.arange(3, 1), (int32,)),
    created("arange/floats", lambda xp, x: xp.arange(0.5, 2, 0.2), (float32,), tolerance=ROUNDED),
    created("linspace", lambda xp, x: xp.linspace(1, 4, 8, dtype=x.dtype), FLOATS, tolerance=ROUNDED),
    created("linspace/open", lambda xp, x: xp.linspace(1, 4, 7, endpoint=False), (float32,), tolerance=ROUNDED),
    created("linspace/one", lambda xp, x: xp.linspace(1, 4, 1), (float32,)),
    created("eye", lambda xp, x: xp.eye(3, dtype=x.dtype)),
    created("eye/shifted", lambda xp, x: xp.eye(3, 5, k=-1, dtype=x.dtype)),

    # Casts and promotion.
    *(unary(f"astype/{to}", ALL, call=named("astype", to), reference=lambda x, to=to: references.cast(x, to),
            result=to, **NO_GRADIENT) for to in ALL),
    row("Tensor.astype", lambda xp, x: x.astype(float64), M, dtypes=(float16, float32), result=float64),
    mixed("add", int8, uint8, int16),
    mixed("add", int32, int64, int64),
    mixed("add", int32, bool_, int32),
    mixed("multiply", float16, float32, float32),
    mixed("multiply", float32, float64, float64),
    mixed("multiply", float16, int64, float16),
    mixed("divide", float32, int32, float32),
    row("multiply/Python float", named("multiply", 0.5), M, dtypes=NUMBERS),
    row("exp/integers", named("exp"), M, dtypes=INTEGERS, tolerance=ELEMENTARY, reference=lambda x: np.exp(x * 1.0)),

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
    unary("sign", NUMBERS, signed_zeros=False),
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

    # Reductions.
    *reductions("sum", ALL, ACCUMULATED, of_nothing=True),
    row("sum/no axes", named("sum", axis=()), M, dtypes=FLOATS),
    row("sum/dtype", named("sum", dtype=int32), M, dtypes=(bool_, int8, int32)),
    *reductions("mean", FLOATS, ACCUMULATED),
    *reductions("var", FLOATS, ACCUMULATED),
    row("var/correction", named("var", axis=0, correction=1), M, dtypes=FLOATS, tolerance=ACCUMULATED),
    *reductions("std", FLOATS, ACCUMULATED),
    row("std/correction", named("std", axis=0, correction=1), M, dtypes=FLOATS, tolerance=ACCUMULATED),
    *(row(f"logsumexp/{label}", named("logsumexp", **options), CUBE, dtypes=FLOATS, tolerance=ACCUMULATED,
          reference=functools.partial(references.logsumexp, **options),
          corners=[case((3, 300, 5)), case(Operand((3, 300, 5), Domain(900, 903)))])
      for label, options in {"all": {}, "axis": {"axis": 1, "keepdims": True}}.items()),
    row("logsumexp/not finite", named("logsumexp", axis=1), Operand((40, 2), NOT_FINITE), dtypes=FLOATS,
        tolerance=ACCUMULATED, reference=lambda x: np.log(np.exp(x).sum(1)), corners=[case((2, 0))], **NO_GRADIENT),
    *reductions("max", NUMBERS),
    *reductions("min", NUMBERS),
    *(each for name in ("argmax", "argmin") for each in reductions(name, NUMBERS, several_axes=False, **NO_GRADIENT)),
    *(row(f"{name}/ties", named(name, axis=1), Operand((3, 9), TIED), dtypes=FLOATS, **NO_GRADIENT)
      for name in ("argmax", "argmin")),
    *(each for name in ("any", "all") for each in reductions(name, ALL, of_nothing=True, **NO_GRADIENT)),

    # Matrices.
    row("matmul", named("matmul"), M, (4, 5), **PRODUCT,
        corners=[case((0, 4), (4, 5)), case((3, 0), (0, 5)), case((1, 1), (1, 1)), case((67, 19), (19, 35))]),
    row("matmul/batched", named("matmul"), (2, 1, 2, 3), (3, 3, 2), **PRODUCT,
        corners=[case(CUBE, (4, 2)), case(M, (2, 4, 2)), case((0, 3, 4), (4, 2))]),
    row("matmul/vectors", named("matmul"), (4,), (4,), **PRODUCT,
        corners=[case((4,), (4, 3)), case(M, (4,)), case((3,), CUBE), case(CUBE, (4,))]),
    row("matmul/own transpose", lambda xp, x: xp.matmul(x, x.T), M, **PRODUCT),
    row("matrix_transpose", named("matrix_transpose"), CUBE, corners=[case((0, 3))]),
    *(row(f"{name}/{k}", named(name, k=k), CUBE, corners=[case((4, 2)), case((0, 3))])
      for name, k in (("tril", 0), ("tril", -2), ("triu", 1), ("triu", -9))),
    row("Tensor.T", lambda xp, x: x.T, M),
    row("Tensor.mT", lambda xp, x: x.mT, CUBE),

    # Rearranging.
    row("reshape", named("reshape", (-1, 2)), CUBE, corners=[case((0, 3))]),
    row("reshape/0-d", named("reshape", ()), (1, 1)),
    row("reshape/copying", lambda xp, x: xp.reshape(x.T, (2, 6)), M),
    row("Tensor.reshape", lambda xp, x: x.reshape(4, 3), M),
    row("permute_dims", named("permute_dims", (2, 0, 1)), CUBE, corners=[case((2, 0, 4))]),
    row("moveaxis", named("moveaxis", 0, -1), CUBE),
    row("moveaxis/several", named("moveaxis", (0, 2), (1, 0)), CUBE),
    row("expand_dims", named("expand_dims", axis=-1), M, corners=[case(())]),
    row("expand_dims/several", named("expand_dims", axis=(0, 2)), M),
    row("squeeze", named("squeeze", axis=(0, -1)), (1, 3, 1), corners=[case((1, 1)), case((1, 0, 1))]),
    row("flip", named("flip"), M, corners=[case(()), case((0, 3))]),
    row("flip/axis", named("flip", axis=-2), CUBE),
    row("broadcast_to", named("broadcast_to", CUBE), (3, 1), corners=[case(()), case(CUBE)]),
    row("broadcast_to/empty", named("broadcast_to", (0, 4)), (1, 4)),
    row("concat", lambda xp, *parts: xp.concat(parts, axis=1), M, (3, 2), corners=[case(M), case((3, 0), M, (3, 1))]),
    row("concat/flat", lambda xp, *parts: xp.concat(parts, axis=None), M, (2,)),
    row("concat/repeated", lambda xp, x: xp.concat([x, x, x]), M),
    row("stack", lambda xp, *parts: xp.stack(parts, axis=-1), M, M, corners=[case((), (), ()), case((0,), (0,))]),
    row("pad", named("pad", PAD), M, corners=[case((0, 2))]),
    *[row(f"pad/{mode}", named("pad", ((1, 4), (5, 0)), mode), M) for mode in ("edge", "reflect", "symmetric", "wrap")],
    row("pad/value", named("pad", 1, constant_values=7), M, dtypes=NUMBERS),

    # Selecting.
    row("take", named("take", axis=1), M, index((7,), 4), corners=[case(M, index((0,), 4))]),
    row("take/vector", named("take"), (5,), index((9,), 5, int32)),
    row("take_along_axis", named("take_along_axis", axis=1), M, index((3, 6), 4),
        corners=[case(M, index((1, 2), 4)), case(M, index((3, 0), 4))]),
    row("take_along_axis/first", named("take_along_axis", axis=0), M, index((5, 4), 3)),
    row("boolean_mask", named("boolean_mask"), (6, 2), mask(6), reference=lambda x, keep: x[keep], traceable=False,
        corners=[case((0, 2), mask(0)), case((1031,), mask(1031))]),
    row("boolean_mask/axis", named("boolean_mask", axis=1), (2, 6), mask(6), reference=lambda x, keep: x[:, keep],
        traceable=False),
    *subscripts("integer", 1, (4,)),
    *subscripts("element", s_[1, -1, 2], ()),
    *subscripts("slices", s_[:, 1:, ::2], (2, 2, 2)),
    *subscripts("backwards", s_[::-1, -1, 3:0:-2], (2, 1)),
    *subscripts("past the end", s_[-9:9, 2:99], (1, 4)),
    *subscripts("nothing", s_[:, 2:1], (4,)),
    *subscripts("new axes", s_[None, ..., None, 1], (3, 1)),
    *subscripts("everything", ..., (2, 3, 4)),
    *subscripts("true", True, (4,)),
    *subscripts("list", s_[:, [2, 0, 2]], (2, 3, 4)),
    *subscripts("NumPy array", s_[..., np.array([[3, -1], [0, 1]])], (2, 2)),
    *subscripts("rows", lambda i: i, (5, 3, 4), index((5,), 2)),
    *subscripts("0-d tensor", lambda i: s_[:, i], (2, 4), index((), 3)),
    *subscripts("no rows", lambda i: i, (3, 4), index((0,), 2)),
    *subscripts("adjacent", lambda i, j: s_[:, i, j], (2, 3, 5), index((3, 1), 3), index((5,), 4, int32)),
    *subscripts("apart", lambda i, j: s_[i, 1:, j], (9, 2), index((9,), 2), index((9,), 4)),
    *subscripts("apart from an integer", lambda j: s_[0, ::-1, j], (5, 3), index((5,), 4)),
    *[
        # Filling with one value is the one use of a mask whose shapes do not depend on it.
        dataclasses.replace(each, traceable=each.name == "Tensor.__setitem__/mask")
        for each in subscripts("mask", lambda keep: keep, (), mask(*CUBE))
    ],
    *subscripts("mask of axes", lambda keep: s_[:, keep], (2, 1), mask(3, 4), traceable=False),
    *subscripts("mask and list", lambda keep: s_[[1], :, keep], (3,), mask(4), traceable=False),
    row("Tensor.__setitem__/number", changed(lambda y: operator.setitem(y, s_[1:, ::2], 1)), M, dtypes=NUMBERS),
    row("Tensor.__setitem__/overlapping", changed(lambda y: operator.setitem(y, s_[1:], y[:-1])), M),
)
# fmt: on
