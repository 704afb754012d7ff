"""Check the hooks that share memory with other libraries."""

import gc
from typing import Any

import numpy as np

from ..._devices.device import Device
from ...contract import Array, DType, Layout
from .._outcomes import Failure, FailureError, LackingError
from .invocation import window
from .memory import Bench

_LAYOUTS = (Layout.dense((2, 3), 1), Layout((2, 3), (1, 4), 2), Layout((4,), (-2,), 9))


def check_borrow_host(device: Device, dtype: DType) -> None:
    bench = Bench(device, dtype)
    host, later = bench.values(24), bench.values(24)
    array = bench.hook("borrow_host")(device.index, host)
    if array is NotImplemented:
        raise LackingError("borrow_host declines")
    host[...] = later
    bench.expect(bench.download(array, (24,)), later, "borrow_host", "does not see what the host writes")
    last = bench.values(24)
    bench.hook("copy")(bench.upload(last), array)
    bench.wait()
    early = host.copy()
    bench.download(array, (24,))
    bench.expect(host, last, "borrow_host", "does not show the host what a kernel writes")
    bench.expect(early, last, "synchronize", "does not wait for earlier calls")


def check_dlpack_device(device: Device) -> None:
    found = Bench(device, np.dtype("float32")).hook("dlpack_device")(device.index)
    if not (isinstance(found, tuple) and len(found) == 2 and all(isinstance(each, int) for each in found)):
        raise FailureError(Failure("dlpack_device", "does not return two integers", repr(found)))


def check_address(device: Device, dtype: DType) -> None:
    bench = Bench(device, dtype)
    address, base = bench.hook("address"), bench.allocate((24,))
    distance = address(bench.hook("view")(base, (4,), (1,), 3)) - address(base)
    if distance != 3 * dtype.itemsize:
        details = f"A {dtype} view at offset 3 lies {distance} bytes after its base, and must lie {3 * dtype.itemsize}."
        raise FailureError(Failure("address", "is wrong for a view", details))


def check_to_dlpack(device: Device, dtype: DType) -> None:
    """NumPy is the consumer of the host's memory. For other memory the only one at hand is the backend itself."""
    bench = Bench(device, dtype)
    if bench.hook("dlpack_device")(device.index) != (1, 0):
        _check_loop(bench, "to_dlpack", "or else from_dlpack ")
        return
    for layout in _LAYOUTS:
        base, later = bench.upload(bench.values(24)), bench.values(24)
        taken = np.from_dlpack(_Exported(bench, bench.hook("view")(base, *layout)))
        bench.hook("from_host")(later.copy(), base)
        bench.wait()
        del base
        gc.collect(0)
        bench.upload(bench.dirty((24,)))
        bench.expect(taken, window(later, layout), "to_dlpack", "does not share a view's memory", str(layout))


def check_from_dlpack(device: Device, dtype: DType) -> None:
    _check_loop(Bench(device, dtype), "from_dlpack", "")


def _check_loop(bench: Bench, blamed: str, or_else: str) -> None:
    take = bench.hook("from_dlpack")
    for layout in _LAYOUTS:
        base, later = bench.upload(bench.values(24)), bench.values(24)
        memory, dtype, place, _ = take(bench.device.index, _Exported(bench, bench.hook("view")(base, *layout)))
        if (dtype, place.shape) != (bench.dtype, layout.shape):
            details = f"{bench.dtype} with {layout} came back as {dtype} with {place}"
            raise FailureError(Failure(blamed, f"{or_else}changes a dtype or a shape", details))
        bench.hook("from_host")(later.copy(), base)
        got = bench.download(bench.through("copy", bench.hook("view")(memory, *place), layout.shape), layout.shape)
        bench.expect(got, window(later, layout), blamed, f"{or_else}does not share a view's memory", str(layout))


class _Exported:
    def __init__(self, bench: Bench, array: Array) -> None:
        self._bench = bench
        self._array = array

    def __dlpack_device__(self) -> Any:
        return self._bench.hook("dlpack_device")(self._bench.device.index)

    def __dlpack__(self, *, stream: Any = None, max_version: Any = None, **others: Any) -> Any:
        return self._bench.hook("to_dlpack")(self._array, stream, max_version)
