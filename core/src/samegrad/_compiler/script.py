"""Make a program's calls straight from the kernel table, without the arrays and the checks that led to them."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from .._arrays import operations
from .._arrays.array import spec_of
from .._devices.device import Device
from .._devices.hook_arguments import INDEXED_KERNELS
from ..contract import Buffer, Layout, Program, View
from ..contract.errors import DeviceError, OutOfMemoryError


class Script:
    """An `Executable` that keeps no memory. It runs the very kernels that were traced, so it gives their bits.

    `layouts` are those of the arrays that it will be passed. A step takes values from a list, and appends its result.
    """

    def __init__(self, device: Device, program: Program, layouts: Sequence[Layout]) -> None:
        self._device = device
        # Constants are counted from the start of the list, and all else from the last of them.
        self._constants: list[Any] = []
        self._count = len(layouts)
        self._wholes: dict[Buffer, int] = {buffer: at for at, buffer in enumerate(program.passed)}
        self._views = {View(*pair): at for at, pair in enumerate(zip(program.passed, layouts, strict=True))}
        self._planned: list[tuple[str | None, list[int]]] = []
        for call in program.calls:
            inputs = list(map(self._view, call.inputs))
            if call.kernel in INDEXED_KERNELS:
                inputs = [inputs[0], self._step(None, *inputs[1:])]
            self._step(call.kernel, *inputs, *map(self._constant, call.parameters), self._view(call.out))
        start = len(self._constants)
        self._steps: list[tuple[str | None, Callable[[list[Any]], Any]]] = [
            (kernel, picker([start + at if at >= 0 else ~at for at in places])) for kernel, places in self._planned
        ]
        del self._wholes, self._views, self._planned

    def __call__(self, handles: Sequence[Any]) -> None:
        values, kernels = [*self._constants, *handles], self._device._kernels
        try:
            for kernel, arguments in self._steps:
                result = arguments(values) if kernel is None else kernels[kernel](*arguments(values))
                if result is NotImplemented:
                    raise DeviceError(f"{self._device} fuses eagerly, so it may not decline the kernel {kernel}")
                values.append(result)
        except MemoryError as error:
            raise OutOfMemoryError(f"out of memory on {self._device} in the kernel {kernel}: {error}") from None

    def _view(self, view: View) -> int:
        if view not in self._views:
            buffer, layout = view
            if buffer.value is not None:
                literal = operations.literal(buffer.value, spec_of(self._device, buffer.dtype, layout.shape))
                self._views[view] = self._constant(literal.handle)
            elif buffer not in self._wholes and view.covers_buffer:
                self._views[view] = self._wholes[buffer] = self._allocated(buffer, layout.shape)
            else:
                if buffer not in self._wholes:
                    self._wholes[buffer] = self._allocated(buffer, (buffer.size,))
                self._views[view] = self._step("view", self._wholes[buffer], *map(self._constant, layout))
        return self._views[view]

    def _allocated(self, buffer: Buffer, shape: tuple[int, ...]) -> int:
        return self._step("allocate", *map(self._constant, (self._device.index, shape, buffer.dtype)))

    def _constant(self, value: Any) -> int:
        self._constants.append(value)
        return ~(len(self._constants) - 1)

    def _step(self, kernel: str | None, *places: int) -> int:
        """Without a kernel, the result is the tuple of the values."""
        self._planned.append((kernel, list(places)))
        self._count += 1
        return self._count - 1


def picker(places: list[int]) -> Callable[[Sequence[Any]], tuple[Any, ...]]:
    """`itemgetter`, but it gives a tuple for any number of places."""
    if len(places) > 1:
        return operator.itemgetter(*places)
    return (lambda values: (values[places[0]],)) if places else lambda values: ()
