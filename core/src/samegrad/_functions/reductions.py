"""Reductions. `axis` is one axis, several, or None for all; `keepdims` leaves them with length 1."""

import math

from .._arrays import dispatch, layouts, operations, promotion
from .._arrays.array import Array
from .._arrays.layouts import Axes
from .._arrays.operations import elementwise as apply
from .._arrays.promotion import DTypeLike, checked_dtype
from .._autograd import linear
from .._autograd.primitive import Primitive
from .._autograd.tensor import Tensor, wrap
from ..contract import Layout
from ..contract.errors import InvalidTypeError, InvalidValueError
from . import logic
from .choosing import where
from .elementary import sqrt
from .operands import FLOATS, INEXACT, ORDERED, number, single, widened


def sorted_axes(x: Tensor, axis: Axes) -> tuple[int, ...]:
    return tuple(sorted(layouts.checked_axes(axis, x.ndim)))


def _filled_axes(x: Tensor, axis: Axes, what: str) -> tuple[int, ...]:
    axes = sorted_axes(x, axis)
    if not _count(x, axes):
        raise InvalidValueError(f"there is no {what} of nothing: the shape is {x.shape} and the axes are {axes}")
    return axes


def _count(x: Tensor, axes: tuple[int, ...]) -> int:
    return math.prod([x.shape[axis] for axis in axes])


def _reversed_order(x: Array) -> Array:
    return apply("negative", x) if x.spec.floating else logic.bitwise_invert(wrap(x))._array


def _attained(x: Tensor, extreme: Tensor, axes: tuple[int, ...]) -> Tensor:
    """Where `x` has its extreme. If there is a NaN, the extreme is NaN."""
    equal = x == linear.spread(extreme, axes, x.shape)
    return equal | logic.isnan(x) if x.dtype.kind == "f" else equal


def _shared_by_ties(g: Tensor, x: Tensor, out: Tensor, axes: tuple[int, ...]) -> Tensor:
    ties, wide = _attained(x, out, axes), widened(g)
    share = wide / linear.reshape(linear.sum_over(linear.as_dtype(ties, wide.dtype), axes, False), g.shape)
    return where(ties, linear.spread(linear.as_dtype(share, g.dtype), axes, x.shape), 0)


_max = Primitive(
    lambda x, axes, keepdims: operations.reduce("max", x, axes, keepdims), _shared_by_ties, arguments="x axes keepdims"
)
_min = Primitive(
    lambda x, axes, keepdims: _reversed_order(operations.reduce("max", _reversed_order(x), axes, keepdims)),
    _shared_by_ties,
    arguments="x axes keepdims",
)


def accumulating(action: str, x: Tensor, dtype: DTypeLike | None) -> Tensor:
    """`x` in the dtype of its sum or product."""
    x = single(action, x)
    dtype = promotion.summed_dtype(x.dtype, x.device) if dtype is None else checked_dtype(dtype)
    if dtype.kind == "b":
        raise InvalidTypeError(f"cannot {action} in bool; use any() or all()")
    return linear.as_dtype(x, dtype)


def sum(x: Tensor, /, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False) -> Tensor:
    """The sum. Booleans and integers are summed in the widest integer dtype of their sign.

    >>> sg.sum(sg.asarray([[1.0, 2.0], [3.0, 6.0]]), axis=0).tolist()
    [4.0, 8.0]
    """
    x = accumulating("sum", x, dtype)
    return linear.sum_over(x, sorted_axes(x, axis), keepdims)


