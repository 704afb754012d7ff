import ctypes as _ctypes

from .._emulator import arguments as _c
from .._emulator import machine as _machine

CUDARuntimeError = _machine.CUDARuntimeError

memcpyHostToDevice, memcpyDeviceToHost, memcpyDeviceToDevice = 1, 2, 3
eventDisableTiming = 2
streamCaptureModeRelaxed = 2


class _Event:
    def __init__(self):
        self.gpu, self.stream, self.position = _machine.current_gpu(), None, 0


def driverGetVersion():
    return _machine.settings.driver


def runtimeGetVersion():
    return 13020


def getDeviceCount():
    _machine.require(driverGetVersion() >= 13000, 35, "the driver is absent or too old")
    _machine.require(_machine.gpus, 100, "there is no GPU")
    return len(_machine.gpus)


def getDevice():
    return _machine.thread.gpu.index if _machine.thread.gpu else 0


@_c.typed
def setDevice(device: _c.c_int):
    _machine.require(0 <= device < getDeviceCount(), 101, device)
    _machine.gpus[device].bind()


@_c.typed
def getDeviceProperties(device: _c.c_int):
    _machine.require(0 <= device < getDeviceCount(), 101, device)
    settings = _machine.settings
    return {
        "name": b"Emulated GPU",
        "major": settings.capability // 10,
        "minor": settings.capability % 10,
        "totalGlobalMem": settings.memory,
        "multiProcessorCount": 1,
        "maxThreadsPerMultiProcessor": settings.threads,
    }


def memGetInfo():
    return _machine.settings.memory - _machine.current_gpu().reserved, _machine.settings.memory


@_c.typed
def hostAlloc(size: _c.size_t, flags: _c.unsigned_int):
    _machine.current_gpu()
    return _machine.Chunk(None, size).address


@_c.typed
def memcpyAsync(dst: _c.intptr_t, src: _c.intptr_t, size: _c.size_t, kind: _c.c_int, stream: _c.intptr_t):
    gpu = _machine.current_gpu()
    queue = _machine.stream_of(stream, gpu)
    on_device = {memcpyHostToDevice: [dst], memcpyDeviceToHost: [src], memcpyDeviceToDevice: [dst, src]}[kind]
    on_host = [_machine.chunk_at(address) for address in {dst, src} - {*on_device}]
    _machine.require(all(chunk is None or chunk.gpu is None for chunk in on_host), 1, "the direction is wrong")
    _machine.require(not size or abs(dst - src) >= size, 1, "the ranges overlap")
    _machine.counts["copy"] += 1

    def check():
        for address in on_device if size else ():
            _machine.device_memory(gpu, address, size)
        return lambda: _ctypes.memmove(dst, src, size)

    if None in on_host:  # pageable memory
        queue.refuse_while_capturing("a copy with pageable memory")
    queue.submit(check)
    if None in on_host:
        queue.wait()


@_c.typed
def memcpy(dst: _c.intptr_t, src: _c.intptr_t, size: _c.size_t, kind: _c.c_int):
    _machine.require(kind == memcpyDeviceToHost and _machine.chunk_at(dst) is None, 1, "this copy is not emulated")
    memcpyAsync(dst, src, size, kind, 0)


@_c.typed
def streamSynchronize(stream: _c.intptr_t):
    _machine.stream_of(stream, _machine.current_gpu()).wait()


@_c.typed
def streamWaitEvent(stream: _c.intptr_t, event: _c.intptr_t, flags: _c.unsigned_int = 0):
    awaited = _machine.look_up(event, _Event)
    if (other := awaited.stream) is not None:
        position = awaited.position
        _machine.stream_of(stream, _machine.current_gpu()).submit(lambda: lambda: other.run_until(position))


@_c.typed
def eventCreateWithFlags(flags: _c.unsigned_int):
    return _machine.register(_Event())


@_c.typed
def eventRecord(event: _c.intptr_t, stream: _c.intptr_t):
    recorded = _machine.look_up(event, _Event)
    _machine.require(recorded.gpu is _machine.current_gpu(), 400, "the event is another GPU's")
    recorded.stream = _machine.stream_of(stream, recorded.gpu)
    recorded.position = recorded.stream.issued


@_c.typed
def eventSynchronize(event: _c.intptr_t):
    awaited = _machine.look_up(event, _Event)
    if awaited.stream is not None:
        _machine.counts["wait"] += 1
        awaited.stream.run_until(awaited.position)
    awaited.gpu.raise_fault()
