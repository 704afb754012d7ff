"""A device and its kernel table."""

from typing import Any

from ..contract import DeviceInfo, DType, dtypes
from ..contract.errors import InvalidTypeError
from .packed_kernels import PackedKernels
from .validation import Kernels


class Device:
    """A place where tensors live and kernels run. There is one object per device; get it from `samegrad.device`."""

    __slots__ = ("_hooks", "_index_dtype", "_kernels", "_packed", "backend", "index", "info")

    backend: str
    index: int
    info: DeviceInfo
    _hooks: Kernels  # the plugin's own
    _packed: PackedKernels | None
    _kernels: Kernels  # what core calls
    _index_dtype: DType

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise InvalidTypeError("get a device with samegrad.device(name), not with Device(name)")

    def __str__(self) -> str:
        return f"{self.backend}:{self.index}"

    def __repr__(self) -> str:
        return f"device({str(self)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        from .selection import device

        return device, (str(self),)


def new_device(backend: str, index: int, info: DeviceInfo, hooks: Kernels) -> Device:
    device = object.__new__(Device)
    device.backend, device.index, device.info, device._hooks = backend, index, info, hooks
    device._packed = None if info.strided else PackedKernels(hooks, index)
    device._kernels = hooks if device._packed is None else device._packed.table
    device._index_dtype = dtypes.int64 if dtypes.int64 in info.dtypes else dtypes.int32
    return device
