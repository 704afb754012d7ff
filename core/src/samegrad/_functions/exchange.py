"""Exchange memory with other libraries through DLPack."""

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._arrays import borrowing, operations
from .._arrays.array import Array
from .._autograd import views
from .._autograd.tensor import Tensor, wrap
from .._devices import plugins, selection
from .._devices.device import Device
from .._devices.selection import DeviceLike
from ..contract.errors import Error, ExchangeError, InvalidTypeError
from .conversion import asarray

_HOST = (1, 0)
_PINNED_HOST = 3  # a device type of DLPack


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> Tensor:
    """A tensor that shares the memory of another library's array, on the device where that array is.

    It is a copy if `copy=True`, or if the memory cannot be shared and `copy` is not False: when it is read-only, on
    another device, or overlaps only in part with memory that is shared already.

    >>> import numpy
    >>> host = numpy.zeros(2)
    >>> sg.from_dlpack(host)[0] = 5
    >>> host.tolist()
    [5.0, 0.0]
    """
    if isinstance(x, Tensor):
        return asarray(x, device=device, copy=copy)[...]
    if not hasattr(x, "__dlpack__") or not hasattr(x, "__dlpack_device__"):
        raise InvalidTypeError(f"a {type(x).__name__} has no __dlpack__ and __dlpack_device__; use samegrad.asarray")
    kind, number = map(int, x.__dlpack_device__())
    wanted = None if device is None else selection.device(device)
    home = _home(_HOST if kind == _PINNED_HOST else (kind, number), wanted)
    if home is None and wanted is None:
        raise ExchangeError(f"no usable device is the DLPack device {(kind, number)}; name one for a copy with device=")
    if copy is False and wanted not in (None, home):
        raise ExchangeError(f"this array is not on {wanted}, so it needs a copy, but copy=False")
    with _refusals(f"import this {type(x).__name__}"):
        if home is None:
            return asarray(np.from_dlpack(x) if kind == _HOST[0] else np.from_dlpack(x, device="cpu"), device=wanted)
        return wrap(_imported(x, home, wanted or home, copy))


def dlpack_device(x: Tensor) -> tuple[int, int]:
    """The DLPack type and id of the tensor's device. It raises for one whose memory cannot be shared."""
    identity = _identity(x.device)
    if identity is None:
        raise ExchangeError(f"{x.device} does not share its memory through DLPack; move the tensor to the cpu")
    return identity


def to_dlpack(
    x: Tensor,
    /,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """A DLPack capsule that shares the tensor's memory, for another library's `from_dlpack`. No gradient crosses it."""
    array, own = x._array, _identity(x.device)
    wanted = own if dl_device is None else tuple(map(int, dl_device))
    hook = x.device._kernels.get("to_dlpack")
    with _refusals(f"export a tensor on {x.device}"):
        if hook is None or wanted != own:
            if wanted != _HOST or copy is False:
                raise BufferError("its memory cannot be shared in that way; move it to the cpu")
            options: dict[str, Any] = {} if max_version is None else {"max_version": max_version}
            return x.numpy().__dlpack__(stream=stream, **options)
        backwards = any(stride < 0 for stride in array.layout.strides)  # PyTorch aborts the process on these
        notes = array.storage.notes  # a user's own derivative can be given one of the constants that all share
        if copy or (copy is None and backwards) or (notes is not None and notes.literal is not None):
            array = operations.copy(array)
        else:
            views.guard_root(x)
        borrowing.lend(array)
        return hook(array.handle, stream, max_version)


def _imported(x: Any, home: Device, wanted: Device, copy: bool | None) -> Array:
    shares = not copy and wanted is home
    if shares and isinstance(x, np.ndarray):
        with contextlib.suppress(ExchangeError):
            return borrowing.borrow(x, home)  # it sees the whole base, so any other view of that can be shared too
    imported = home._kernels["from_dlpack"](home.index, x)
    if shares:
        with contextlib.suppress(*() if copy is False else (ExchangeError,)):
            return borrowing.adopted(imported, home)
    source = borrowing.unregistered(imported, home)
    return operations.copy(source) if wanted is home else operations.to_device(source, wanted)


def _identity(device: Device) -> tuple[int, int] | None:
    hook = device._kernels.get("dlpack_device")
    return None if hook is None else hook(device.index)


def _home(identity: tuple[int, int], wanted: Device | None) -> Device | None:
    """The device that can share memory with that DLPack device. No more backends are loaded than it takes."""
    outcomes = map(plugins.load, plugins.installed())
    loaded = (device for outcome in outcomes if isinstance(outcome, tuple) for device in outcome)
    candidates = itertools.chain([wanted or selection.device()], loaded)
    return next((each for each in candidates if _identity(each) == identity), None)


@contextlib.contextmanager
def _refusals(action: str) -> Iterator[None]:
    """Libraries differ in what they raise for an array that they cannot exchange."""
    try:
        yield
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        if isinstance(error, Error):
            raise
        raise ExchangeError(f"cannot {action} through DLPack: {error}") from error
