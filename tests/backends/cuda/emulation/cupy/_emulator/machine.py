"""The state of the emulated GPUs: which is current, their memory and their streams.

EMULATED_CUDA may hold a JSON object that replaces some of `settings`.
"""

import atexit
import bisect
import collections
import itertools
import json
import os
import sys
import threading
from types import SimpleNamespace

import numpy as np

# With so few threads, small arrays get the schedules that large ones get on a real GPU.
_DEFAULTS = {
    "gpus": 2,
    "driver": 13000,
    "nvrtc": 13,
    "capability": 90,
    "memory": 5 << 30,
    "threads": 1024,
    "libraries": True,
}
settings = SimpleNamespace(**_DEFAULTS | json.loads(os.environ.get("EMULATED_CUDA", "{}")))

counts = collections.Counter()
"""How often each thing that costs time on a real GPU was asked for."""

lock = threading.RLock()
_ERRORS = {
    1: "InvalidValue",
    2: "MemoryAllocation",
    35: "InsufficientDriver",
    100: "NoDevice",
    101: "InvalidDevice",
    201: "InvalidContext",
    400: "InvalidResourceHandle",
    401: "IllegalState",
    700: "IllegalAddress",
    900: "StreamCaptureUnsupported",
    901: "StreamCaptureInvalidated",
    906: "StreamCaptureImplicit",
    999: "Unknown",
}
_LONGEST_QUEUE = 1024


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"cudaError{_ERRORS[status]}")
        self.status = status


class CUDADriverError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"CUDA_ERROR {_ERRORS[status]}")
        self.status = status


def require(condition, status, why, kind=CUDARuntimeError):
    if not condition:
        error = kind(status)
        error.args = (f"{error}: {why}",)
        raise error


handles = {}
_numbers = itertools.count(0x1000, 0x10)


def register(thing):
    number = next(_numbers)
    handles[number] = thing
    return number


def look_up(handle, kind):
    require(isinstance(handles.get(handle), kind), 400, f"{handle} is not the handle of a {kind.__name__}")
    return handles[handle]


class _Thread(threading.local):
    gpu = None


thread = _Thread()


def bound_gpu():
    """The driver needs a context in the calling thread."""
    require(thread.gpu is not None, 201, "this thread has no context", CUDADriverError)
    return thread.gpu


def current_gpu():
    """The runtime binds that of GPU 0 if there is none."""
    if thread.gpu is None:
        gpus[0].bind()
    return thread.gpu


class Stream:
    """Work is a function that checks its pointers and returns a function that does it."""

    def __init__(self, gpu, blocking):
        self.gpu = gpu
        self.blocking = blocking
        self.capture = None
        self.invalidated = False
        self.issued = 0
        self._queue = collections.deque()

    def submit(self, work):
        with lock:
            if self is self.gpu.legacy:
                require(all(each.capture is None for each in self.gpu.blocking), 906, "a blocking stream is capturing")
            if self.capture is not None:
                self.capture.append(work)
                return
            self._queue.append(work())
            self.issued += 1
            self.run_until(self.issued - _LONGEST_QUEUE)

    def run_until(self, position):
        with lock:
            while self._queue and self.issued - len(self._queue) < position:
                self._queue.popleft()()

    def wait(self):
        self.refuse_while_capturing("waiting")
        counts["wait"] += 1
        self.run_until(self.issued)
        self.gpu.raise_fault()

    def refuse_while_capturing(self, what):
        self.invalidated |= self.capture is not None
        require(self.capture is None, 900, f"{what} cannot be captured")


class GPU:
    def __init__(self, index):
        self.index = index
        self.context = register(self)
        self.started = False
        self.legacy = Stream(self, blocking=True)
        self.blocking = []
        self.reserved = 0
        self.fault = None

    def bind(self):
        self.started, thread.gpu = True, self

    def raise_fault(self):
        """As on a real GPU, a kernel's fault shows at the next wait, and at every one after it."""
        require(self.fault is None, 700, self.fault)


gpus = [GPU(index) for index in range(settings.gpus)]


def stream_of(handle, gpu):
    stream = gpu.legacy if handle in (0, 1) else look_up(handle, Stream)
    require(stream.gpu is gpu, 400, f"the stream is GPU {stream.gpu.index}'s, and GPU {gpu.index} is current")
    return stream


class Chunk:
    """Memory from the driver: a GPU's, or pinned if `gpu` is None. Only the first `lent` bytes may be touched."""

    def __init__(self, gpu, size):
        self.gpu = gpu
        self.size = self.lent = size
        self._bytes = np.empty(size + 512, np.uint8)
        self._bytes[: 1 << 20] = 0xFF  # no more, so that a huge array costs only the pages that are touched
        self.address = self._bytes.ctypes.data + -self._bytes.ctypes.data % 512
        with lock:
            bisect.insort(chunks, self, key=_address)


def _address(chunk):
    return chunk.address


chunks = []


def chunk_at(address):
    with lock:
        at = bisect.bisect_right(chunks, address, key=_address)
        return chunks[at - 1] if at and address < chunks[at - 1].address + chunks[at - 1].size else None


def device_memory(gpu, address, size):
    """The chunk with those bytes, which must be in use and on that GPU."""
    chunk = chunk_at(address)
    require(chunk is not None and chunk.gpu is gpu, 700, f"{address:#x} is not memory of GPU {gpu.index}")
    require(address + size <= chunk.address + chunk.lent, 700, f"{size} bytes at {address:#x} are not all in use")
    return chunk


@atexit.register
def _report_unseen_faults():
    for gpu in gpus:
        gpu.legacy.run_until(gpu.legacy.issued)
        if gpu.fault:
            print(f"a kernel on emulated GPU {gpu.index} failed: {gpu.fault}", file=sys.stderr, flush=True)
            os._exit(70)
