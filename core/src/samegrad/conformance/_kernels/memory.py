"""Check the hooks that manage memory. Each can be seen only through others, so blame takes several witnesses."""

import contextlib
import gc
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._devices.accuracy import Host
from ..._devices.device import Device
from ...contract import Array, DType, Layout, Shape, dtypes
from .._operations.samples import seeded
from .._outcomes import Failure, FailureError, LackingError, require_dtype
from .invocation import window
from .running import garbage

_DENSE = (Layout.dense((5,), 3), Layout.dense((2, 3), 1), Layout.dense((), 7), Layout.dense((4,)))
_STRIDED = (Layout((4,), (2,), 1), Layout((5,), (-1,), 9), Layout((2, 3), (1, 2)), Layout((3, 2), (0, -3), 5))


class Bench:
    """A device's own hooks, for arrays of one dtype."""

    def __init__(self, device: Device, dtype: DType) -> None:
        require_dtype(device, dtype)
        self.device = device
        self.dtype = dtype
        self._rng = seeded("memory", dtype)

    def hook(self, name: str) -> Callable[..., Any]:
        if name not in self.device._hooks:
            raise LackingError(f"the backend does not have {name}")
        return self.device._hooks[name]

    def values(self, *shape: int) -> Host:
        """They use every bit of the dtype, and are neither NaN nor negative zero."""
        if self.dtype.kind in "fc":
            real, imaginary = self._rng.uniform(1, 9, (2, *shape))
            return np.asarray(real + 1j * imaginary if self.dtype.kind == "c" else real, self.dtype)
        high = 1 if self.dtype.kind == "b" else np.iinfo(self.dtype).max
        return np.asarray(self._rng.integers(0, high, shape, self.dtype, endpoint=True))

    def dirty(self, shape: Shape, kind: int = 1) -> Host:
        return np.full(shape, garbage(self.dtype, kind), self.dtype)

    def allocate(self, shape: Shape) -> Array:
        return self.hook("allocate")(self.device.index, shape, self.dtype)

    def upload(self, host: Host) -> Array:
        array = self.allocate(host.shape)
        self.hook("from_host")(host.copy(), array)
        return array

    def download(self, array: Array, shape: Shape, dirt: int = 1) -> Host:
        host = self.dirty(shape, dirt)
        self.hook("to_host")(array, host)
        return host

    def wait(self) -> None:
        self.hook("synchronize")(self.device.index)

    def through(self, kernel: str, x: Array, shape: Shape) -> Array:
        """A new array with the values of `x`, by `copy` or by `maximum`."""
        out = self.upload(self.dirty(shape))
        self.hook(kernel)(*[x] * (1 if kernel == "copy" else 2), out)
        return out

    def witnesses(self, x: Array, expected: Host, kernels: tuple[str, ...], wait: bool = True) -> list[Host]:
        """What each kernel makes of `x`. One that raises is left to its own check."""
        seen = []
        for kernel in kernels:
            with contextlib.suppress(Exception):
                out = x if kernel == "to_host" else self.through(kernel, x, expected.shape)
                if wait:
                    self.wait()
                seen.append(self.download(out, expected.shape))
        return seen

    def expect(self, got: Host, expected: Host, hook: str, summary: str, setting: str = "") -> None:
        if not _same(got, expected):
            shown = [np.array2string(x, separator=", ", threshold=48, floatmode="unique") for x in (got, expected)]
            details = f"{setting}\n{self.dtype}, shape {expected.shape}\ngot:      {shown[0]}\nexpected: {shown[1]}"
            raise FailureError(Failure(hook, summary, details.strip(), dtypes=(self.dtype.name,)))

    def expect_of_one(self, seen: list[Host], expected: Host, hook: str, summary: str, setting: str) -> None:
        if len(seen) > 1 and not any(_same(got, expected) for got in seen):
            self.expect(seen[0], expected, hook, summary, setting)


def check_round_trip(device: Device, dtype: DType) -> None:
    bench = Bench(device, dtype)
    for shape in ((5,), (), (3, 4), (1031,)):
        host = bench.values(*shape)
        array = bench.upload(host)
        early = bench.download(array, shape)
        bench.wait()
        got = bench.download(array, shape)
        bench.expect(bench.download(array, shape, dirt=0), got, "to_host", "leaves part of the host's array unwritten")
        if dtype not in dtypes.REQUIRED_DTYPES:
            check_round_trip(device, dtypes.float32)
            bench.expect(got, host, "devices", f"declares {dtype}, whose values do not survive on the device")
        bench.expect(got, host, "from_host", "or else to_host loses values", "A round trip cannot tell which.")
        bench.expect(early, host, "to_host", "does not wait for earlier calls", "It is right after synchronize.")


def check_synchronize(device: Device) -> None:
    bench = Bench(device, dtypes.float32)
    for length in (5, 1 << 12):
        host = bench.values(length)
        x = bench.upload(host)
        early, late = (bench.witnesses(x, host, ("copy", "maximum"), wait) for wait in (False, True))
        if len(early) < 2 or any(_same(got, host) for got in early):
            continue
        if any(_same(got, host) for got in late) or all(_same(got, bench.dirty(host.shape)) for got in early):
            details = "It does not give what copy or maximum has just written."
            raise FailureError(Failure("to_host", "does not wait for earlier calls", details))  # in any dtype


