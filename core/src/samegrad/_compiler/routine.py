"""Turn traced calls into programs, one for each stretch of calls on one device."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any

from .._arrays import dispatch, operations
from .._arrays.array import Array, Spec
from .._devices.device import Device
from ..contract import Buffer, Call, Executable, Program, Role, View
from .replay import Replay
from .simplify import simplify
from .tracing import TRANSFER


class Routine:
    """`run` takes the backend's array for each supplied buffer, and then a new one for each spec of `allocated`.

    Those are the results, followed by any temporaries that pass between programs.
    """

    def __init__(
        self,
        calls: list[Call],
        specs: dict[Buffer, Spec],
        supplied: list[Buffer],
        results: list[Buffer],
        compiled: bool,
    ) -> None:
        for buffer in results:
            buffer.role = Role.RESULT
        stretches = [
            (device, list(stretch))
            for device, stretch in itertools.groupby(
                simplify(calls, specs), lambda call: None if call.kernel == TRANSFER else specs[call.out.buffer].device
            )
        ]
        uses = Counter[Buffer]()
        for device, stretch in stretches:
            uses.update(dict.fromkeys(_buffers(stretch), 1 if device else 2))
        crossing = [buffer for buffer, count in uses.items() if count > 1 and buffer.role is not Role.LITERAL]
        allocated = [*results, *[buffer for buffer in crossing if buffer.role is Role.TEMPORARY]]
        for buffer in crossing:
            buffer.role = Role.ARGUMENT
        self.allocated = [specs[buffer] for buffer in allocated]
        self.slot_of = {buffer: slot for slot, buffer in enumerate([*supplied, *allocated])}
        self._programs: list[tuple[Program, Executable]] = []
        self._stages: list[tuple[Executable, list[int]]] = []
        for device, stretch in stretches:
            if device is None:
                for call in stretch:
                    self._stages.append((_Transfer(call, specs), [self.slot_of[b] for b in _passed([call])]))
            else:
                program = Program(tuple(_passed(stretch)), tuple(stretch))
                executable = _executable(device, program, compiled)
                self._programs.append((program, executable))
                self._stages.append((executable, [self.slot_of[buffer] for buffer in program.passed]))

    def run(self, handles: Sequence[Any]) -> None:
        for executable, slots in self._stages:
            executable([*map(handles.__getitem__, slots)])

    def listing(self) -> str:
        return "\n\n".join(str(program) for program, _ in self._programs)

    def source(self) -> str:
        return "\n\n".join(
            getattr(executable, "source", None) or str(program) for program, executable in self._programs
        )


class _Transfer:
    def __init__(self, call: Call, specs: dict[Buffer, Spec]) -> None:
        self._views = [(view, specs[view.buffer]) for view in (call.inputs[0], call.out)]

    def __call__(self, handles: Sequence[Any]) -> None:
        remaining = iter(handles)

        def array(view: View, spec: Spec) -> Array:
            if view.buffer.value is not None:
                return operations.literal(view.buffer.value, spec.reshaped(view.layout.shape))
            return dispatch.view(Array(spec, spec.dense, next(remaining), None), view.layout)

        dispatch.transfer(*itertools.starmap(array, self._views))


def _executable(device: Device, program: Program, compiled: bool) -> Executable:
    hook = device._kernels.get("compile") if compiled else None
    executable: Executable = NotImplemented if hook is None else hook(device.index, program)
    return Replay(device, program) if executable is NotImplemented else executable


def _buffers(calls: list[Call]) -> list[Buffer]:
    return list({view.buffer: None for call in calls for view in (*call.inputs, call.out)})


def _passed(calls: list[Call]) -> list[Buffer]:
    return [buffer for buffer in _buffers(calls) if buffer.role in (Role.ARGUMENT, Role.RESULT)]
