"""Rearrange tensors. The result is a view wherever NumPy's is."""

from collections.abc import Sequence

from .._arrays import layouts
from .._arrays.layouts import Axes, ShapeLike
from .._autograd import joining, linear, views
from .._autograd.tensor import Tensor
from ..contract import Shape
from ..contract.errors import InvalidTypeError, InvalidValueError
from .operands import promoted, single


def reshape(x: Tensor, /, shape: ShapeLike, *, copy: bool | None = None) -> Tensor:
    """The same elements in another shape, of which one length may be -1. A view, if strides allow it.

    >>> sg.reshape(sg.zeros((2, 1, 3)), (3, -1)).shape
    (3, 2)
    """
    x = single("reshape", x)
    shape = layouts.inferred_shape(shape, x.shape)
    result = None if copy else views.try_view(x, layouts.reshape, shape)
    if result is None and copy is False:
        raise InvalidValueError(f"this tensor's strides do not allow the shape {shape} without a copy")
    return linear.reshape(linear.copy(x), shape) if result is None else result


def permute_dims(x: Tensor, /, axes: Sequence[int]) -> Tensor:
    """A view with the axes in that order.

    >>> sg.permute_dims(sg.zeros((2, 1, 3)), (2, 0, 1)).shape
    (3, 2, 1)
    """
    x = single("permute", x)
    order = layouts.checked_axes(axes, x.ndim)
    if len(order) != x.ndim:
        hint = "; to exchange two, use .swapaxes()" if len(order) == 2 else ""
        raise InvalidValueError(f"{axes} is not an order of all {x.ndim} axes{hint}")
    return views.view(x, layouts.permute, order)


def matrix_transpose(x: Tensor, /) -> Tensor:
    """A view with the last two axes swapped.

    >>> sg.matrix_transpose(sg.zeros((2, 1, 3))).shape
    (2, 3, 1)
    """
    x = single("transpose", x)
    if x.ndim < 2:
        raise InvalidValueError(f"cannot transpose the matrices of a tensor of shape {x.shape}")
    return views.view(x, layouts.transpose)


def moveaxis(x: Tensor, source: ShapeLike, destination: ShapeLike, /) -> Tensor:
    """A view with some axes moved and the others in their order.

    >>> sg.moveaxis(sg.zeros((2, 1, 3)), 0, -1).shape
    (1, 3, 2)
    """
    x = single("move the axes of", x)
    old, new = layouts.checked_axes(source, x.ndim), layouts.checked_axes(destination, x.ndim)
    if len(old) != len(new):
        raise InvalidValueError(f"cannot move the axes {source} to {destination}: their numbers differ")
    order = [axis for axis in range(x.ndim) if axis not in old]
    for to, axis in sorted(zip(new, old, strict=True)):
        order.insert(to, axis)
    return views.view(x, layouts.permute, order)


def expand_dims(x: Tensor, /, axis: ShapeLike = 0) -> Tensor:
    """A view with new axes of length 1, at those positions of the result.

    >>> sg.expand_dims(sg.zeros(2), axis=-1).shape
    (2, 1)
    """
    x = single("expand", x)
    ndim = len(layouts.checked_shape(x.shape + (1,) * len(layouts.integers(axis, "an axis"))))
    new = layouts.checked_axes(axis, ndim)
    return views.view(x, layouts.subscript, [None if at in new else slice(None) for at in range(ndim)])


def squeeze(x: Tensor, /, axis: Axes = None) -> Tensor:
    """A view without those axes of length 1, or without all such.

    >>> sg.squeeze(sg.zeros((2, 1, 3)), axis=1).shape
    (2, 3)
    """
    x = single("squeeze", x)
    gone = [at for at in layouts.checked_axes(axis, x.ndim) if axis is not None or x.shape[at] == 1]
    if any(x.shape[at] != 1 for at in gone):
        raise InvalidValueError(f"cannot squeeze axis {axis} out of shape {x.shape}: its length is not 1")
    return views.view(x, layouts.subscript, [0 if at in gone else slice(None) for at in range(x.ndim)])


