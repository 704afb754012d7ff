"""Share memory with other libraries instead of copying it."""

import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._devices.device import Device
from ..contract import DType, Imported, Layout
from ..contract.errors import ExchangeError
from ..kit.locks import fork_safe_lock
from .array import Array, extents_meet, spec_of
from .dispatch import to_host, view
from .promotion import checked_dtype
from .writes import Notes, share

# Tensors over one block of memory must have one storage, or their overlap would go unseen.
_storages: weakref.WeakValueDictionary[tuple[Device, int, int], Array] = weakref.WeakValueDictionary()
_listing = fork_safe_lock()


def borrow(host: NDArray[Any], device: Device) -> Array:
    """A view of the memory of a NumPy array. Its storage is all of that array's base."""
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
    flat = owner.ravel(order="K").view(dtype)
    hook = device._kernels.get("borrow_host")
    handle = NotImplemented if hook is None else hook(device.index, flat)
    if handle is NotImplemented:
        raise _cannot(f"{device} has memory of its own")
    return _registered(_storage(handle, flat.size, dtype, device), start, layout)


def unregistered(imported: Imported, device: Device) -> Array:
    """A view of imported memory whose overlap with other arrays goes unseen. It is good only for being copied."""
    layout = imported.layout
    return view(_storage(imported.memory, layout.extent[1], checked_dtype(imported.dtype), device), layout)


def adopted(imported: Imported, device: Device) -> Array:
    """A view of imported memory."""
    if not imported.writable:
        raise _cannot("it is read-only or not aligned")
    storage = unregistered(imported, device).storage
    return _registered(storage, device._kernels["address"](storage.handle), imported.layout)


def lend(x: Array) -> None:
    """Call this before the handle of `x` goes to another library."""
    to_host(view(x, Layout((0,), (1,))))  # raises what reading `x` would in a trace, without reading any of it
    share(x)
    storage = x.storage
    spec = storage.spec
    start = spec.device._kernels["address"](storage.handle)
    with _listing:
        _storages.setdefault((spec.device, start, start + spec.size * spec.dtype.itemsize), storage)


def _storage(handle: Any, size: int, dtype: DType, device: Device) -> Array:
    spec = spec_of(device, dtype, (size,))
    storage = Array(spec, spec.dense, handle, None)
    storage.notes = Notes(borrowed=True)
    return storage


def _registered(new: Array, start: int, layout: Layout) -> Array:
    """That view of the storage `new`, which lies at `start`; or of an older storage that has its elements."""
    device, dtype = new.spec.device, new.spec.dtype
    end = start + new.spec.size * dtype.itemsize
    first, last = (start + element * dtype.itemsize for element in layout.extent)
    with _listing:
        for (place, low, high), old in list(_storages.items()):
            if place is device and extents_meet((low, high), (start, end)):
                shift, rest = divmod(start - low, dtype.itemsize)
                if first < low or high < last or rest or old.spec.dtype != dtype:
                    raise _cannot("another tensor shares that memory with another dtype or length")
                return view(old, layout.shifted(shift))
        _storages[device, start, end] = new
    return view(new, layout)


def _owner(host: NDArray[Any]) -> NDArray[Any]:
    owner, link = host, host.base
    while link is not None:
        if isinstance(link, np.ndarray):
            owner = link
        link = getattr(link, "base", None)
    return owner


def _cannot(reason: str) -> ExchangeError:
    return ExchangeError(f"cannot share the memory of this array, because {reason}; leave out copy=False")
