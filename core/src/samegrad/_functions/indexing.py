"""Read and write through subscripts."""

import math
from typing import Any

from .._arrays import layouts, operations
from .._autograd import linear, mutation, views
from .._autograd.tape import recording
from .._autograd.tensor import Tensor, wrap
from ..contract import Shape
from ..contract.errors import AxisError, DeviceError, InvalidTypeError, InvalidValueError
from . import logic
from .choosing import where
from .conversion import asarray, from_data
from .operands import is_scalar, placed, scalar, single
from .subscripts import select


def getitem(x: Tensor, key: Any) -> Tensor:
    """`x[key]`: a view, unless the key holds arrays."""
    if type(key) is int and x._array.spec.shape:
        return views.view(x, layouts.subscript, (key,))
    selection = select(x, key)
    if not selection.indices:
        return selection.view
    rows = views.gather(selection.view, selection.indices, recording.get())
    result = linear.reshape(rows, (*selection.shape, *selection.rest))
    return views.view(result, layouts.permute, selection.order) if selection.at else result


def setitem(x: Tensor, key: Any, value: Any) -> None:
    """`x[key] = value`. Where an index repeats, the last write wins."""
    values = _assignable(value, x)
    if _fills(values, key, x) and not mutation.is_off_the_record(x):
        # No shape here depends on the mask's values, so it can be compiled. But it rewrites the other elements too,
        # which keep their gradient only if that is recorded.
        mask = linear.reshape(key, key.shape + (1,) * (x.ndim - key.ndim))
        mutation.write(x, where(mask, _fitted(values, x.shape[key.ndim :]), x))
        return
    selection = select(x, key)
    if selection.indices:
        unfolded, order = (*selection.shape, *selection.rest), selection.order
        values = _fitted(values, tuple([unfolded[axis] for axis in order]))
        values = views.view(values, layouts.permute, sorted(range(len(order)), key=order.__getitem__))
        values = linear.reshape(values, (math.prod(selection.shape), *selection.rest))
    elif _is_in_place(values, selection.view):
        return
    else:
        values = _fitted(values, selection.view.shape)
    mutation.write(selection.view, values, selection.indices)


def take(x: Tensor, indices: Any, /, axis: int | None = None) -> Tensor:
    """The slices at those positions along an axis, or without one, the elements of the flattened tensor.

    >>> sg.take(sg.asarray([10, 20, 30]), sg.asarray([2, 0, -1])).tolist()
    [30, 10, 30]
    """
    x = single("take from", x)
    indices = _integers(indices, x)
    if axis is None:
        x, axis = linear.reshape(x, (x.size,)), 0
    return getitem(x, (*[slice(None)] * layouts.checked_axis(axis, x.ndim), indices))


def take_along_axis(x: Tensor, indices: Tensor, /, axis: int = -1) -> Tensor:
    """One element of `x` for each index, along an axis. The other axes of the two broadcast.

    >>> sg.take_along_axis(sg.asarray([[1, 2], [3, 4]]), sg.asarray([[1], [0]])).tolist()
    [[2], [3]]
    """
    x = single("take from", x)
    indices = _integers(indices, x)
    axis = layouts.checked_axis(axis, x.ndim)
    others = [(*shape[:axis], *shape[axis + 1 :]) for shape in (x.shape, indices.shape)]
    if indices.ndim != x.ndim or layouts.broadcast_shapes(others) is None:
        raise InvalidValueError(f"indices of shape {indices.shape} do not fit shape {x.shape} along axis {axis}")
    key = [
        linear.reshape(wrap(operations.arange(length, x.device)), (length,) + (1,) * (x.ndim - 1 - at))
        if at != axis
        else indices
        for at, length in enumerate(x.shape)
    ]
    return getitem(x, tuple(key))


def boolean_mask(x: Tensor, mask: Tensor, /, axis: int = 0) -> Tensor:
    """The slices of `x`, from an axis on, at which the mask is not zero.

    >>> sg.boolean_mask(sg.asarray([10, 20, 30]), sg.asarray([1, 0, 1])).tolist()
    [10, 30]
    """
    x = single("mask", x)
    keep = logic.truth(asarray(placed("mask", (x, mask))[1][1], device=x.device))
    axis = layouts.checked_axis(axis, x.ndim)
    if keep.shape != x.shape[axis : axis + keep.ndim]:
        raise AxisError(f"a mask of shape {keep.shape} does not fit shape {x.shape} from axis {axis} on")
    return getitem(x, (*[slice(None)] * axis, keep))


def _integers(indices: Any, x: Tensor) -> Tensor:
    if isinstance(indices, Tensor):
        result = indices
    else:
        result = from_data(indices, None, x.device)
        result = result if result.size else result.astype(x.device._index_dtype)
    if result.dtype.kind not in "iu":
        raise InvalidTypeError(f"indices must be integers, not {result.dtype}")
    return result


def _assignable(value: Any, x: Tensor) -> Tensor:
    if is_scalar(value):
        return linear.constant(scalar(value, "the value"), x._array.spec.reshaped(()))
    if not isinstance(value, Tensor):
        return from_data(value, x.dtype, x.device)
    if value.device is not x.device:
        raise DeviceError(f"cannot assign a tensor on {value.device} to one on {x.device}; move it with .to_device()")
    return linear.as_dtype(value, x.dtype)


def _fills(values: Tensor, key: Any, x: Tensor) -> bool:
    """Whether the key is one mask, and every position that it picks gets the same values."""
    if not isinstance(key, Tensor) or key.dtype.kind != "b" or key.device is not x.device:
        return False
    return key.shape == x.shape[: key.ndim] and math.prod(values.shape[: max(0, values.ndim - x.ndim + key.ndim)]) == 1


def _fitted(values: Tensor, shape: Shape) -> Tensor:
    extra = max(0, values.ndim - len(shape))
    if math.prod(values.shape[:extra]) != 1 or layouts.broadcast_shapes([values.shape[extra:], shape]) != shape:
        raise InvalidValueError(f"cannot assign values of shape {values.shape} to a selection of shape {shape}")
    return views.broadcast(linear.reshape(values, values.shape[extra:]), shape)


def _is_in_place(values: Tensor, target: Tensor) -> bool:
    """Python ends `x[i] += v` by assigning the view `x[i]` to itself."""
    if not values._array.is_same_view(target._array):
        return False
    return views.locate(values, strict=False)[0] is views.locate(target, strict=False)[0]