def flip(x: Tensor, /, axis: Axes = None) -> Tensor:
    """A view with those axes, or all, reversed.

    >>> sg.flip(sg.arange(3)).tolist()
    [2, 1, 0]
    """
    x = single("flip", x)
    axes = layouts.checked_axes(axis, x.ndim)
    return views.view(x, layouts.subscript, [slice(None, None, -1 if at in axes else 1) for at in range(x.ndim)])


def broadcast_to(x: Tensor, /, shape: ShapeLike) -> Tensor:
    """A view that repeats `x` along new axes and those of length 1. It cannot be written to.

    >>> sg.broadcast_to(sg.arange(2), (2, 2)).tolist()
    [[0, 1], [0, 1]]
    """
    return views.view(single("broadcast", x), layouts.broadcast, layouts.checked_shape(shape))


def concat(arrays: Sequence[Tensor], /, axis: int | None = 0) -> Tensor:
    """Join tensors along an axis, or with None, flattened.

    >>> sg.concat([sg.arange(2), sg.arange(1)]).tolist()
    [0, 1, 0]
    """
    parts = _parts("concatenate", arrays)
    if axis is None:
        return joining.concatenate([linear.reshape(part, (part.size,)) for part in parts], 0)
    first = parts[0]
    at = layouts.checked_axis(axis, max(part.ndim for part in parts))
    for part in parts:
        if part.ndim != first.ndim or any(n != first.shape[i] for i, n in enumerate(part.shape) if i != at):
            raise InvalidValueError(f"cannot concatenate shapes {first.shape} and {part.shape} along axis {axis}")
    return joining.concatenate(parts, at)


def stack(arrays: Sequence[Tensor], /, axis: int = 0) -> Tensor:
    """Join tensors of one shape along a new axis.

    >>> sg.stack([sg.arange(2), sg.arange(2)], axis=1).tolist()
    [[0, 0], [1, 1]]
    """
    parts = _parts("stack", arrays)
    for part in parts:
        if part.shape != parts[0].shape:
            raise InvalidValueError(f"cannot stack tensors of shapes {parts[0].shape} and {part.shape}")
    at = layouts.checked_axis(axis, parts[0].ndim + 1)
    return joining.concatenate([expand_dims(part, at) for part in parts], at)


def unstack(x: Tensor, /, axis: int = 0) -> tuple[Tensor, ...]:
    """A view of each slice along an axis.

    >>> [each.tolist() for each in sg.unstack(sg.eye(2, 3), axis=0)]
    [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]]
    """
    x = single("unstack", x)
    axis = layouts.checked_axis(axis, x.ndim)
    return tuple([along(x, axis, at) for at in range(x.shape[axis])])


def along(x: Tensor, axis: int, item: int | slice) -> Tensor:
    """The view that subscripts one axis."""
    return views.view(x, layouts.subscript, (*[slice(None)] * axis, item))


def resized(shape: Shape, axis: int, length: int) -> Shape:
    return (*shape[:axis], length, *shape[axis + 1 :])


def swapaxes(x: Tensor, axis1: int, axis2: int) -> Tensor:
    """A view in which two axes have changed places."""
    first, second = (layouts.checked_axis(axis, x.ndim) for axis in (axis1, axis2))
    return views.view(x, layouts.permute, [{first: second, second: first}.get(at, at) for at in range(x.ndim)])


def _parts(action: str, arrays: Sequence[Tensor]) -> list[Tensor]:
    if not isinstance(arrays, list | tuple):
        raise InvalidTypeError(f"cannot {action} a {type(arrays).__name__}; pass a list or tuple of tensors")
    if not arrays:
        raise InvalidValueError(f"cannot {action} no tensors")
    return promoted(action, arrays)
