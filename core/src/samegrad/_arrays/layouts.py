"""The rules of shapes, axes and views, on layouts alone."""

import functools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

from ..contract import Layout, Shape
from ..contract.errors import AxisError, InvalidTypeError, InvalidValueError, index_out_of_range
from ..kit.reshaping import reshape as reshape

Axes = int | Sequence[int] | None
ShapeLike = int | Sequence[int]

MAX_AXES = 32
_INT = frozenset({int})


def integer(value: Any, what: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        is_array = hasattr(value, "dtype") and getattr(value, "ndim", 0) > 0
        shown = f"an array of dtype {value.dtype} and shape {value.shape}" if is_array else repr(value)
        raise InvalidTypeError(f"{what} must be an integer, not {shown}") from None


def integers(values: Any, what: str) -> tuple[int, ...]:
    """A tuple from one integer or several."""
    if type(values) is tuple and _INT.issuperset(map(type, values)):
        return values
    several = isinstance(values, Iterable) and getattr(values, "ndim", 1) != 0
    return tuple([integer(value, what) for value in values]) if several else (integer(values, what),)


def checked_shape(shape: ShapeLike) -> Shape:
    lengths = integers(shape, "a length in a shape")
    if lengths and min(lengths) < 0:
        raise InvalidValueError(f"a shape cannot have a negative length: {lengths}")
    if len(lengths) > MAX_AXES:
        raise InvalidValueError(f"a tensor can have at most {MAX_AXES} axes, not {len(lengths)}")
    return lengths


def checked_axis(axis: int, ndim: int) -> int:
    axis = integer(axis, "an axis")
    if not -ndim <= axis < ndim:
        raise AxisError(f"axis {axis} is out of range for {ndim} axes")
    return axis % ndim


def checked_axes(axes: Axes, ndim: int) -> tuple[int, ...]:
    """Non-negative axes in the order given; all of them for None."""
    if axes is None:
        return tuple(range(ndim))
    if type(axes) is int and -ndim <= axes < ndim:
        return (axes % ndim,)
    checked = _checked_axes(integers(axes, "an axis"), ndim)
    if len(set(checked)) < len(checked):
        raise InvalidValueError(f"an axis is repeated in {axes}")
    return checked


@functools.lru_cache(maxsize=1024)
def _checked_axes(axes: tuple[int, ...], ndim: int) -> tuple[int, ...]:
    return tuple([checked_axis(axis, ndim) for axis in axes])


def broadcast_shapes(shapes: Sequence[Shape]) -> Shape | None:
    """The shape to which all of them broadcast, if there is one."""
    return _broadcast_shapes(*shapes)


@functools.lru_cache(maxsize=1024)
def _broadcast_shapes(*shapes: Shape) -> Shape | None:
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, length in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = length
            elif length not in (1, result[axis]):
                return None
    return tuple(result)


@functools.lru_cache(maxsize=1024)
def broadcast(layout: Layout, shape: Shape) -> Layout:
    extra = len(shape) - len(layout.shape)
    if extra < 0 or any(old not in (1, new) for old, new in zip(layout.shape, shape[extra:], strict=True)):
        raise InvalidValueError(f"cannot broadcast shape {layout.shape} to {shape}")
    kept = zip(layout.strides, layout.shape, shape[extra:], strict=True)
    return Layout(
        shape, (0,) * extra + tuple([stride if old == new else 0 for stride, old, new in kept]), layout.offset
    )


@functools.lru_cache(maxsize=1024)
def unbroadcast(layout: Layout) -> Layout:
    """Each element once: the axes that repeat it get length 1."""
    shape = tuple([length if stride else min(length, 1) for length, stride in zip(*layout[:2], strict=True)])
    return Layout(shape, layout.strides, layout.offset)


def permute(layout: Layout, axes: Sequence[int]) -> Layout:
    shape, strides, offset = layout
    return Layout(tuple([shape[axis] for axis in axes]), tuple([strides[axis] for axis in axes]), offset)


@functools.lru_cache(maxsize=1024)
def transpose(layout: Layout) -> Layout:
    """With the last two axes swapped."""
    shape, strides, offset = layout
    return Layout((*shape[:-2], shape[-1], shape[-2]), (*strides[:-2], strides[-1], strides[-2]), offset)


def diagonal(layout: Layout, first: int, second: int) -> Layout:
    """Where two axes have the same index. The first runs along that diagonal, and the second is gone."""
    shape, strides = list(layout.shape), list(layout.strides)
    shape[first], strides[first] = min(shape[first], shape[second]), strides[first] + strides[second]
    del shape[second], strides[second]
    return Layout(tuple(shape), tuple(strides), layout.offset)


def inferred_shape(shape: ShapeLike, old: Shape) -> Shape:
    """The target of a reshape, with its -1 worked out."""
    return _inferred_shape(integers(shape, "a length in a shape"), old)


@functools.lru_cache(maxsize=1024)
def _inferred_shape(lengths: tuple[int, ...], old: Shape) -> Shape:
    size, known = math.prod(old), math.prod(length for length in lengths if length != -1)
    result = lengths
    if lengths.count(-1) == 1 and known > 0:
        result = tuple([size // known if length == -1 else length for length in lengths])
    if math.prod(result) != size or any(length < 0 for length in result):
        raise InvalidValueError(f"cannot reshape a tensor of shape {old} to {lengths}")
    return checked_shape(result)


def through(window: Layout, layout: Layout) -> Layout | None:
    """Where a window of a dense copy of `layout` lies in the original, or None if strides cannot express that."""
    if layout.is_dense:
        return window.shifted(layout.offset)
    if not any(layout.strides):
        return Layout(window.shape, (0,) * len(window.shape), layout.offset)
    steps = Layout.dense(layout.shape).strides
    first = [window.offset // step % length for step, length in zip(steps, layout.shape, strict=True)]
    low, high, strides = first.copy(), first.copy(), []
    for length, stride in zip(window.shape, window.strides, strict=True):
        if length == 1 or not stride:
            strides.append(0)
            continue
        axis = next(axis for axis, step in enumerate(steps) if step <= abs(stride))
        move, rest = divmod(stride, steps[axis])
        (high if move > 0 else low)[axis] += move * (length - 1)
        if rest or low[axis] < 0 or high[axis] >= layout.shape[axis]:
            return None
        strides.append(move * layout.strides[axis])
    return Layout(window.shape, tuple(strides), layout.offset + sum(map(operator.mul, first, layout.strides)))


def subscript(layout: Layout, items: Sequence[int | slice | None]) -> Layout:
    """Basic indexing, with the ellipsis already spelt out. Axes after the last item stay whole."""
    shape, strides, offset = [], [], layout.offset
    axis = 0
    for item in items:
        if item is None:
            shape.append(1)
            strides.append(0)
            continue
        length, stride = layout.shape[axis], layout.strides[axis]
        axis += 1
        if isinstance(item, slice):
            picked = _positions(item, length)
            shape.append(len(picked))
            strides.append(stride * picked.step if len(picked) > 1 else stride)
            offset += picked.start * stride if picked else 0
        elif -length <= item < length:
            offset += item % length * stride
        else:
            raise index_out_of_range(item, length)
    return Layout((*shape, *layout.shape[axis:]), (*strides, *layout.strides[axis:]), offset)


def _positions(item: slice, length: int) -> range:
    try:
        return range(*item.indices(length))
    except TypeError:
        raise InvalidTypeError(f"the bounds and step of a slice must be integers or None: {item}") from None
    except ValueError:
        raise InvalidValueError("the step of a slice cannot be zero") from None
