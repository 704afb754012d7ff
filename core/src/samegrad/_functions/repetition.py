"""Repeat and rotate the elements of tensors."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from .._arrays import dispatch, layouts
from .._arrays.layouts import Axes, ShapeLike
from .._autograd import joining, linear, views
from .._autograd.tensor import Tensor
from ..contract import Shape
from ..contract.errors import InvalidTypeError, InvalidValueError
from .manipulation import along, broadcast_to, resized
from .operands import common_shape, placed, single


def broadcast_shapes(*shapes: ShapeLike) -> Shape:
    """The shape to which all of these broadcast.

    >>> sg.broadcast_shapes((2, 1), (3,))
    (2, 3)
    """
    result = layouts.broadcast_shapes([layouts.checked_shape(shape) for shape in shapes])
    if result is None:
        raise InvalidValueError(f"the shapes {' and '.join(map(str, shapes))} do not broadcast")
    return result


def broadcast_arrays(*arrays: Tensor) -> tuple[Tensor, ...]:
    """Views of the tensors that have one shape.

    >>> [each.shape for each in sg.broadcast_arrays(sg.ones((2, 1)), sg.ones(3))]
    [(2, 3), (2, 3)]
    """
    tensors = _on_one_device("broadcast", arrays)
    shape = common_shape("broadcast", tensors)
    return tuple([broadcast_to(x, shape) for x in tensors])


def meshgrid(*arrays: Tensor, indexing: Literal["xy", "ij"] = "xy") -> tuple[Tensor, ...]:
    """The coordinates of a grid. Each vector runs along an axis of its own, and "xy" swaps the first two axes.

    >>> [each.tolist() for each in sg.meshgrid(sg.arange(2), sg.asarray([7]))]
    [[[0, 1]], [[7, 7]]]
    """
    if indexing not in ("xy", "ij"):
        raise InvalidValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    vectors = _on_one_device("make a grid of", arrays)
    axes = [1, 0, *range(2, len(vectors))] if indexing == "xy" and len(vectors) > 1 else range(len(vectors))
    lines = [linear.reshape(x, resized((1,) * len(axes), axis, x.size)) for x, axis in zip(vectors, axes, strict=True)]
    return tuple(map(linear.copy, broadcast_arrays(*lines)))


def tile(x: Tensor, repetitions: ShapeLike, /) -> Tensor:
    """The whole of `x`, so many times along each axis. The two are aligned at their last axes.

    >>> sg.tile(sg.arange(2), (2, 2)).tolist()
    [[0, 1, 0, 1], [0, 1, 0, 1]]
    """
    x, counts = single("tile", x), layouts.checked_shape(repetitions)
    ndim = max(x.ndim, len(counts))
    pairs = list(zip((1,) * (ndim - len(counts)) + counts, (1,) * (ndim - x.ndim) + x.shape, strict=True))
    return _repeated(x, [(count, length, 1) for count, length in pairs])


def repeat(x: Tensor, repeats: int | Sequence[int] | Tensor, /, axis: int | None = None) -> Tensor:
    """Each slice along an axis, or without one each element, so many times in a row: one count, or one for each.

    Counts in a tensor set the result's shape, so `jit` cannot trace them.

    >>> sg.repeat(sg.asarray([5, 7]), sg.asarray([1, 2])).tolist()
    [5, 7, 7]
    """
    x = single("repeat", x)
    if axis is None:
        x, axis = linear.reshape(x, (x.size,)), 0
    axis = layouts.checked_axis(axis, x.ndim)
    length = x.shape[axis]
    if isinstance(repeats, Tensor):
        placed("repeat", (x, repeats))
        if repeats.dtype.kind not in "iu":
            raise InvalidTypeError(f"the counts to repeat by must be integers, not {repeats.dtype}")
    counts = layouts.integers(repeats.tolist() if isinstance(repeats, Tensor) else repeats, "a count to repeat by")
    if len(counts) not in (1, length):
        raise InvalidValueError(f"cannot repeat {length} slices by {len(counts)} counts")
    if min(counts, default=0) < 0:
        raise InvalidValueError(f"cannot repeat a slice {min(counts)} times")
    if len(counts) == 1:
        return _repeated(x, [(1, n, counts[0] if at == axis else 1) for at, n in enumerate(x.shape)])
    dispatch.check_fits(x._array.spec.reshaped(resized(x.shape, axis, sum(counts))))
    return x[(*[slice(None)] * axis, np.repeat(np.arange(length), counts))]


def roll(x: Tensor, /, shift: ShapeLike, axis: Axes = None) -> Tensor:
    """The elements moved on along some axes, or the flattened tensor. What leaves at the end comes in at the start.

    >>> sg.roll(sg.arange(4), 1).tolist()
    [3, 0, 1, 2]
    """
    x = single("roll", x)
    if axis is None:
        return linear.reshape(roll(linear.reshape(x, (x.size,)), shift, 0), x.shape)
    shifts, axes = layouts.integers(shift, "a shift"), layouts.integers(axis, "an axis")
    if len(shifts) != len(axes) and 1 not in (len(shifts), len(axes)):
        raise InvalidValueError(f"cannot roll the axes {axis} by {shift}: their numbers differ")
    result = x
    for step in range(len(axes) if len(shifts) == 1 else len(shifts)):
        at = layouts.checked_axis(axes[step % len(axes)], x.ndim)
        if cut := -shifts[step % len(shifts)] % (x.shape[at] or 1):
            result = joining.concatenate([along(result, at, slice(cut, None)), along(result, at, slice(cut))], at)
    return linear.copy(x) if result is x else result


def _repeated(x: Tensor, axes: Sequence[tuple[int, int, int]]) -> Tensor:
    """For each axis: how often it repeats as a whole, its length in `x`, and how often each entry repeats."""
    factors = [(n, n if at == 1 else 1) for axis in axes for at, n in enumerate(axis) if n != 1]
    spread = views.broadcast(linear.reshape(x, tuple([own for _, own in factors])), tuple([n for n, _ in factors]))
    return linear.reshape(linear.copy(spread), tuple([whole * length * each for whole, length, each in axes]))


def _on_one_device(action: str, arrays: Sequence[Tensor]) -> list[Tensor]:
    return [single(action, x) for x in placed(action, arrays)[1]]