def count_nonzero(x: Tensor, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """How many values are not zero.

    >>> sg.count_nonzero(sg.arange(3)).item()
    2
    """
    return sum(logic.truth(single("count", x)), axis, keepdims=keepdims)


def mean(x: Tensor, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The mean. Integers give float32, and the mean of nothing is NaN.

    >>> sg.mean(sg.asarray([[1.0, 2.0], [3.0, 6.0]]), axis=0).tolist()
    [2.0, 4.0]
    """
    x = single("average", x, INEXACT)
    axes = sorted_axes(x, axis)
    return linear.as_dtype(linear.sum_over(widened(x), axes, keepdims) / _count(x, axes), x.dtype)


def var(x: Tensor, /, axis: Axes = None, *, correction: float = 0, keepdims: bool = False) -> Tensor:
    """The variance: the sum of squared deviations over `count - correction`.

    >>> sg.var(sg.asarray([[1.0, 2.0], [3.0, 6.0]]), axis=0).tolist()
    [1.0, 4.0]
    """
    x = single("take the variance of", x, FLOATS)
    wide, axes = widened(x), sorted_axes(x, axis)
    freedom = _count(x, axes) - number(correction, "correction")
    squares = linear.sum_over((wide - mean(wide, axes, keepdims=True)) ** 2, axes, keepdims)
    return linear.as_dtype(squares / (freedom if freedom > 0 else math.nan), x.dtype)


def std(x: Tensor, /, axis: Axes = None, *, correction: float = 0, keepdims: bool = False) -> Tensor:
    """The root of the variance. Where it is zero, so is its gradient.

    >>> sg.std(sg.asarray([[1.0, 2.0], [3.0, 6.0]]), axis=0).tolist()
    [1.0, 2.0]
    """
    x = single("take the deviation of", x, FLOATS)
    variance = var(widened(x), axis, correction=correction, keepdims=keepdims)
    flat = variance == 0
    return linear.as_dtype(where(flat, 0, sqrt(where(flat, 1, variance))), x.dtype)


def max(x: Tensor, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The largest value, or NaN if there is one. Ties share the gradient evenly.

    >>> sg.max(sg.asarray([[1.0, 2.0], [3.0, 6.0]]), axis=0).tolist()
    [3.0, 6.0]
    """
    x = single("compare", x, ORDERED)
    return _max(x, _filled_axes(x, axis, "maximum"), keepdims)


def min(x: Tensor, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """The smallest value, or NaN if there is one. Ties share the gradient evenly.

    >>> sg.min(sg.asarray([[1.0, 2.0], [3.0, 6.0]]), axis=0).tolist()
    [1.0, 2.0]
    """
    x = single("compare", x, ORDERED)
    return _min(x, _filled_axes(x, axis, "minimum"), keepdims)


def argmax(x: Tensor, /, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    """The first position of the largest value, or of a NaN. Without an axis, in the flattened tensor.

    >>> sg.argmax(sg.asarray([[1.0, 2.0], [3.0, 6.0]]), axis=0).tolist()
    [1, 1]
    """
    return _first_extreme(_max, single("compare", x, ORDERED), axis, keepdims)


def argmin(x: Tensor, /, axis: int | None = None, *, keepdims: bool = False) -> Tensor:
    """The first position of the smallest value, or of a NaN. Without an axis, in the flattened tensor.

    >>> sg.argmin(sg.asarray([[1.0, 2.0], [3.0, 6.0]]), axis=0).tolist()
    [0, 0]
    """
    return _first_extreme(_min, single("compare", x, ORDERED), axis, keepdims)


def any(x: Tensor, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Whether some value is not zero.

    >>> sg.any(sg.arange(2)).tolist()
    True
    """
    x = logic.truth(single("test", x))
    return wrap(operations.reduce("max", x._array, sorted_axes(x, axis), keepdims))


def all(x: Tensor, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """Whether no value is zero.

    >>> sg.all(sg.arange(2)).tolist()
    False
    """
    return ~any(logic.logical_not(single("test", x)), axis, keepdims=keepdims)


def _first_extreme(extreme: Primitive, x: Tensor, axis: int | None, keepdims: bool) -> Tensor:
    axes = _filled_axes(x, None if axis is None else layouts.integer(axis, "axis"), "extreme")
    x, count = wrap(x._array), _count(x, axes)
    strides = x._array.spec.dense.strides if axis is None else tuple([int(at in axes) for at in range(x.ndim)])
    countdown = apply("subtract", count, operations.arange(count, x.device))
    scores = dispatch.view(countdown, Layout(x.shape, strides))
    hits = _attained(x, extreme(x, axes, True), axes)
    return wrap(
        apply("subtract", count, operations.reduce("max", apply("where", hits._array, scores, 0), axes, keepdims))
    )
