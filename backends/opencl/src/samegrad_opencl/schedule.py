"""A program's launches with their kernels built and their memory planned, ready to be queued."""

import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from samegrad.contract import Buffer, Program, Role, index_out_of_range
from samegrad.kit.codegen.grid import Launch
from samegrad.kit.memory import plan_memory

from .device import Device, DeviceArray
from .driver import cl
from .library import GroupTooLargeError
from .planning import FAULT, Plan, plan
from .pool import Block

_NO_FAULT = np.zeros(1, np.int64)


class _Step(NamedTuple):
    """A launch. `places` number its buffers: those that are passed, then the constants, then the workspace."""

    kernel: Any
    places: tuple[int, ...]
    offsets: tuple[int, ...]
    pack: Callable[..., bytes]
    geometry: Any
    items: tuple[int]
    group: tuple[int]


class Schedule:
    """All that a run needs except the arrays and a workspace for the temporaries."""

    def __init__(self, device: Device, program: Program, *, general: bool) -> None:
        self._device = device
        (stages, self._checks), built = _plan_and_build(device, program, general)
        launches = [launch for stage in stages for launch in stage]
        self.kernels = list({launch.kernel.name: launch.kernel for launch in launches}.values())
        self.launch_count = len(launches)

        used = dict.fromkeys(buffer for launch in launches for buffer in launch.buffers)
        constants = [buffer for buffer in used if buffer.role is Role.LITERAL or buffer is FAULT]
        with np.errstate(over="ignore"):
            self._constants = [self._upload(np.full(b.size, b.value, b.dtype)) for b in constants]
        self._fault = self._constants[constants.index(FAULT)] if self._checks else None
        spilled = {launch.geometry for launch in launches if launch.kernel.spilled}
        self._spilled = {geometry: self._upload(np.frombuffer(geometry, np.int64)) for geometry in spilled}

        memory = plan_memory([launch.buffers for launch in launches])
        self._slot_bytes = [slot.size * slot.dtype.itemsize for slot in memory.slots]
        places = {buffer: place for place, buffer in enumerate([*program.passed, *constants])}
        places |= {buffer: len(places) + slot for buffer, slot in memory.slot_of.items()}
        self._stages = [
            ([self._step(launch, built, places) for launch in stage], any(FAULT in x.buffers for x in stage))
            for stage in stages
        ]

    def workspace(self) -> list[Block]:
        """Memory for the temporaries. Runs may share it, as each is queued whole."""
        return [*self._constants, *map(self._device.pool.take, self._slot_bytes)]

    def run(self, arrays: Sequence[DeviceArray], workspace: list[Block]) -> None:
        """Queue the launches. It waits for them only to learn how a `check_index` went."""
        device = self._device
        buffers = [array.block.buffer for array in arrays] + [block.buffer for block in workspace]
        starts = [array.offset for array in arrays]
        starts = starts + [0] * len(workspace) if any(starts) else []
        try:
            with device.lock:
                if self._fault is not None:
                    device.write(self._fault, 0, _NO_FAULT)
                for steps, checked in self._stages:
                    _enqueue(device, steps, buffers, starts)
                    if checked:
                        self._raise_fault()
        except cl.Error as error:
            raise device.explained(error) from error

    def _raise_fault(self) -> None:
        assert self._fault is not None
        report = np.empty(FAULT.size, FAULT.dtype)
        self._device.read(self._fault, 0, report)
        failed, number, index = report.tolist()
        if failed:
            check = self._checks[number]
            error = index_out_of_range(index, *check.parameters)
            if check.origin:
                error.add_note(check.origin)
            raise error

    def _upload(self, host: NDArray[Any]) -> Block:
        block = self._device.pool.take(host.nbytes)
        self._device.write(block, 0, host)
        return block

    def _step(self, launch: Launch, built: dict[str, Any], places: dict[Buffer, int]) -> _Step:
        kernel = launch.kernel
        return _Step(
            built[kernel.name],
            tuple(places[buffer] for buffer in launch.buffers),
            launch.offsets,
            struct.Struct(f"{len(launch.offsets)}q").pack,
            self._spilled[launch.geometry].buffer if kernel.spilled else launch.geometry,
            (launch.groups * kernel.group_size,),
            (kernel.group_size,),
        )


def _plan_and_build(device: Device, program: Program, general: bool) -> tuple[Plan, dict[str, Any]]:
    with device.lock:  # in a forked child this raises, where building would hang
        target = device.target
    while True:
        planned = plan(program, target, general=general)
        try:
            return planned, device.library.load(launch.kernel for stage in planned.stages for launch in stage)
        except GroupTooLargeError:
            target = target._replace(group_size=target.group_size // 2)


def _enqueue(device: Device, steps: list[_Step], buffers: list[Any], starts: list[int]) -> None:
    queue, enqueue, pace = device.queue, cl.enqueue_nd_range_kernel, device.pace
    for kernel, places, offsets, pack, geometry, items, group in steps:
        for number, place in enumerate(places):
            kernel.set_arg(number, buffers[place])
        if starts:
            offsets = tuple([offset + starts[place] for offset, place in zip(offsets, places, strict=True)])
        # `set_arg` takes bytes too, but forty times more slowly.
        kernel._set_arg_buf(len(places), pack(*offsets))
        if type(geometry) is bytes:
            kernel._set_arg_buf(len(places) + 1, geometry)
        else:
            kernel.set_arg(len(places) + 1, geometry)
        pace(enqueue(queue, kernel, items, group))
