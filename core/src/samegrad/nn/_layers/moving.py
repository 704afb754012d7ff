"""Move the tensors of a module to another device or dtype: all of them, or if that fails, none."""

import weakref
from collections import Counter
from collections.abc import Iterable

import numpy as np

from ..._arrays import dispatch
from ..._arrays.array import Array, require_dtype
from ..._arrays.promotion import DTypeLike, checked_dtype
from ..._autograd import requests
from ..._autograd.tape import Leaf
from ..._autograd.tensor import Tensor, wrap
from ..._compiler.origins import untraceable
from ..._devices import selection
from ..._devices.device import Device
from ..._devices.selection import DeviceLike
from ..._functions.conversion import astype
from ...contract import DType, dtypes
from ...contract.errors import InvalidTypeError, InvalidValueError
from .parameter import Parameter

_DTYPE_NAMES = frozenset(map(str, dtypes.BASIC_DTYPES))


def destination(first: DeviceLike | DTypeLike | Tensor, dtype: DTypeLike | None) -> tuple[Device | None, DType | None]:
    """The arguments of `Module.to`, whose first may also be a dtype, or a tensor to take both from."""
    if isinstance(first, Tensor):
        return destination(first.device, first.dtype if dtype is None else dtype)
    if dtype is None and (isinstance(first, np.dtype | type) or (isinstance(first, str) and first in _DTYPE_NAMES)):
        first, dtype = None, first
    checked = None if dtype is None else checked_dtype(dtype)
    if checked is not None and checked.kind != "f":
        raise InvalidTypeError(f"a module can be cast only to a float dtype, not to {checked}")
    return None if first is None else selection.device(first), checked  # type: ignore[arg-type]


def moved(tensors: Iterable[Tensor], device: Device | None, dtype: DType | None) -> dict[int, Tensor]:
    """Change the parameters in place, so that an optimizer keeps them. Return new tensors for the others, by id."""
    targets = {id(x): (x, device or x.device, _dtype_on(device or x.device, x.dtype, dtype)) for x in tensors}
    changing = [(x, place, kind) for x, place, kind in targets.values() if (place, kind) != (x.device, x.dtype)]
    sharers = Counter([x._array.storage for x, _, _ in changing])
    storages: dict[Array, Array] = {}
    twins = []
    for x, place, kind in changing:
        require_dtype(place, kind, "move a module that has")
        storage = x._array.storage
        if sharers[storage] > 1:  # those that share memory go on sharing it
            storages[storage] = storages.get(storage) or _converted(storage, place, kind)
            twin = wrap(dispatch.view(storages[storage], x._array.layout))
        else:
            twin = wrap(_converted(x._array, place, kind))
        grad = requests.get_grad(x)
        if grad is not None:
            fresh = requests.fresh_grad(x) is not None
            twin._node = Leaf(x.grad_req, wrap(_converted(grad._array, place, kind)), fresh)
        twins.append((x, twin))
    for x, twin in twins:
        if isinstance(x, Parameter):
            leaf = requests.leaf_of(x)
            if leaf is not None and isinstance(twin._node, Leaf):
                twin._node.left = (*[ref for ref in leaf.left if ref() is not None], weakref.ref(x._array.storage))
                leaf.moved = True  # a tape from before must neither commit to the old gradient nor drop its total
            requests.attach_grad(x, "null")
            x._array, x._node = twin._array, twin._node
    return {id(x): twin for x, twin in twins if not isinstance(x, Parameter)}


def _dtype_on(device: Device, old: DType, wanted: DType | None) -> DType:
    if old.kind == "f":
        return wanted or old
    return device._index_dtype if old == dtypes.int64 else old


def _converted(x: Array, device: Device, dtype: DType) -> Array:
    result = astype(wrap(x), dtype, device=device)._array
    if result.handle is None:
        raise untraceable("moves a module to another device or dtype", "do that before calling the jit function")
    if dtype.kind == "i" and dtype != x.spec.dtype and not np.array_equal(wrap(result).numpy(), wrap(x).numpy()):
        raise InvalidValueError(f"cannot move the module to {device}, which lacks int64: a value does not fit {dtype}")
    return result
