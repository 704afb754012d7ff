"""A device and its kernel table."""

from typing import Any

from ..contract import DeviceInfo, DType, dtypes
from .validation import Kernels


class Device:
    """A place where tensors live and kernels run. There is one object per device; get it from `samegrad.device`."""

    __slots__ = ("_index_dtype", "_kernels", "backend", "index", "info")

    def __init__(self, backend: str, index: int, info: DeviceInfo, kernels: Kernels) -> None:
        self.backend = backend
        self.index = index
        self.info = info
        self._kernels = kernels
        self._index_dtype: DType = dtypes.int64 if dtypes.int64 in info.dtypes else dtypes.int32

    def __str__(self) -> str:
        return f"{self.backend}:{self.index}"

    def __repr__(self) -> str:
        return f"device({str(self)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        from .selection import device

        return device, (str(self),)
