"""A program's steps, ready to be put on a stream."""

from __future__ import annotations

import ctypes
import struct
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

from samegrad.contract import Program
from samegrad.kit.codegen.grid import Launch
from samegrad.kit.gpu.device import Block, DeviceArray
from samegrad.kit.gpu.planning import Step, has_check, plan
from samegrad.kit.gpu.schedule import Schedule

from .bindings import STREAM, driver
from .blas import Gemm
from .matmul import plan_product

if TYPE_CHECKING:
    from .device import Device

Queue: TypeAlias = Callable[[int, list[int]], None]
"""Puts work on a stream, given that and the address of each place of a schedule."""


class StreamSchedule(Schedule):
    """`queues` has one function for each stage of `plan`."""

    _device: Device

    def __init__(self, device: Device, program: Program, *, general: bool) -> None:
        self.plan = plan(program, device.target, plan_product, general=general)
        super().__init__(device, program, self.plan)
        self._checked = [has_check(stage) for stage in self.plan.stages]
        self.queues = device.call(self._bind_stages)

    def run(self, arrays: Sequence[DeviceArray], workspace: list[Block]) -> None:
        self._device.call(self.run_stages, self.queues, addresses_of(arrays, workspace))

    def run_stages(self, queues: list[Queue], addresses: list[int]) -> None:
        """Within `Device.call`: run `queues`, or what stands in for them, and heed the checks."""
        for queue, checked in zip(queues, self._checked, strict=True):
            if checked:
                self.before_checks()
            queue(STREAM, addresses)
            if checked:
                self.after_checks()

    def _bind_stages(self) -> list[Queue]:
        functions = self._device.library.load(self.kernels, self)
        return [_in_turn([self._bind(step, functions) for step in stage]) for stage in self.plan.stages]

    def _bind(self, step: Step, functions: dict[str, int]) -> Queue:
        assert isinstance(step, Launch | Gemm)
        operands = [
            (self.places[buffer], offset * buffer.dtype.itemsize)
            for buffer, offset in zip(step.buffers, step.offsets, strict=True)
        ]
        if isinstance(step, Gemm):
            product = self._device.blas.bind(step)
            return lambda stream, addresses: product(stream, *[addresses[place] + by for place, by in operands])
        geometry = struct.pack("Q", self.spilled[step.geometry].ptr) if step.kernel.spilled else step.geometry
        return _launcher(step, functions[step.kernel.name], operands, geometry)


def addresses_of(arrays: Sequence[DeviceArray], workspace: Sequence[Block]) -> list[int]:
    """Where each array starts, and then each block."""
    return [x.block.ptr + x.offset * x.form[0].itemsize for x in arrays] + [block.ptr for block in workspace]


def _launcher(launch: Launch, function: int, operands: list[tuple[int, int]], geometry: bytes) -> Queue:
    # The driver takes an array with the address of each argument. Here it follows the arguments in one buffer.
    count, words = len(operands), len(operands) + len(geometry) // 8
    memory = (ctypes.c_uint64 * (words + count + 1))()
    start = ctypes.addressof(memory)
    struct.pack_into(
        f"{len(geometry)}s{count + 1}Q", memory, 8 * count, geometry, *range(start, start + 8 * count + 1, 8)
    )
    set_pointers, table = struct.Struct(f"{count}Q").pack_into, start + 8 * words
    blocks, threads, launch_kernel = launch.groups, launch.kernel.group_size, driver.launchKernel

    def queue(stream: int, addresses: list[int]) -> None:
        set_pointers(memory, 0, *[addresses[place] + by for place, by in operands])
        launch_kernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, table, 0)

    return queue


def _in_turn(queues: list[Queue]) -> Queue:
    def queue(stream: int, addresses: list[int]) -> None:
        for each in queues:
            each(stream, addresses)

    return queues[0] if len(queues) == 1 else queue
