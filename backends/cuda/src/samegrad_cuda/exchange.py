"""Share memory with other libraries through DLPack. CuPy makes and reads the capsules."""

import ctypes
from typing import Any, NamedTuple

from samegrad.contract import Imported, Layout
from samegrad.kit.gpu.device import DeviceArray, layout_of

from .bindings import STREAM, cupy, runtime
from .device import Device
from .schedule import addresses_of

_LEGACY_STREAM = 1  # what DLPack calls `STREAM`
_READ_ONLY = 1
# Offsets in bytes. A versioned capsule has a version, a context, a deleter, flags, and then the tensor.
_VERSIONED = b"dltensor_versioned"
_FLAGS, _TENSOR, _STRIDES_IN_TENSOR = 24, 32, 32

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Borrowed(NamedTuple):
    """A block that `owner` keeps alive."""

    ptr: int
    owner: Any


def export(device: Device, x: DeviceArray, stream: Any, max_version: tuple[int, int] | None) -> Any:
    """The `to_dlpack` hook, within `Device.call`."""
    if stream is not None and (type(stream) is not int or stream < -1 or stream == 0):
        raise ValueError(f"a CUDA stream must be None, -1, 1, 2 or the address of one, not {stream!r}")
    dtype, layout = x.form[0], layout_of(x.form)
    (address,) = addresses_of([x], [])
    memory = cupy.cuda.UnownedMemory(address, layout.extent[1] * dtype.itemsize, x.block, device.index)
    in_bytes = tuple(stride * dtype.itemsize for stride in layout.strides)
    array = cupy.ndarray(layout.shape, dtype, cupy.cuda.MemoryPointer(memory, 0), in_bytes)
    with cupy.cuda.Stream.null:  # CuPy makes the consumer wait for its own current stream
        capsule = array.__dlpack__(stream=stream, max_version=None if max_version is None else tuple(max_version))
    if min(layout.strides, default=0) < 0:
        _set_strides(capsule, layout.strides)
    return capsule


def adopt(device: Device, source: Any) -> Imported:
    """The `from_dlpack` hook, within `Device.call`."""
    try:
        capsule = source.__dlpack__(stream=_LEGACY_STREAM, max_version=(1, 0))
    except TypeError:  # a producer from before DLPack 1
        capsule = source.__dlpack__(stream=_LEGACY_STREAM)
    writable = not _is_read_only(capsule)
    array = cupy.from_dlpack(capsule)
    dtype, width = array.dtype, array.dtype.itemsize
    layout = Layout(tuple(array.shape), tuple(stride // width for stride in array.strides))
    low, high = layout.extent
    block: Any = _Borrowed(array.data.ptr + low * width, array)
    if block.ptr % width:
        unaligned, block, writable = block, device.allocate((high - low) * width), False
        runtime.memcpyAsync(block.ptr, unaligned.ptr, (high - low) * width, runtime.memcpyDeviceToDevice, STREAM)
        runtime.streamSynchronize(STREAM)  # the producer may then reuse its memory
    return Imported(DeviceArray(device, block, (dtype, (high - low,), None), 0), dtype, layout.shifted(-low), writable)


def _set_strides(capsule: Any, strides: tuple[int, ...]) -> None:
    """CuPy divides strides as unsigned numbers, which makes negative ones huge."""
    name = _capsule_name(capsule)
    tensor = _capsule_pointer(capsule, name) + (_TENSOR if name == _VERSIONED else 0)
    if address := ctypes.c_void_p.from_address(tensor + _STRIDES_IN_TENSOR).value:
        (ctypes.c_int64 * len(strides)).from_address(address)[:] = list(strides)


def _is_read_only(capsule: Any) -> bool:
    """CuPy ignores the flag."""
    if _capsule_name(capsule) != _VERSIONED:
        return False
    return bool(ctypes.c_uint64.from_address(_capsule_pointer(capsule, _VERSIONED) + _FLAGS).value & _READ_ONLY)
