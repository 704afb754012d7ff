"""A kernel table that takes any strides, over the hooks of a device that has them only in `copy`.

Core cannot look into a backend's array, so this table's arrays are `View`s of memory that knows its dtype.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contract import Array, Buffer, DType, Executable, Imported, Layout, Program, Role, Shape, View
from ..contract.errors import ExchangeError
from .hook_arguments import among, mapped
from .packing import Step, pack_program, packed_steps
from .validation import Kernels


class _Memory(Buffer):
    """A dense array of the backend's."""

    __slots__ = ("array", "whole")

    def __init__(self, array: Array, shape: Shape, dtype: DType) -> None:
        self.array = array
        self.whole = Layout.dense(shape)
        super().__init__(dtype, self.whole.size, Role.ARGUMENT)


class PackedKernels:
    """`table` stands in for the hooks of one device."""

    def __init__(self, hooks: Kernels, device: int) -> None:
        self._hooks = hooks
        self._device = device
        special: Kernels = {
            "allocate": self._allocate,
            "view": self._view,
            "borrow_host": self._borrow_host,
            "to_dlpack": self._to_dlpack,
            "from_dlpack": self._from_dlpack,
            "address": lambda x: hooks["address"](self._array(x)),
            "compile": self._compile,
            "prepare_scatter": lambda *_: NotImplemented,  # its operands are packed only when the call is made
        }
        special |= {name: hooks[name] for name in ("devices", "dlpack_device", "can_compile") if name in hooks}
        # The others return no array, so their arguments say all that there is to know.
        self.table: Kernels = {name: special.get(name) or functools.partial(self._call, name) for name in hooks}

    def stage(self, kernel: str, *arguments: Any) -> Callable[[], Any]:
        """Allocate all that a call needs, and return a function that makes the call."""
        steps = list(packed_steps(kernel, arguments))
        memory: dict[Buffer, _Memory] = {}
        arrays = {}
        for x in dict.fromkeys(x for step in steps for x in among(step.arguments, View)):
            if x.buffer not in memory:
                memory[x.buffer] = x.buffer if isinstance(x.buffer, _Memory) else self._temporary(x)
            arrays[x] = self._array(View(memory[x.buffer], x.layout))
        calls = [Step(name, mapped(views, View, arrays.__getitem__)) for name, views in steps]
        return functools.partial(self._run, calls)

    def _call(self, kernel: str, *arguments: Any) -> Any:
        return self.stage(kernel, *arguments)()

    def _run(self, steps: list[Step]) -> Any:
        for kernel, arguments in steps:
            if self._hooks[kernel](*arguments) is NotImplemented:  # nothing is unpacked, so `out` is as it was
                return NotImplemented
        return None

    def _temporary(self, first_use: View) -> _Memory:
        buffer = first_use.buffer
        shape = first_use.layout.shape if first_use.covers_buffer else (buffer.size,)
        array = self._hooks["allocate"](self._device, shape, buffer.dtype)
        if buffer.value is not None:
            self._hooks["from_host"](np.full(shape, buffer.value, buffer.dtype), array)
        return _Memory(array, shape, buffer.dtype)

    def _array(self, x: View) -> Array:
        memory = x.buffer
        assert isinstance(memory, _Memory)
        return memory.array if x.layout == memory.whole else self._hooks["view"](memory.array, *x.layout)

    def _allocate(self, device: int, shape: Shape, dtype: DType) -> View:
        return _whole(self._hooks["allocate"](device, shape, dtype), shape, dtype)

    def _view(self, base: View, shape: Shape, strides: tuple[int, ...], offset: int) -> View:
        return View(base.buffer, Layout(shape, strides, base.layout.offset + offset))

    def _borrow_host(self, device: int, host: NDArray[Any]) -> Any:
        array = self._hooks["borrow_host"](device, host)
        return array if array is NotImplemented else _whole(array, host.shape, host.dtype)

    def _to_dlpack(self, x: View, stream: Any, max_version: tuple[int, int] | None) -> Any:
        if not x.layout.is_dense:  # a packed copy would not share its memory
            raise ExchangeError("this device can share only a dense tensor; pass copy=True")
        return self._hooks["to_dlpack"](self._array(x), stream, max_version)

    def _from_dlpack(self, device: int, source: Any) -> Imported:
        imported: Imported = self._hooks["from_dlpack"](device, source)
        return imported._replace(memory=_whole(imported.memory, (imported.layout.extent[1],), imported.dtype))

    def _compile(self, device: int, program: Program) -> Any:
        executable = self._hooks["compile"](device, pack_program(program))
        return executable if executable is NotImplemented else _Unwrapping(executable, self._array)


class _Unwrapping:
    """An `Executable` that passes on the backend's own arrays."""

    def __init__(self, executable: Executable, array: Callable[[View], Array]) -> None:
        self._executable = executable
        self._array = array

    def __call__(self, passed: Sequence[View]) -> None:
        self._executable([self._array(x) for x in passed])

    @property
    def source(self) -> str | None:
        return getattr(self._executable, "source", None)


def _whole(array: Array, shape: Shape, dtype: DType) -> View:
    memory = _Memory(array, shape, dtype)
    return View(memory, memory.whole)
