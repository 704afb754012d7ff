"""Arrays that can do nothing but be copied and exchanged. The capsules are NumPy's, with another device written in."""

import ctypes
from types import SimpleNamespace

import numpy as np

from ._emulator import machine
from ._emulator.arguments import typed
from ._emulator.machine import require
from .cuda import MemoryPointer, MemoryPool, UnownedMemory, runtime
from .cuda._streams import current_stream

_pool = MemoryPool()
_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_CPU, _CUDA = 1, 2


def _tensor_of(capsule):
    name = _capsule_name(capsule)
    return _capsule_pointer(capsule, name) + {b"dltensor": 0, b"dltensor_versioned": 32}[name]


def _device_of(capsule):
    return (ctypes.c_int32 * 2).from_address(_tensor_of(capsule) + 8)


class ndarray:
    def __init__(self, shape, dtype=float, memptr=None, strides=None, order="C"):
        self._data = memptr or _pool.malloc(np.empty(shape, dtype).nbytes)
        # NumPy refuses a null pointer.
        face = {
            "shape": shape,
            "typestr": np.dtype(dtype).str,
            "data": (self._data.ptr or 8, False),
            "strides": strides,
        }
        self._host = np.asarray(SimpleNamespace(__array_interface__=face, memory=self._data))

    data = property(lambda self: self._data)
    dtype = property(lambda self: self._host.dtype)
    shape = property(lambda self: self._host.shape)
    strides = property(lambda self: self._host.strides)

    def get(self, stream=None, order="C", out=None, blocking=True):
        copies = []
        queue = (stream or current_stream())._queue()
        queue.submit(lambda: lambda: copies.append(self._host.copy()))
        queue.wait()
        return copies[0]

    def set(self, arr, stream=None):
        values = arr.copy()
        (stream or current_stream())._queue().submit(lambda: lambda: np.copyto(self._host, values))

    def __dlpack_device__(self):
        return _CUDA, self._data._memory._device

    @typed
    def __dlpack__(self, *, stream=None, max_version: tuple = None, dl_device=None, copy=None):
        require(self.__dlpack_device__()[1] == runtime.getDevice(), 400, "the array is not on the current GPU")
        if stream != -1 and (stream or 1) != (current_stream().ptr or 1):
            event = runtime.eventCreateWithFlags(0)
            runtime.eventRecord(event, current_stream().ptr)
            runtime.streamWaitEvent(stream or 1, event)
        capsule = self._host.__dlpack__(max_version=max_version)
        _device_of(capsule)[:] = self.__dlpack_device__()
        if strides := ctypes.c_void_p.from_address(_tensor_of(capsule) + 32).value:  # the real one has this fault
            unsigned = [stride % 2**64 // self.dtype.itemsize for stride in self.strides]
            (ctypes.c_uint64 * len(unsigned)).from_address(strides)[:] = unsigned
        return capsule


def asarray(a, dtype=None, order=None, *, copy=None, blocking=False):
    result = ndarray(a.shape, a.dtype)
    result.set(a)
    return result


def from_dlpack(array, *, device=None, copy=None):
    capsule = array
    if hasattr(array, "__dlpack_device__"):
        previous = machine.current_gpu()
        runtime.setDevice(array.__dlpack_device__()[1])
        try:
            capsule = array.__dlpack__(stream=current_stream().ptr or 1, max_version=(1, 0), copy=copy)
        finally:
            previous.bind()
    kind, index = place = _device_of(capsule)
    require(kind == _CUDA, 1, "the capsule is not of CUDA memory")
    place[:] = _CPU, 0
    host = np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule))
    return ndarray(
        host.shape, host.dtype, MemoryPointer(UnownedMemory(host.ctypes.data, 0, host, index), 0), host.strides
    )
