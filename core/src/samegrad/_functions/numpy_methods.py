"""The tensor's methods whose arguments are NumPy's, and not those of a function of the Array API."""

from typing import Any

from .._arrays import layouts
from .._arrays.layouts import Axes
from .._arrays.promotion import DTypeLike
from .._autograd import linear, views
from .._autograd.tensor import Tensor
from ..contract.errors import InvalidValueError
from . import elementary, logic, manipulation, products, reductions, running, sorting
from .choosing import where
from .operands import as_tensors, widened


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
    x[...] = sorting.sort(x, axis)


def cumsum(x: Tensor, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """The running sum along an axis, or of the flattened tensor."""
    return running.cumulative_sum(ravel(x) if axis is None else x, axis, dtype=dtype)


def cumprod(x: Tensor, axis: int | None = None, dtype: DTypeLike | None = None) -> Tensor:
    """The running product along an axis, or of the flattened tensor."""
    return running.cumulative_prod(ravel(x) if axis is None else x, axis, dtype=dtype)


def var(x: Tensor, axis: Axes = None, *, correction: float = 0, ddof: float = 0, keepdims: bool = False) -> Tensor:
    """`samegrad.var`. `ddof` is NumPy's name for `correction`."""
    return reductions.var(x, axis, correction=_either(correction, ddof), keepdims=keepdims)


def std(x: Tensor, axis: Axes = None, *, correction: float = 0, ddof: float = 0, keepdims: bool = False) -> Tensor:
    """`samegrad.std`. `ddof` is NumPy's name for `correction`."""
    return reductions.std(x, axis, correction=_either(correction, ddof), keepdims=keepdims)


def round(x: Tensor, decimals: int = 0) -> Tensor:
    """Round to so many decimal places, and ties to even."""
    decimals = layouts.integer(decimals, "decimals")
    if not decimals or (decimals > 0 and x.dtype.kind in "iu"):
        return elementary.round(x)
    if x.dtype.kind in "iu":
        step: int = 10**-decimals
        below, rest = x // step, x % step
        return (below + ((rest > step // 2) | ((rest == step // 2) & (below % 2 == 1)))) * step
    wide, factor = widened(x), 10.0 ** min(abs(decimals), 308)
    rounded = elementary.round(wide * factor) / factor if decimals > 0 else elementary.round(wide / factor) * factor
    return where(logic.isfinite(rounded), linear.as_dtype(rounded, x.dtype), x)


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


def _either(correction: float, ddof: float) -> float:
    if correction and ddof:
        raise InvalidValueError("correction and ddof are two names for one argument; give one of them")
    return correction or ddof


METHODS = (reshape, transpose, flatten, copy, ravel, fill, sort, cumsum, cumprod, var, std, round, dot, diagonal, trace)
