import threading

from .._emulator import machine
from .._emulator.machine import require


class _Entered(threading.local):
    def __init__(self):
        self.streams = []


_entered = _Entered()


def current_stream():
    return _entered.streams[-1] if _entered.streams else Stream.null


class Graph:
    def __init__(self, gpu, works):
        self._gpu, self._works = gpu, works

    def launch(self, stream=None):
        queue = (stream or current_stream())._queue()
        require(queue.gpu is self._gpu, 400, "the graph is another GPU's")
        machine.counts["graph"] += 1
        for work in self._works:
            queue.submit(work)


class Stream:
    null = None

    def __init__(self, null=False, non_blocking=False, ptds=False, priority=None):
        self.ptr = 0
        if not null:
            stream = machine.Stream(machine.current_gpu(), blocking=not non_blocking)
            stream.gpu.blocking += [stream] * stream.blocking
            self.ptr = machine.register(stream)

    def __enter__(self):
        self._queue()
        _entered.streams.append(self)
        return self

    def __exit__(self, *args):
        _entered.streams.pop()

    def synchronize(self):
        self._queue().wait()

    def begin_capture(self, mode=None):
        if not self.ptr:
            raise RuntimeError("the legacy stream cannot be captured")
        queue = self._queue()
        require(queue.capture is None, 401, "the stream is capturing already")
        queue.capture, queue.invalidated = [], False

    def end_capture(self):
        queue = self._queue()
        require(queue.capture is not None, 401, "the stream is not capturing")
        works, queue.capture = queue.capture, None
        require(not queue.invalidated, 901, "a call during the capture was not allowed")
        machine.counts["capture"] += 1
        return Graph(queue.gpu, works)

    def _queue(self):
        return machine.stream_of(self.ptr, machine.current_gpu())


Stream.null = Stream(null=True)