def check_allocate(device: Device, dtype: DType) -> None:
    bench = Bench(device, dtype)
    hosts = [bench.values(length) for length in (1, 3, 3, 17, 17, 64, 65, 257, 257)]
    for _ in range(2):  # the second time a pool has memory to hand out again
        arrays = [bench.upload(host) for host in hosts]
        for array, host in zip(arrays, hosts, strict=True):
            bench.expect(bench.download(array, host.shape), host, "allocate", "returns memory that another array has")
    for shape in ((0,), (3, 0)):
        bench.allocate(shape)
    if dtype == dtypes.float32:
        with contextlib.suppress(MemoryError):
            bench.allocate((1 << 25, 1 << 25))
            raise FailureError(Failure("allocate", "does not raise MemoryError for 4 PiB", dtypes=("too large",)))


def check_view(device: Device, dtype: DType) -> None:
    bench = Bench(device, dtype)
    view, host = bench.hook("view"), bench.values(24)
    base = bench.upload(host)
    view(base, (0, 3), (3, 1), 0)
    for layout in (*_DENSE, *_STRIDED):
        readers = ("copy", *["maximum"] * (layout.is_dense or device.info.strided), *["to_host"] * layout.is_dense)
        for start in (0, 2):
            inner = view(base, (20,), (1,), start) if start else base
            expected = window(host, layout.shifted(start))
            seen = bench.witnesses(view(inner, *layout), expected, readers)
            of = f"a view at offset {start} of {host}" if start else host
            setting = f"For {layout} of {of}, all of {', '.join(readers)} read other values."
            bench.expect_of_one(seen, expected, "view", "names the wrong elements", setting)

    whole, changed = view(base, (24,), (1,), 0), bench.values(24)
    bench.hook("from_host")(changed.copy(), base)
    readers = ("to_host", "copy")
    bench.expect_of_one(bench.witnesses(whole, changed, readers), changed, "view", "copies instead of sharing", "")
    del base, inner
    gc.collect(0)
    others = [bench.upload(bench.dirty((24,))) for _ in range(4)]
    setting = f"Its base was dropped, and {len(others)} arrays were allocated."
    bench.expect_of_one(bench.witnesses(whole, changed, readers), changed, "view", "lets its memory be reused", setting)


def check_to_host(device: Device, dtype: DType) -> None:
    bench = Bench(device, dtype)
    values = bench.values(24)
    base = bench.upload(values)
    for layout, dirt in itertools.product(_DENSE, (0, 1)):
        host = bench.dirty((24,), dirt)
        expected = host.copy()
        window(expected, layout)[...] = window(values, layout)
        bench.hook("to_host")(bench.hook("view")(base, *layout), window(host, layout))
        bench.expect(
            host,
            expected,
            "to_host",
            "misreads a view, or writes past its end",
            f"{layout}, into the same part of a NumPy array",
        )


def check_from_host(device: Device, dtype: DType) -> None:
    bench = Bench(device, dtype)
    for layout, dirt in itertools.product(_DENSE, (0, 1)):
        expected, host = bench.dirty((24,), dirt), bench.values(*layout.shape)
        base = bench.upload(expected)
        window(expected, layout)[...] = host
        bench.hook("from_host")(host.copy(), bench.hook("view")(base, *layout))
        bench.expect(bench.download(base, (24,)), expected, "from_host", "writes a view wrongly", str(layout))

    for length in (5, 1 << 12):
        values, x = bench.values(length), bench.allocate((length,))
        host = values.copy()
        bench.hook("from_host")(host, x)
        host[...] = bench.dirty(host.shape)
        bench.expect(bench.download(x, host.shape), values, "from_host", "uses the host's array after it has returned")
        if any(_same(got, values) for got in bench.witnesses(x, values, ("copy",))):
            earlier = bench.through("copy", x, host.shape)
            bench.hook("from_host")(host, x)
            bench.expect(bench.download(earlier, host.shape), values, "from_host", "overtakes an earlier call")


def check_long_transfers(device: Device) -> None:
    """Beyond the size of a staging buffer. A short look at the first wrong element tells which way it got lost."""
    bench = Bench(device, dtypes.float32)
    host = np.arange((1 << 22) + 3, dtype=bench.dtype)
    array = bench.upload(host)
    got = bench.download(array, host.shape)
    for at in np.flatnonzero(got != host)[:1].tolist():
        alone = bench.download(bench.hook("view")(array, (), (), at), ())
        hook = "to_host" if alone == host[at] else "from_host"
        bench.expect(got, host, hook, "loses part of a long array", f"The first wrong element is number {at}.")


def check_foundations(device: Device, dtype: DType) -> None:
    """All that a check of a kernel takes on trust."""
    check_round_trip(device, dtype)
    check_synchronize(device)
    for check in (check_allocate, check_view, check_to_host, check_from_host):
        check(device, dtype)


def _same(got: Host, expected: Host) -> bool:
    return got.tobytes() == expected.tobytes()
