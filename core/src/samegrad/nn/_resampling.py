"""Resize the axes after the batch and the channels, one at a time."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays.layouts import ShapeLike
from .._autograd import views
from .._autograd.linear import as_dtype, copy, reshape
from .._autograd.tensor import Tensor
from .._functions.conversion import asarray
from .._functions.indexing import take
from .._functions.operands import FLOATS, ORDERED, number, single, widened
from .._functions.settings import one_of
from ..contract import Shape
from ..contract.errors import InvalidValueError
from ._adaptive_pooling import adaptive_mean
from ._arguments import per_axis

_Floats = NDArray[Any]

# The number of spatial axes that each mode takes; None for any.
MODES = {"nearest": None, "nearest-exact": None, "area": None, "linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}


def interpolate(
    input: Tensor,
    size: ShapeLike | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize `(batch, channels, *size)` to a size, or by a factor.

    The modes are "nearest", "nearest-exact", "area", "linear", "bilinear", "bicubic" and "trilinear".

    >>> F.interpolate(sg.asarray([[[0.0, 4.0]]]), scale_factor=2, mode="linear").tolist()
    [[[0.0, 1.0, 3.0, 4.0]]]
    """
    nearest = one_of(mode, MODES, "mode").startswith("nearest")
    x = single("interpolate", input, ORDERED if nearest else FLOATS)
    if x.ndim < 3 or 0 in x.shape[2:] or MODES[mode] not in (None, x.ndim - 2):
        wanted = MODES[mode] or "1 or more"
        raise InvalidValueError(f"mode {mode!r} needs (batch, channels) and {wanted} axes of values, not {x.shape}")
    if align_corners is not None and MODES[mode] is None:
        raise InvalidValueError(f"align_corners has no meaning in the mode {mode!r}")
    if antialias and MODES[mode] != 2:
        raise InvalidValueError(f"antialias needs the mode 'bilinear' or 'bicubic', not {mode!r}")
    sizes, steps = _sizes_and_steps(x.shape[2:], size, scale_factor, bool(recompute_scale_factor))
    if mode == "area":
        return as_dtype(adaptive_mean(widened(x), sizes), x.dtype)
    y = x if nearest else widened(x)
    for axis, new, step in zip(range(2, x.ndim), sizes, steps, strict=True):
        old = x.shape[axis]
        if new == old and (step == 1 or antialias or mode not in ("nearest-exact", "bicubic")):
            continue  # PyTorch shifts an axis that keeps its length only in those two modes
        if nearest:
            y = _nearest(y, axis, new, step, 0.5 if mode == "nearest-exact" else 0)
        else:
            step = (old - 1) / max(new - 1, 1) * (new > 1) if align_corners else step
            taps = _averaging_taps if antialias else _interpolating_taps
            y = _weighted(y, axis, *taps(old, new, step, mode == "bicubic", bool(align_corners)))
    return copy(x) if y is x else as_dtype(y, x.dtype)


def _sizes_and_steps(
    old: Shape, size: ShapeLike | None, scale_factor: Any, recompute: bool
) -> tuple[Shape, list[float]]:
    """The new size, and along each axis how far apart in the input the new elements lie."""
    if (size is None) == (scale_factor is None):
        raise InvalidValueError("interpolate needs either size or scale_factor")
    if size is not None:
        if recompute:
            raise InvalidValueError("recompute_scale_factor has no meaning with a size")
        new = per_axis(size, len(old), "size")
    else:
        given = scale_factor if isinstance(scale_factor, Sequence) else [scale_factor] * len(old)
        factors = [float(number(factor, "scale_factor")) for factor in given]
        if len(factors) != len(old) or not all(1 <= n * by < math.inf for n, by in zip(old, factors, strict=True)):
            raise InvalidValueError(f"cannot scale the size {old} by {scale_factor}")
        new = tuple([math.floor(length * factor) for length, factor in zip(old, factors, strict=True)])
        if not recompute:
            return new, [1 / factor for factor in factors]
    return new, [before / after for before, after in zip(old, new, strict=True)]


def _nearest(x: Tensor, axis: int, new: int, step: float, offset: float) -> Tensor:
    old, before, after = x.shape[axis], x.shape[:axis], x.shape[axis + 1 :]
    # PyTorch rounds these products to float32, which decides between neighbours at a boundary.
    places = (np.arange(new, dtype=np.float32) + np.float32(offset)) * np.float32(step)
    indices = np.minimum(places.astype(np.int32), old - 1)
    if new % old or (indices != np.arange(new) // (new // old)).any():
        return take(x, indices, axis)
    repeated = views.broadcast(reshape(x, (*before, old, 1, *after)), (*before, old, new // old, *after))
    return reshape(copy(repeated), (*before, new, *after))


def _interpolating_taps(old: int, new: int, step: float, cubic: bool, aligned: bool) -> tuple[_Floats, _Floats]:
    places = np.arange(new) * step if aligned else (np.arange(new) + 0.5) * step - 0.5
    places = places if cubic else np.maximum(places, 0)
    indices = np.floor(places)[:, None] + (np.arange(-1, 3) if cubic else np.arange(2))
    shape = _cubic(-0.75) if cubic else _triangle
    return indices, shape(np.abs(indices - places[:, None]))


def _averaging_taps(old: int, new: int, step: float, cubic: bool, aligned: bool) -> tuple[_Floats, _Floats]:
    """The filter widens with the step, and what of it lies outside does not count."""
    width = max(step, 1)
    reach, centres = width * (2 if cubic else 1), (np.arange(new)[:, None] + 0.5) * step
    indices = np.floor(centres - reach + 0.5) + np.arange(math.ceil(2 * reach) + 1)
    shape = _cubic(-0.5) if cubic else _triangle
    weights = shape(np.abs(indices + 0.5 - centres) / width) * (indices >= 0) * (indices < old)
    return indices, weights / weights.sum(1, keepdims=True)


def _triangle(distance: _Floats) -> _Floats:
    return np.where(distance < 1, 1 - distance, 0)


def _cubic(a: float) -> Callable[[_Floats], _Floats]:
    """Keys' kernel."""
    return lambda d: np.where(d < 1, ((a + 2) * d - (a + 3)) * d * d + 1, a * (d - 1) * (d - 2) ** 2 * (d < 2))


def _weighted(x: Tensor, axis: int, indices: _Floats, weights: _Floats) -> Tensor:
    """Along an axis, for each row of indices, the sum of those elements times the row of weights."""
    taps = take(x, np.clip(indices, 0, x.shape[axis] - 1).astype(np.int32).T, axis)
    factors = asarray(weights.T.reshape(*weights.T.shape, *[1] * (x.ndim - axis - 1)), x.dtype, device=x.device)
    return (taps * factors).sum(axis)
