"""Copy from the host without waiting for the GPU."""

import ctypes

from .bindings import STREAM, runtime

_HALF = 8 << 20


class Uploader:
    """Values wait for the GPU in pinned memory, so the caller's array is free at once.

    That memory has two halves, and the host waits only if it has filled both before the GPU has read the first.
    """

    def __init__(self) -> None:
        self._halves: list[tuple[int, int]] = []  # an address, and the event after the last copy from there
        self._used = 0

    def upload(self, destination: int, source: int, nbytes: int) -> None:
        """Queue a copy between two addresses. The GPU of `destination` must be current."""
        if not self._halves:
            pinned = runtime.hostAlloc(2 * _HALF, 0)
            self._halves = [
                (pinned + n * _HALF, runtime.eventCreateWithFlags(runtime.eventDisableTiming)) for n in (0, 1)
            ]
        while nbytes:
            if self._used == _HALF:
                runtime.eventRecord(self._halves[0][1], STREAM)
                runtime.eventSynchronize(self._halves[1][1])
                self._halves, self._used = self._halves[::-1], 0
            staged, size = self._halves[0][0] + self._used, min(nbytes, _HALF - self._used)
            self._used += size + -size % 64
            ctypes.memmove(staged, source, size)
            runtime.memcpyAsync(destination, staged, size, runtime.memcpyHostToDevice, STREAM)
            destination, source, nbytes = destination + size, source + size, nbytes - size
