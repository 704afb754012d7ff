"""The plugin."""

import os
import platform
from pathlib import Path
from types import NotImplementedType
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from samegrad.contract import Array, DeviceInfo, Executable, Imported, Layout, Program, dtypes, hookimpl

from . import complex_functions
from .eager.launching import link_program
from .eager.layer_norm import LayerNormKernels
from .windows import WindowKernels


class CpuBackend(WindowKernels, LayerNormKernels):
    """One device, `cpu:0`, whose arrays are NumPy's."""

    @hookimpl
    def devices(self) -> list[DeviceInfo]:
        held = frozenset((*dtypes.BASIC_DTYPES, *dtypes.COMPLEX_DTYPES))
        description = f"{_processor()}, NumPy {np.__version__}"
        return [DeviceInfo(description=description, dtypes=held, memory=_memory(), fuses_eagerly=True)]

    @hookimpl
    def complex_function(self, x: Array, name: str, out: Array) -> None:
        with np.errstate(all="ignore"):
            np.copyto(out, complex_functions.named(name)(x), casting="same_kind")

    @hookimpl
    def borrow_host(self, device: int, host: Array) -> Array:
        return host

    @hookimpl
    def dlpack_device(self, device: int) -> tuple[int, int]:
        return 1, 0

    @hookimpl
    def to_dlpack(self, x: Array, stream: Any, max_version: tuple[int, int] | None) -> Any:
        if stream is not None:
            raise ValueError(f"the cpu has no streams, so the stream must be None, not {stream!r}")
        return x.__dlpack__(max_version=max_version)

    @hookimpl
    def from_dlpack(self, device: int, source: Any) -> Imported:
        host: Array = np.from_dlpack(source)
        shared = host.flags.aligned and host.flags.writeable
        if not shared:
            host = host.copy()
        layout = Layout(host.shape, tuple([stride // host.itemsize for stride in host.strides]))
        low, high = layout.extent
        ascending = host[(*[slice(None, None, -1 if stride < 0 else 1) for stride in layout.strides], ...)]
        memory = as_strided(ascending, (high - low,), (host.itemsize,))
        return Imported(memory, host.dtype, layout.shifted(-low), shared)

    @hookimpl
    def address(self, x: Array) -> int:
        return int(x.ctypes.data)

    @hookimpl
    def compile(self, device: int, program: Program) -> Executable | NotImplementedType:
        if any(view.buffer.dtype.kind == "c" for call in program.calls for view in (*call.inputs, call.out)):
            return NotImplemented  # type: ignore[no-any-return]
        if program.eager:
            return link_program(program) or NotImplemented
        from .compiled.executable import compile_program  # programs of small arrays never pay for the generator

        return compile_program(program)


def _memory() -> int | None:
    try:
        return max(0, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")) or None
    except (AttributeError, ValueError, OSError):  # not every system can tell
        return None


def _processor() -> str:
    try:
        with Path("/proc/cpuinfo").open(encoding="utf-8") as lines:
            return next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    except (OSError, StopIteration):
        return platform.machine() or "CPU"
