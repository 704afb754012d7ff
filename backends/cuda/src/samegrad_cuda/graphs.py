"""Replay a compiled program as a CUDA graph.

A graph holds addresses. Those of parameters, gradients and temporaries stay, but a batch or a result is somewhere else
at each call. So the graph gets a stand-in for each array that has been seen to move, which is copied to and from.
"""

import contextlib
import warnings
from collections.abc import Sequence
from typing import Any

from samegrad.contract import Buffer, Program, Role
from samegrad.kit.gpu.compiled import CompiledProgram
from samegrad.kit.gpu.device import DeviceArray
from samegrad.kit.gpu.planning import Step

from .bindings import cupy, driver, runtime
from .blas import BlasError
from .device import Device
from .schedule import Queue, StreamSchedule, addresses_of

# Copying this many bytes is taken to cost as much as one launch from Python.
_BYTES_PER_LAUNCH = 1 << 20
_MOST_PATIENCE = 256


class GraphedProgram(CompiledProgram):
    """The first call launches the kernels one by one, and the second records them. Each stage is a graph of its own."""

    _schedule: StreamSchedule

    def __init__(self, device: Device, program: Program) -> None:
        super().__init__(device, program)
        self._device = device
        self._stages = []
        valued = {buffer for buffer in program.passed if buffer.role is Role.ARGUMENT}
        for steps, queue in zip(self._schedule.plan.stages, self._schedule.queues, strict=True):
            self._stages.append(_Stage(device, program.passed, steps, queue, frozenset(valued)))
            valued.update(buffer for step in steps for buffer in step.written)

    def __call__(self, arrays: Sequence[DeviceArray]) -> None:
        self._device.call(self._run, addresses_of(arrays, self._workspace))

    def _run(self, addresses: list[int]) -> None:
        # Recording allocates, so all of it comes before the first write.
        self._schedule.run_stages([stage.queue_for(addresses) for stage in self._stages], addresses)


class _Stage:
    """Decides, call by call, between a graph and plain launches. `valued` buffers hold values when the stage starts."""

    def __init__(
        self, device: Device, passed: Sequence[Buffer], steps: list[Step], queue: Queue, valued: frozenset[Buffer]
    ) -> None:
        used = {buffer for step in steps for buffer in step.buffers}
        written = {buffer for step in steps for buffer in step.written}
        self._device = device
        self._launch_each = queue
        self._launches = len(steps)
        self._sizes = {place: x.size * x.dtype.itemsize for place, x in enumerate(passed) if x in used}
        self._inputs = {place for place in self._sizes if passed[place] in valued}
        self._outputs = {place for place in self._sizes if passed[place] in written}
        self._graph: Queue | None = None
        self._seen: list[int] = []
        self._moving: set[int] = set()
        self._fixed: list[int] = []
        self._fixed_addresses: list[int] = []
        self._wait = self._patience = 1

    def queue_for(self, addresses: list[int]) -> Queue:
        if self._graph is not None and [*map(addresses.__getitem__, self._fixed)] == self._fixed_addresses:
            return self._graph
        self._graph = None
        if self._seen:
            self._moving.update(place for place in self._sizes if addresses[place] != self._seen[place])
        self._seen = addresses
        if self._wait:
            self._wait -= 1
            return self._launch_each
        # Recording costs several runs, so where addresses never settle it is tried ever more rarely.
        self._wait, self._patience = self._patience, min(2 * self._patience, _MOST_PATIENCE)
        if self._pays():
            with contextlib.suppress(MemoryError):  # plain launches need no stand-ins
                self._graph = self._record(addresses)
        else:
            self._moving.clear()
        return self._graph or self._launch_each

    def _pays(self) -> bool:
        copied = [*(self._moving & self._inputs), *(self._moving & self._outputs)]
        return 1 + len(copied) + sum(map(self._sizes.__getitem__, copied)) // _BYTES_PER_LAUNCH < self._launches

    def _record(self, addresses: list[int]) -> Queue | None:
        stand_ins = {place: self._device.allocate(self._sizes[place]) for place in sorted(self._moving)}
        recorded = [stand_ins[place].ptr if place in stand_ins else at for place, at in enumerate(addresses)]
        try:
            graph = _captured(self._device.capturing_stream, self._launch_each, recorded)
        except (runtime.CUDARuntimeError, driver.CUDADriverError, BlasError) as error:
            self._launches = 0  # so it never pays again
            message = f"cannot record a CUDA graph ({error}); the kernels will be launched one by one"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
            return None
        self._fixed = [place for place in self._sizes if place not in stand_ins]
        self._fixed_addresses = [addresses[place] for place in self._fixed]
        inward, outward = (
            [(place, block, self._sizes[place]) for place, block in stand_ins.items() if place in places]
            for places in (self._inputs, self._outputs)
        )

        def replay(stream: int, addresses: list[int]) -> None:
            for place, block, size in inward:
                runtime.memcpyAsync(block.ptr, addresses[place], size, runtime.memcpyDeviceToDevice, stream)
            graph.launch(cupy.cuda.Stream.null)
            for place, block, size in outward:
                runtime.memcpyAsync(addresses[place], block.ptr, size, runtime.memcpyDeviceToDevice, stream)

        return replay


def _captured(stream: Any, queue: Queue, addresses: list[int]) -> Any:
    """The work of `queue` as a graph. None of it has run."""
    try:
        stream.begin_capture(runtime.streamCaptureModeRelaxed)  # other threads and finalizers may call what they like
        queue(stream.ptr, addresses)
        return stream.end_capture()
    except BaseException:
        with contextlib.suppress(runtime.CUDARuntimeError):  # it ends even if it reports a failure
            stream.end_capture()
        raise
