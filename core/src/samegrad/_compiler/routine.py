"""Turn traced calls into programs, one for each stretch of calls on one device."""

import itertools
from collections import Counter
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

from .._arrays import dispatch, operations
from .._arrays.array import Array, Spec
from .._arrays.monitors import TRANSFER, replayed_origin, setting, timer
from .._devices.device import Device
from .._devices.packing import pack_program
from ..contract import Buffer, Call, Executable, OutOfMemoryError, Program, Role, View
from .origins import Origin
from .replay import AFTER_WRITES, Replay, dispatched_from_origin
from .script import picker
from .simplify import simplify


class Stage(NamedTuple):
    """A program, or without a device, a transfer. `slots` are the places of its passed buffers among the routine's."""

    device: Device | None
    program: Program
    executable: Executable
    slots: list[int]

    def run_timed(self, name: str, handles: Sequence[Any]) -> None:
        """Call the executable of the function of that name, under the timer if there is one."""
        watch = timer.get()
        if watch is None:
            self.executable(handles)
        elif self.device is None:
            with setting(replayed_origin, self.program.calls[0].origin):
                self.executable(handles)
        elif isinstance(self.executable, Replay):
            self.executable(handles, dispatched_from_origin)
        else:
            watch.program(name, self.device, self.executable, handles)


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
        fences: Container[int] = (),
    ) -> None:
        for buffer in results:
            buffer.role = Role.RESULT
        stretches = [
            (device, list(stretch))
            for device, stretch in itertools.groupby(
                simplify(calls, specs, fences),
                lambda call: None if call.kernel == TRANSFER else specs[call.out.buffer].device,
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
        self.stages: list[Stage] = []
        for device, stretch in stretches:
            for part in [stretch] if device else [[call] for call in stretch]:
                program = Program(tuple(_passed(part)), tuple(part))
                executable = _executable(device, program, compiled) if device else _Transfer(part[0], specs)
                self.stages.append(Stage(device, program, executable, [self.slot_of[b] for b in program.passed]))
        self._steps = [(stage.executable, picker(stage.slots)) for stage in self.stages]

    def may_have_written(self, error: MemoryError) -> bool:
        """Whether `run` may have changed a supplied buffer before it raised that. A compiled program has not."""
        return len(self.stages) > 1 or AFTER_WRITES in getattr(error, "__notes__", ())

    def run(self, handles: Sequence[Any]) -> None:
        for executable, pick in self._steps:
            executable([*pick(handles)])

    def run_timed(self, name: str, handles: Sequence[Any]) -> None:
        for stage in self.stages:
            stage.run_timed(name, [handles[slot] for slot in stage.slots])

    def listing(self) -> str:
        return "\n\n".join(_annotated(stage.program) for stage in self.stages)

    def source(self) -> str:
        return "\n\n".join(
            getattr(stage.executable, "source", None) or _annotated(stage.program) for stage in self.stages
        )


class _Transfer:
    def __init__(self, call: Call, specs: dict[Buffer, Spec]) -> None:
        self._call = call
        self._views = [(view, specs[view.buffer]) for view in (call.inputs[0], call.out)]

    def __call__(self, handles: Sequence[Any]) -> None:
        remaining = iter(handles)

        def array(view: View, spec: Spec) -> Array:
            if view.buffer.value is not None:
                return operations.literal(view.buffer.value, spec.reshaped(view.layout.shape))
            return dispatch.view(Array(spec, spec.dense, next(remaining), None), view.layout)

        if not self._call.parameters:
            dispatch.transfer(*itertools.starmap(array, self._views))
            return
        try:
            self._call.parameters[0](*itertools.starmap(array, self._views))
        except Exception as error:
            error.add_note(self._call.origin)
            raise


def compile_on(device: Device, program: Program) -> Executable:
    """What the device's `compile` hook makes of the program, or `NotImplemented`."""
    hook = device._kernels.get("compile")
    try:
        executable: Executable = NotImplemented if hook is None else hook(device.index, program)
    except MemoryError as error:
        raise no_room_for_program(device, error) from None
    return executable


def no_room_for_program(device: Device, cause: MemoryError) -> OutOfMemoryError:
    if isinstance(cause, OutOfMemoryError):
        return cause
    return OutOfMemoryError(f"out of memory on {device} for the temporaries of a program: {cause}")


def _executable(device: Device, program: Program, compiled: bool) -> Executable:
    executable: Executable = compile_on(device, program) if compiled else NotImplemented
    if executable is NotImplemented:
        return Replay(device, program if device.info.strided else pack_program(program))
    return executable


def _annotated(program: Program) -> str:
    """Its listing, with a comment wherever the calls begin to come from another line."""
    lines, previous = [], ""
    for call, text in zip(program.calls, str(program).splitlines(), strict=True):
        origin = call.origin
        comment = f"  # {'gradient of ' * origin.backward}{origin.line}" if isinstance(origin, Origin) else previous
        lines.append(text if comment == previous else text + comment)
        previous = comment
    return "\n".join(lines)


def _buffers(calls: list[Call]) -> list[Buffer]:
    return list({view.buffer: None for call in calls for view in (*call.inputs, call.out)})


def _passed(calls: list[Call]) -> list[Buffer]:
    return [buffer for buffer in _buffers(calls) if buffer.role in (Role.ARGUMENT, Role.RESULT)]
