"""A device and its kernel table."""

from typing import Any

from ..contract import DeviceInfo, DType, dtypes
from .packed_kernels import PackedKernels
from .validation import Kernels


class Device:
    """A place where tensors live and kernels run. There is one object per device; get it from `samegrad.device`."""

    __slots__ = ("_hooks", "_index_dtype", "_kernels", "_packed", "backend", "index", "info")

    def __init__(self, backend: str, index: int, info: DeviceInfo, hooks: Kernels) -> None:
        self.backend = backend
        self.index = index
        self.info = info
        self._hooks = hooks  # the plugin's own
        self._packed = None if info.strided else PackedKernels(hooks, index)
        self._kernels = hooks if self._packed is None else self._packed.table  # what core calls
        self._index_dtype: DType = dtypes.int64 if dtypes.int64 in info.dtypes else dtypes.int32

    def __str__(self) -> str:
        return f"{self.backend}:{self.index}"

    def __repr__(self) -> str:
        return f"device({str(self)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        from .selection import device

        return device, (str(self),)
