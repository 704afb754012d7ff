"""Share memory with a NumPy array instead of copying it."""

import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._devices.device import Device
from ..contract import Layout
from ..contract.errors import InvalidValueError
from .array import Array, spec_of
from .dispatch import view
from .promotion import checked_dtype
from .writes import Notes

# Tensors over one block of memory must have one storage, or their overlap would go unseen.
_storages: weakref.WeakValueDictionary[tuple[int, int], Array] = weakref.WeakValueDictionary()


def borrow(host: NDArray[Any], device: Device) -> Array:
    dtype = checked_dtype(host.dtype)
    owner = _owner(host)
    if not host.flags.writeable or not owner.flags.writeable:
        raise _cannot("it is read-only")
    start = owner.ctypes.data
    offset = host.ctypes.data - start if host.size else 0
    steps = (offset, owner.nbytes, *host.strides)
    if host.dtype != dtype or not host.flags.aligned or not owner.flags.forc or any(s % dtype.itemsize for s in steps):
        raise _cannot("its byte order or alignment is not the machine's own")
    layout = Layout(host.shape, tuple(step // dtype.itemsize for step in host.strides), offset // dtype.itemsize)
    block = (start, start + owner.nbytes)
    storage = _storages.get(block)
    if storage is None or storage.spec.dtype != dtype or storage.spec.device is not device:
        if any(low < block[1] and block[0] < high for low, high in list(_storages)):
            raise _cannot("another tensor shares that memory with another dtype, device or length")
        flat = owner.ravel(order="K").view(dtype)
        hook = device._kernels.get("borrow_host")
        handle = NotImplemented if hook is None else hook(device.index, flat)
        if handle is NotImplemented:
            raise _cannot(f"{device} has memory of its own")
        spec = spec_of(device, dtype, flat.shape)
        storage = _storages[block] = Array(spec, spec.dense, handle, None)
        storage.notes = Notes(borrowed=True)
    return view(storage, layout)


def _owner(host: NDArray[Any]) -> NDArray[Any]:
    owner, link = host, host.base
    while link is not None:
        if isinstance(link, np.ndarray):
            owner = link
        link = getattr(link, "base", None)
    return owner


def _cannot(reason: str) -> InvalidValueError:
    return InvalidValueError(f"cannot share the memory of this NumPy array, because {reason}; leave out copy=False")
