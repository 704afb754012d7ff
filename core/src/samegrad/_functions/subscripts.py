"""Read a subscript by NumPy's rules: a view, and where there are index arrays, rows of that view."""

import math
import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arrays import dispatch, layouts, operations
from .._arrays.array import Array, spec_of
from .._autograd import views
from .._autograd.tensor import Tensor, wrap
from .._devices.device import Device
from ..contract import Shape
from ..contract.errors import DeviceError, IndexingError, index_out_of_range

Index = Tensor | NDArray[Any]
_WHOLE = slice(None)


class Selection(NamedTuple):
    """`view[indices]`, whose first axis unfolds to `shape` and moves to position `at` of the result."""

    view: Tensor
    indices: tuple[Array, ...] = ()
    shape: Shape = ()
    at: int = 0

    @property
    def rest(self) -> Shape:
        return self.view.shape[len(self.indices) :]

    @property
    def order(self) -> list[int]:
        """The permutation from `shape + rest` to the axes of the result."""
        count = len(self.shape)
        return [*range(count, count + self.at), *range(count), *range(count + self.at, count + len(self.rest))]


def select(x: Tensor, key: Any) -> Selection:
    items = [_item(item, x.device) for item in (key if isinstance(key, tuple) else (key,))]
    used = sum(map(_axes_used, items))
    if used > x.ndim:
        raise IndexingError(f"too many indices: {used} for a tensor of shape {x.shape}")
    if sum(item is ... for item in items) > 1:
        raise IndexingError("a subscript can have only one ellipsis")
    basic: list[int | slice | None] = []
    picks: dict[int, Index] = {}  # by their axis in the view
    fancy: list[tuple[int, int]] = []  # each integer or array: its place in the key, and its axis in the view
    axis = kept = 0
    for place, item in enumerate(items):
        if isinstance(item, int | Tensor | np.ndarray):
            fancy.append((place, kept))
        added: list[Any] = [item]
        if item is ...:
            added = [_WHOLE] * (x.ndim - used)
        elif isinstance(item, Tensor | np.ndarray):
            found = _positions(item, x.shape[axis : axis + item.ndim]) if item.dtype.kind == "b" else [item]
            picks.update(enumerate(found, kept))
            added = [_WHOLE] * _axes_used(item) or [None]
        basic += added
        axis += sum(each is not None for each in added)
        kept += sum(not isinstance(each, int) for each in added)
    if not picks:
        return Selection(views.view(x, layouts.subscript, basic))
    shape = layouts.broadcast_shapes([index.shape for index in picks.values()])
    if shape is None:
        listed = " and ".join(str(index.shape) for index in picks.values())
        raise IndexingError(f"index arrays of shapes {listed} do not broadcast")
    view = x if all(item == _WHOLE for item in basic) else views.view(x, layouts.subscript, basic)
    indices = tuple([_checked(index, view.shape[at], shape, x.device) for at, index in picks.items()])
    if list(picks) != list(range(len(picks))):
        view = views.view(view, layouts.permute, [*picks, *[at for at in range(view.ndim) if at not in picks]])
    adjacent = fancy[-1][0] - fancy[0][0] == len(fancy) - 1
    return Selection(view, indices, shape, fancy[0][1] if adjacent else 0)


def _item(item: Any, device: Device) -> Any:
    """One of None, the ellipsis, a slice, an `int`, and an integer or bool tensor or NumPy array."""
    if item is None or item is ... or type(item) in (slice, int):
        return item
    if isinstance(item, Tensor):
        if item.device is not device:
            raise DeviceError(f"cannot index a tensor on {device} with one on {item.device}; use .to_device()")
    elif isinstance(item, bool | np.bool_ | list | tuple | range):
        try:
            item = np.asarray(item)
        except ValueError:
            raise IndexingError("the lists of an index must have equal lengths") from None
        item = item if item.size else item.astype(np.int32)
    elif not isinstance(item, np.ndarray):
        if not hasattr(item, "__index__"):
            raise IndexingError(f"an index is an integer, a slice, None, ... or an array, not {item!r}")
        return operator.index(item)
    if item.dtype.kind not in "biu":
        raise IndexingError(f"an index array holds integers or booleans, not {item.dtype}")
    return item


def _axes_used(item: Any) -> int:
    if isinstance(item, Tensor | np.ndarray) and item.dtype.kind == "b":
        return item.ndim
    return 0 if item is None or item is ... else 1


def _positions(mask: Index, shape: Shape) -> list[Index]:
    """The indices of the true elements, along each axis. A 0-d mask has one new axis."""
    if any(own not in (0, length) for own, length in zip(mask.shape, shape, strict=True)):
        raise IndexingError(f"a mask of shape {mask.shape} does not fit axes of lengths {shape}")
    if isinstance(mask, np.ndarray):
        return list(np.nonzero(np.atleast_1d(mask)))
    return [*true_positions(mask)]


def true_positions(mask: Tensor) -> list[Tensor]:
    rest, found = operations.nonzero(mask._array), []
    for length in reversed(mask.shape[1:]):
        found.append(operations.elementwise("remainder", rest, length))
        rest = operations.elementwise("floor_divide", rest, length)
    return [wrap(index) for index in (rest, *reversed(found))]


def _checked(index: Index, size: int, shape: Shape, device: Device) -> Array:
    """The flat indices as the kernels take them, in memory of their own."""
    count = math.prod(shape)
    if not count and index.ndim:  # as in NumPy, a 0-d index is checked like an integer, even if it picks nothing
        return dispatch.allocate(spec_of(device, device._index_dtype, (0,)))
    if isinstance(index, Tensor):
        array = operations.check_index(index._array, size)
    else:
        low, high = int(index.min()), int(index.max())
        if low < -size or high >= size:
            raise index_out_of_range(high if high >= size else low, size)
        host = np.asarray(index.astype(device._index_dtype) % size)
        array = dispatch.from_host(host, spec_of(device, device._index_dtype, index.shape))
    return operations.reshape(operations.broadcast_to(array, shape), (count,))
