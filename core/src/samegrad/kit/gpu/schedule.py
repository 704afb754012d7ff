"""A plan with its constants uploaded and its memory planned. A backend adds how to queue it."""

import abc
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...contract import Program, Role, index_out_of_range
from ..codegen.grid import Launch
from ..memory import plan_memory
from .device import Block, DeviceArray, QueuedDevice
from .indexing import FAULT
from .planning import Plan

_NO_FAULT = np.zeros(1, np.int64)


class Schedule(abc.ABC):
    """All that a run needs except the arrays and a workspace for the temporaries.

    `places` numbers the buffers: those that are passed, and then those of the workspace.
    `spilled` holds the geometries that do not fit a kernel's parameters.
    """

    def __init__(self, device: QueuedDevice, program: Program, plan: Plan) -> None:
        self._device = device
        self._checks = plan.checks
        steps = [step for stage in plan.stages for step in stage]
        self.kernels = plan.kernels
        self.launch_count = len(steps)

        used = dict.fromkeys(buffer for step in steps for buffer in step.buffers)
        constants = [buffer for buffer in used if buffer.role is Role.LITERAL or buffer is FAULT]
        with np.errstate(over="ignore"):
            self._constants = [self._upload(np.full(b.size, b.value, b.dtype)) for b in constants]
        self._fault = self._constants[constants.index(FAULT)] if self._checks else None
        self._fault_is_clear = True
        spilled = {step.geometry for step in steps if isinstance(step, Launch) and step.kernel.spilled}
        self.spilled = {geometry: self._upload(np.frombuffer(geometry, np.int64)) for geometry in spilled}

        memory = plan_memory([step.buffers for step in steps])
        self._slot_bytes = [slot.size * slot.dtype.itemsize for slot in memory.slots]
        self.has_temporaries = bool(memory.slots)
        self.places = {buffer: place for place, buffer in enumerate([*program.passed, *constants])}
        first_slot = len(program.passed) + len(constants)
        self.places |= {buffer: first_slot + slot for buffer, slot in memory.slot_of.items()}

    def workspace(self) -> list[Block]:
        """Memory for the temporaries. Runs may share it, as each is queued whole."""
        return [*self._constants, *map(self._device.allocate, self._slot_bytes)]

    @abc.abstractmethod
    def run(self, arrays: Sequence[DeviceArray], workspace: list[Block]) -> None:
        """Queue the launches. It waits for them only to learn how a `check_index` went."""

    def before_checks(self) -> None:
        """Call this before queueing a stage that has a check, and let no other thread run until `after_checks`."""
        if not self._fault_is_clear:  # the last run failed, or was interrupted before it could tell
            self._device.write(self._fault, 0, _NO_FAULT)
        self._fault_is_clear = False

    def after_checks(self) -> None:
        """Wait for the stage, and raise the error of a check that failed."""
        report = np.empty(FAULT.size, FAULT.dtype)
        self._device.read(self._fault, 0, report)
        failed, number, index = report.tolist()
        if failed:
            check = self._checks[number]
            error = index_out_of_range(index, *check.parameters)
            if check.origin:
                error.add_note(check.origin)
            raise error
        self._fault_is_clear = True

    def _upload(self, host: NDArray[Any]) -> Block:
        block = self._device.allocate(host.nbytes)
        self._device.write(block, 0, host)
        return block
