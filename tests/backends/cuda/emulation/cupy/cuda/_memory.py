import collections
import gc

from .._emulator import machine
from .._emulator.arguments import c_int, intptr_t, ptrdiff_t, size_t, typed


class BaseMemory:
    pass


class UnownedMemory(BaseMemory):
    @typed
    def __init__(self, ptr: intptr_t, size: size_t, owner, device_id: c_int = -1):
        self._address, self._owner, self._device = ptr, owner, device_id


class MemoryPointer:
    @typed
    def __init__(self, mem: BaseMemory, offset: ptrdiff_t):
        self._memory, self._address = mem, mem._address + offset

    @property
    def ptr(self):
        return self._address


class _Loan(BaseMemory):
    def __init__(self, chunk, idle):
        self._chunk, self._idle, self._address, self._device = chunk, idle, chunk.address, chunk.gpu.index

    def __del__(self):
        self._chunk.lent = 0
        self._idle.append(self._chunk)


class MemoryPool:
    """Like the real one, it lends a freed chunk again at once, and releases the idle ones before it gives up."""

    def __init__(self, allocator=None):
        self._idle = collections.defaultdict(list)
        self._chunks = []

    @typed
    def malloc(self, size: size_t):
        gpu, rounded = machine.current_gpu(), size + -size % 512
        if not size:
            return MemoryPointer(UnownedMemory(0, 0, None, gpu.index), 0)
        with machine.lock:
            idle = self._idle[gpu, rounded]
            chunk = idle.pop() if idle else self._new_chunk(gpu, rounded)
            chunk.lent = size
            return MemoryPointer(_Loan(chunk, idle), 0)

    def used_bytes(self):
        return sum(chunk.size for chunk in self._chunks if chunk.lent and chunk.gpu is machine.current_gpu())

    def _new_chunk(self, gpu, size):
        if gpu.reserved + size > machine.settings.memory:
            gc.collect()
            gpu.legacy.wait()  # as cudaFree does
            for idle in [idle for (owner, _), idle in self._idle.items() if owner is gpu]:
                while idle:
                    chunk = idle.pop()
                    gpu.reserved -= chunk.size
                    machine.chunks.remove(chunk)
                    self._chunks.remove(chunk)
        if gpu.reserved + size > machine.settings.memory:
            raise MemoryError(f"Out of memory allocating {size:,} bytes")
        gpu.reserved += size
        machine.counts["malloc"] += 1
        self._chunks.append(machine.Chunk(gpu, size))
        return self._chunks[-1]
