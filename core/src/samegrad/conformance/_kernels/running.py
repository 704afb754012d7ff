"""Make calls on a device, among guard values, and bring back all the memory that they could have touched."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._arrays import dispatch
from ..._arrays.array import Array, spec_of
from ..._devices.accuracy import Host
from ..._devices.device import Device
from ..._devices.hook_arguments import among, mapped
from ..._devices.validation import HOOKS
from ...contract import Buffer, Call, DType, Executable, Program, Role, View
from .._outcomes import HaltError, LackingError
from .invocation import Invocation, Strided, window

ORIGIN = "in the conformance suite"
_GUARD = 67
_REPLAYED = "core replays the calls, which the level programs checks"

observers: list[Callable[[Invocation | None], None]] = []
"""Each is told of a single call before it is made, in case it never returns."""


class Dirt(NamedTuple):
    """Which of two kinds of garbage lies around the arrays, and in the outputs."""

    around: int
    within: int


class Aftermath(NamedTuple):
    """The flat memory of each array before and after the calls."""

    before: dict[Strided, Host]
    after: dict[Strided, Host]
    error: BaseException | None
    declined: bool

    def values(self, x: Strided) -> Host:
        return window(self.after[x], x.layout)


def garbage(dtype: DType, kind: int) -> Any:
    return {"b": (True, False), "f": (np.nan, -777), "c": (np.nan, -777)}.get(dtype.kind, (77, 102))[kind]


class Runner:
    """Runs one call by its hook or its decomposition, or several as one compiled program."""

    def __init__(self, device: Device, calls: Sequence[Invocation], compiled: bool) -> None:
        self.device = device
        self.calls = calls
        self.compiled = compiled
        self.decomposed = False
        self._executable: Executable | None = None
        self._arrays = {x: call.reads(x) for call in calls for x in call.arrays}
        for observer in observers:
            observer(calls[0] if len(calls) == 1 else None)

    def run(self, dirt: Dirt) -> Aftermath:
        before = {x: _memory(x, read, dirt) for x, read in self._arrays.items()}
        storages = {
            x: dispatch.from_host(host, spec_of(self.device, host.dtype, host.shape)) for x, host in before.items()
        }
        arrays = {x: whole if x.strides is None else dispatch.view(whole, x.layout) for x, whole in storages.items()}
        error, declined, after = None, False, before
        try:
            declined = self._run_program(storages) if self.compiled else self._run_hook(arrays)
            # A device with a queue reports a kernel's error only here.
            after = {x: dispatch.to_host(whole).ravel() for x, whole in storages.items()}
        except (LackingError, HaltError):
            raise
        except BaseException as caught:
            error = caught
        return Aftermath({x: host.ravel() for x, host in before.items()}, after, error, declined)

    def _run_hook(self, arrays: dict[Strided, Array]) -> bool:
        (call,) = self.calls
        if not call.outputs[0].values.size:  # core answers these itself, so only `allocate` and `view` see them
            return False
        hook = None if self.decomposed else self.device._kernels.get(call.kernel)
        if hook is not None:
            return hook(*mapped(call.arguments, Strided, lambda x: arrays[x].handle)) is NotImplemented
        self.decomposed = True
        if call.kernel not in dispatch.decompositions:
            raise LackingError("the backend leaves it to core, which composes it of the required kernels", "decomposed")
        dispatch.decompositions[call.kernel](*mapped(call.arguments, Strided, arrays.__getitem__))
        return False

    def _run_program(self, storages: dict[Strided, Array]) -> bool:
        if self._executable is None:
            self._executable = executable_of(self.device, self.program())
        self._executable([whole.handle for whole in storages.values()])
        return False

    def program(self) -> Program:
        buffers = {x: Buffer(x.values.dtype, _size(x), Role.ARGUMENT) for x in self._arrays}
        listed = []
        for call in self.calls:
            *inputs, out = [View(buffers[x], x.layout) for x in call.arrays]
            parameters = tuple(each for each in call.arguments if not any(among((each,), Strided)))
            listed.append(Call(call.kernel, tuple(inputs), out, parameters, ORIGIN))
        return Program(tuple(buffers.values()), tuple(listed))


def require_compile(device: Device) -> None:
    if "compile" not in device._hooks:
        raise LackingError(_REPLAYED, "decomposed")


def executable_of(device: Device, program: Program) -> Executable:
    require_compile(device)
    executable: Executable = device._hooks["compile"](device.index, program)
    if executable is NotImplemented:
        raise LackingError(_REPLAYED, "decomposed")
    return executable


def names_of(call: Invocation) -> dict[Strided, str]:
    """The hook's name for each array, where an output's name stands for an operand that is the same view."""
    names = {}
    for name, argument in zip(inspect.signature(HOOKS[call.kernel]).parameters, call.arguments, strict=True):
        for at, x in enumerate(among((argument,), Strided)):
            names[x] = name if x is argument else f"{name}_{at}"
    return names


def _size(x: Strided) -> int:
    return x.values.size if x.strides is None else x.layout.extent[1] + _GUARD


def _memory(x: Strided, read: bool, dirt: Dirt) -> Host:
    dtype = x.values.dtype
    memory = np.full(_size(x), garbage(dtype, dirt.around), dtype)
    window(memory, x.layout)[...] = x.values if read else garbage(dtype, dirt.within)
    return memory.reshape(x.values.shape) if x.strides is None else memory
