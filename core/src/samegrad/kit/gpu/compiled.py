"""What the `compile` hook returns."""

from collections.abc import Sequence

from ...contract import Declined, Executable, OutOfMemoryError, Program, Role
from ..codegen.grid_entry import join_sources
from .device import DeviceArray, QueuedDevice


def compile_eager(device: QueuedDevice, program: Program) -> Executable | Declined:
    """A callable for an `eager` program, which takes its temporaries from the pool at each call."""
    schedule = device.schedule(program, general=False)
    if schedule.has_temporaries and any(call.out.buffer.role is Role.ARGUMENT for call in program.calls):
        return NotImplemented  # type: ignore[no-any-return]
    return lambda arrays: schedule.run(arrays, schedule.workspace())


class CompiledProgram:
    """Call it with one dense array for each of `Program.passed`. It keeps its temporaries, and so allocates nothing."""

    def __init__(self, device: QueuedDevice, program: Program) -> None:
        try:
            self._schedule = device.schedule(program, general=False)
            self._workspace = self._schedule.workspace()
        except MemoryError as error:
            raise OutOfMemoryError(
                f"cannot allocate the temporaries of a program on {device.info.description}: {error}"
            ) from None

    @property
    def source(self) -> str:
        """The source of the program's kernels."""
        return join_sources(self._schedule.kernels)

    @property
    def launch_count(self) -> int:
        """How many kernels one call queues."""
        return self._schedule.launch_count

    def __call__(self, arrays: Sequence[DeviceArray]) -> None:
        self._schedule.run(arrays, self._workspace)
