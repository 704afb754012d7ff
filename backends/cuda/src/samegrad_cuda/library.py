"""The kernels that have been compiled for a GPU, in this process and on disk."""

import weakref
from collections.abc import Iterable
from typing import Any

from samegrad.contract import DeviceError
from samegrad.kit.cache import DiskCache
from samegrad.kit.codegen.grid import GridKernel
from samegrad.kit.codegen.grid_entry import join_sources

from .bindings import STREAM, cupy, nvrtc, runtime

MOST_KERNELS = 4096
"""So many stay loaded that no schedule can launch any more."""

# Contracting a product and a sum would make an answer depend on what was fused, and break compensated sums.
_OPTIONS = ("--std=c++17", "--fmad=false", "--ftz=false", "--prec-div=true", "--prec-sqrt=true")


def compile_source(source: str, architecture: str) -> bytes:
    """Machine code for `sm_NN`, or PTX for `compute_NN`. CuPy's own compiler would flush subnormals to zero."""
    program = nvrtc.createProgram(source, "samegrad.cu", [], [])
    try:
        nvrtc.compileProgram(program, [f"--gpu-architecture={architecture}", *_OPTIONS])
        return bytes(nvrtc.getCUBIN(program) if architecture.startswith("sm_") else nvrtc.getPTX(program))
    except nvrtc.NVRTCError as error:
        raise DeviceError(
            f"NVRTC failed to compile for {architecture}: {error}\n{nvrtc.getProgramLog(program)}"
        ) from None
    finally:
        nvrtc.destroyProgram(program)


class Library:
    """Compiles each kernel once. Use it only within `Device.call`.

    CuPy unloads a module when its last function is dropped, on whichever thread and whatever is queued. So nothing but
    this holds a function, and schedules and their graphs have only handles.
    """

    def __init__(self, architecture: str) -> None:
        self._architecture = architecture
        self._disk = DiskCache("cuda")
        self._functions: dict[str, Any] = {}
        self._users: weakref.WeakKeyDictionary[object, list[str]] = weakref.WeakKeyDictionary()

    def load(self, kernels: Iterable[GridKernel], user: object) -> dict[str, int]:
        """The handle of each kernel, by name, which is valid while `user` lives. New ones are compiled together."""
        wanted = {kernel.name: kernel for kernel in kernels}
        self._users[user] = list(wanted)
        if new := [kernel for name, kernel in wanted.items() if name not in self._functions]:
            self._make_room()
            module = cupy.cuda.Module()
            module.load(self._binary(join_sources(new)))
            self._functions |= {kernel.name: module.get_function(kernel.name) for kernel in new}
        return {name: self._functions[name].ptr for name in wanted}

    def _make_room(self) -> None:
        if len(self._functions) < MOST_KERNELS:
            return
        used = set[str]().union(*self._users.values())
        idle = [name for name in self._functions if name not in used]
        if len(idle) >= MOST_KERNELS:
            runtime.streamSynchronize(STREAM)  # a schedule that has gone may still have launches in the queue
            for name in idle[: len(idle) - MOST_KERNELS // 2]:  # the older half, so that such waits are rare
                del self._functions[name]

    def _binary(self, source: str) -> bytes:
        key = repr((nvrtc.getVersion(), self._architecture, _OPTIONS, source))
        binary = self._disk.get(key)
        if binary is None:
            binary = compile_source(source, self._architecture)
            self._disk.put(key, binary)
        return binary
