"""Widen a tensor at its edges, in NumPy's modes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._arrays import dispatch, operations
from .._arrays.array import Array
from .._autograd import joining, linear, views
from .._autograd.primitive import Primitive
from .._autograd.tensor import Tensor
from ..contract import Shape
from ..contract.errors import InvalidTypeError, InvalidValueError
from . import logic, reductions
from .choosing import where
from .creation import linspace
from .elementary import floor, round
from .manipulation import along, flip, resized
from .operands import scalar, single
from .sorting import sort

Border = Callable[[Tensor, int, int, Any], Tensor]
"""Takes a tensor, an axis, a width and the mode's option, and gives what goes before the start of that axis."""


def _surrounded(x: Array, shape: Shape, inside: tuple[slice, ...], value: complex) -> Array:
    out = operations.full(value, x.spec.reshaped(shape))
    dispatch.call("copy", (x,), operations.subscript(out, *inside))
    return out


_pad = Primitive(_surrounded, lambda g, inside: g[inside], arguments="x shape inside value")


def _widest(x: Tensor) -> Tensor:
    """Integers in the most precise float that the device has."""
    wide = np.dtype("float64" if np.dtype("float64") in x.device.info.dtypes else "float32")
    return x if x.dtype.kind in "fc" else linear.as_dtype(x, wide)


def _constant(x: Tensor, axis: int, width: int, value: Any) -> Tensor:
    return linear.constant(scalar(value, "constant_values"), x._array.spec.reshaped(()))


def _ramp(x: Tensor, axis: int, width: int, end: Any) -> Tensor:
    edge, end = _widest(along(x, axis, slice(1))), scalar(end, "end_values")
    steps = linspace(0, width, width, dtype=edge.dtype, device=x.device, endpoint=False)
    ramp = linear.reshape(steps, resized((1,) * x.ndim, axis, width)) * ((edge - end) / width) + end
    return floor(ramp) if x.dtype.kind in "iu" else ramp


def _median(x: Tensor, axis: int, keepdims: bool) -> Tensor:
    ordered, length = sort(_widest(x), axis), x.shape[axis]
    middle = reductions.mean(along(ordered, axis, slice((length - 1) // 2, length // 2 + 1)), axis, keepdims=keepdims)
    return where(logic.isnan(along(ordered, axis, slice(-1, None))), np.nan, middle)


def _statistic(reduce: Callable[..., Tensor]) -> Border:
    def border(x: Tensor, axis: int, width: int, length: int | None) -> Tensor:
        value = reduce(along(x, axis, slice(length)), axis, keepdims=True)
        return round(value) if x.dtype.kind in "iu" else value

    return border


_BORDERS: dict[str, tuple[str, Border]] = {
    "constant": ("constant_values", _constant),
    "linear_ramp": ("end_values", _ramp),
    "maximum": ("stat_length", _statistic(reductions.max)),
    "minimum": ("stat_length", _statistic(reductions.min)),
    "mean": ("stat_length", _statistic(lambda x, axis, keepdims: _widest(x).mean(axis, keepdims=keepdims))),
    "median": ("stat_length", _statistic(_median)),
}
_COPYING = ("edge", "reflect", "symmetric", "wrap")


def pad(
    x: Tensor,
    /,
    pad_width: Any,
    mode: str = "constant",
    *,
    constant_values: Any = None,
    end_values: Any = None,
    stat_length: Any = None,
) -> Tensor:
    """Widen each axis by `(before, after)`. The widths and the options are given as for `numpy.pad`.

    The modes are "constant", with `constant_values` or else 0; "edge", "reflect", "symmetric" and "wrap";
    "linear_ramp", to `end_values` or else 0; and "maximum", "minimum", "mean" and "median", of the nearest
    `stat_length` values or else all.

    >>> sg.pad(sg.arange(1, 3), (1, 2)).tolist()
    [0, 1, 2, 0, 0]
    """
    x = single("pad", x)
    widths = _counts(pad_width, x.ndim, "pad_width", least=0)
    shape = tuple([n + sum(pair) for pair, n in zip(widths, x.shape, strict=True)])
    dispatch.check_fits(x._array.spec.reshaped(shape))
    options = _options(mode, x.ndim, constant_values=constant_values, end_values=end_values, stat_length=stat_length)
    if mode == "constant" and np.ndim(constant_values) == 0:
        inside = tuple([slice(before, before + n) for (before, _), n in zip(widths, x.shape, strict=True)])
        return _pad(x, shape, inside, scalar(0 if constant_values is None else constant_values, "constant_values"))
    result = x
    for axis, pair in enumerate(widths):
        if not any(pair):
            continue
        if not x.shape[axis] and mode != "constant":
            raise InvalidValueError(f"cannot pad the empty axis {axis} in the mode {mode!r}")
        if mode in _COPYING:
            result = result[(*[slice(None)] * axis, np.pad(np.arange(x.shape[axis]), pair, mode))]  # type: ignore[call-overload]
        else:
            result = _bordered(result, axis, pair, _BORDERS[mode][1], options[axis])
    return linear.copy(x) if result is x else result


def _bordered(x: Tensor, axis: int, widths: list[int], border: Border, options: list[Any]) -> Tensor:
    def side(y: Tensor, at: int) -> Tensor:
        values = linear.as_dtype(border(y, axis, widths[at], options[at]), x.dtype)
        return views.broadcast(values, resized(x.shape, axis, widths[at]))

    before = [side(x, 0)] if widths[0] else []
    after = [flip(side(flip(x, axis), 1), axis)] if widths[1] else []
    return joining.concatenate([*before, x, *after], axis)


def _options(mode: str, ndim: int, **given: Any) -> list[list[Any]]:
    """The mode's one option, for each side of each axis."""
    if mode not in (*_BORDERS, *_COPYING):
        raise InvalidValueError(f"pad has the modes {', '.join([*_BORDERS, *_COPYING])}; not {mode!r}")
    own = _BORDERS[mode][0] if mode in _BORDERS else ""
    for name, value in given.items():
        if value is not None and name != own:
            raise InvalidValueError(f"the mode {mode!r} of pad takes no {name}")
    value = given.get(own)
    if value is None:
        return [[None if own == "stat_length" else 0] * 2] * ndim
    return _counts(value, ndim, own, least=1) if own == "stat_length" else [*_pairs(value, ndim, own).tolist()]


def _holds_floats(value: Any) -> bool:
    """Whether it holds a tensor that could have a gradient, which NumPy would drop."""
    if isinstance(value, list | tuple):
        return any(map(_holds_floats, value))
    return isinstance(value, Tensor) and value.dtype.kind in "fc"


def _pairs(values: Any, ndim: int, name: str) -> Any:
    if _holds_floats(values):
        raise InvalidTypeError(f"{name} must hold numbers, not tensors; to pad with a tensor, use concat")
    try:
        return np.broadcast_to(values if ndim else 0, (ndim, 2))
    except ValueError:
        raise InvalidValueError(f"{name} needs (before, after) for each of {ndim} axes, not {values}") from None


def _counts(values: Any, ndim: int, name: str, least: int) -> list[list[int]]:
    pairs = _pairs(values, ndim, name)
    if pairs.dtype.kind not in "iu":
        raise InvalidTypeError(f"{name} must hold integers, not {values!r}")
    if (pairs < least).any():
        raise InvalidValueError(f"{name} cannot be {'zero or ' * least}negative: {values}")
    listed: list[list[int]] = pairs.tolist()
    return listed
