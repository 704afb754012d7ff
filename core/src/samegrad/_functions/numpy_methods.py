"""The tensor's methods whose arguments are NumPy's, and not those of a function of the Array API.

`numpy.sum(x)` and its like call the method with `out=None`. By taking that, they give a tensor and keep its gradient.
"""

from collections.abc import Callable
from typing import Any

from .._arrays import layouts
from .._arrays.layouts import Axes
from .._arrays.promotion import DTypeLike, checked_dtype
from .._autograd import linear, mutation, views
from .._autograd.tensor import Tensor
from ..contract.errors import InvalidTypeError, InvalidValueError
from . import choosing, elementary, logic, manipulation, products, reductions, running, sorting
from .operands import Operand, as_tensors, widened


def reshape(x: Tensor, *shape: Any, copy: bool | None = None) -> Tensor:
    """`samegrad.reshape`, with the lengths in a tuple or one by one."""
    return manipulation.reshape(x, shape[0] if len(shape) == 1 else shape, copy=copy)


def transpose(x: Tensor, *axes: Any) -> Tensor:
    """A view with all axes in that order, or reversed, as in NumPy."""
    order = axes[0] if len(axes) == 1 else axes or None
    return manipulation.permute_dims(x, range(x.ndim)[::-1] if order is None else order)


def flatten(x: Tensor) -> Tensor:
    """A copy with one axis."""
    return manipulation.reshape(x, -1, copy=True)


def copy(x: Tensor) -> Tensor:
    """A dense copy, through which gradients flow back."""
    return linear.copy(x)


def ravel(x: Tensor) -> Tensor:
    """The elements along one axis: a view, if strides allow it."""
    return manipulation.reshape(x, -1)


def fill(x: Tensor, value: Any) -> None:
    """Set every element, in place."""
    x[...] = value


def sort(x: Tensor, axis: int = -1) -> None:
    """Sort in place, as in NumPy. `samegrad.sort` returns a new tensor."""
    mutation.write(x, sorting.sort(x, axis), revises=True)


def cumsum(x: Tensor, axis: int | None = None, dtype: DTypeLike | None = None, *, out: None = None) -> Tensor:
    """The running sum along an axis, or of the flattened tensor."""
    _refuse(out)
    return running.cumulative_sum(ravel(x) if axis is None else x, axis, dtype=dtype)


def cumprod(x: Tensor, axis: int | None = None, dtype: DTypeLike | None = None, *, out: None = None) -> Tensor:
    """The running product along an axis, or of the flattened tensor."""
    _refuse(out)
    return running.cumulative_prod(ravel(x) if axis is None else x, axis, dtype=dtype)


def clip(x: Tensor, min: Operand | None = None, max: Operand | None = None, *, out: None = None) -> Tensor:
    """`samegrad.clip`."""
    _refuse(out)
    return choosing.clip(x, min, max)


def round(x: Tensor, decimals: int = 0, *, out: None = None) -> Tensor:
    """Round to so many decimal places, and ties to even."""
    _refuse(out)
    decimals = layouts.integer(decimals, "decimals")
    if not decimals or (decimals > 0 and x.dtype.kind in "iu"):
        return elementary.round(x)
    if x.dtype.kind in "iu":
        step: int = 10**-decimals
        below, rest = x // step, x % step
        return (below + ((rest > step // 2) | ((rest == step // 2) & (below % 2 == 1)))) * step
    wide, factor = widened(x), 10.0 ** min(abs(decimals), 308)
    rounded = elementary.round(wide * factor) / factor if decimals > 0 else elementary.round(wide / factor) * factor
    return choosing.where(logic.isfinite(rounded), linear.as_dtype(rounded, x.dtype), x)


def dot(x: Tensor, other: Any) -> Tensor:
    """The sum of products over the last axis of this tensor and the last but one, or only, axis of the other."""
    x, y = as_tensors("multiply", (x, other))
    return products.tensordot(x, y, (-1, -min(y.ndim, 2))) if x.ndim and y.ndim else x * y


def diagonal(x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """A view of the diagonal of two axes that is `offset` above the main one. It becomes the last axis."""
    offset, planes = layouts.integer(offset, "offset"), manipulation.moveaxis(x, (axis1, axis2), (-2, -1))
    return views.view(planes[..., max(-offset, 0) :, max(offset, 0) :], layouts.diagonal, -2, -1)


def trace(x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """The sum of `diagonal`."""
    return reductions.sum(diagonal(x, offset, axis1, axis2), -1)


def mean(
    x: Tensor, axis: Axes = None, *, dtype: DTypeLike | None = None, out: None = None, keepdims: bool = False
) -> Tensor:
    """`samegrad.mean`, of the values cast to `dtype` if that is given."""
    _refuse(out)
    return reductions.mean(x if dtype is None else _inexact(x, dtype), axis, keepdims=keepdims)


def _search(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def method(x: Tensor, axis: Axes = None, *, out: None = None, keepdims: bool = False) -> Tensor:
        _refuse(out)
        return function(x, axis, keepdims=keepdims)

    return _named_after(function, method)


def _total(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def method(
        x: Tensor, axis: Axes = None, *, dtype: DTypeLike | None = None, out: None = None, keepdims: bool = False
    ) -> Tensor:
        if out is not None:  # a sum ends most eager steps, so it is spared the call
            _refuse(out)
        return function(x, axis, dtype=dtype, keepdims=keepdims)

    return _named_after(function, method)


def _spread(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def method(
        x: Tensor,
        axis: Axes = None,
        *,
        dtype: DTypeLike | None = None,
        out: None = None,
        correction: float = 0,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Tensor:
        _refuse(out)
        if correction and ddof:
            raise InvalidValueError("correction and ddof are two names for one argument; give one of them")
        x = x if dtype is None else _inexact(x, dtype)
        return function(x, axis, correction=correction or ddof, keepdims=keepdims)

    return _named_after(function, method, " `ddof` is NumPy's name for `correction`.")


def _named_after(
    function: Callable[..., Tensor], method: Callable[..., Tensor], remark: str = ""
) -> Callable[..., Tensor]:
    method.__name__, method.__qualname__ = function.__name__, f"Tensor.{function.__name__}"
    method.__doc__ = f"`samegrad.{function.__name__}`.{remark}"
    return method


def _inexact(x: Tensor, dtype: DTypeLike) -> Tensor:
    checked = checked_dtype(dtype)
    if checked.kind not in "fc":
        raise InvalidTypeError(f"cannot average in {checked}; name a float dtype")
    return linear.as_dtype(x, checked)


def _refuse(out: object) -> None:
    if out is not None:  # a ValueError, since after a TypeError NumPy tries again on a copy, which has no gradient
        raise InvalidValueError("out must be None; to store a result, write out[...] = result")


METHODS: tuple[Callable[..., Any], ...] = (
    *(reshape, transpose, flatten, copy, ravel, fill, sort, cumsum, cumprod, clip, round, dot, diagonal, trace, mean),
    *map(_search, (reductions.max, reductions.min, reductions.argmax, reductions.argmin)),
    *map(_search, (reductions.any, reductions.all)),
    *map(_total, (reductions.sum, running.prod)),
    *map(_spread, (reductions.var, reductions.std)),
)
