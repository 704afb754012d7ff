"""Turn profiling on for a block, and time what the devices are given."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from time import perf_counter
from typing import Any

from ..._arrays import monitors
from ..._arrays.array import Spec
from ..._autograd import provenance
from ..._compiler.origins import Origin
from ..._devices.device import Device
from ...contract import Call
from ...contract.errors import InvalidValueError
from .results import Compilation, Event, Profile


def profile(*, max_events: int = 100_000) -> contextlib.AbstractContextManager[Profile]:
    """Time every kernel, transfer and compilation inside a `with` block, in this thread or task alone.

    The tables count everything. The timeline of `save_trace` keeps the latest `max_events`.

    >>> x = sg.asarray([1.0, 2.0])
    >>> with sg.profile() as p:
    ...     y = x * x * x
    >>> [(row.name, row.calls) for row in p.kernels]
    [('multiply', 2)]
    """
    if type(max_events) is not int or max_events < 0:
        raise InvalidValueError(f"max_events is an int that is not negative, not {max_events!r}")
    return _filling(Profile(max_events))


@contextlib.contextmanager
def _filling(new: Profile) -> Iterator[Profile]:
    outer = monitors.timer.get()
    stopwatch = _Stopwatch([*(outer.profiles if isinstance(outer, _Stopwatch) else ()), new])
    new._begin()
    try:
        with monitors.timed_by(stopwatch), provenance.noted_apart():
            yield new
    finally:
        new._end()


class _Stopwatch:
    """A `Timer`, which reports to each of the nested profiles."""

    def __init__(self, profiles: list[Profile]) -> None:
        self.profiles = profiles

    def kernel(self, name: str, spec: Spec, run: Callable[[], bool]) -> bool:
        origin = _origin()
        start, stop, done = _timed(spec.device, run)
        if done:
            self._add("kernel", name, spec.device, start, stop, [origin], spec.shape)
        return bool(done)

    def transfer(self, to_host: bool, spec: Spec, run: Callable[[], object]) -> None:
        origin, device = _origin(), spec.device
        start, stop, _ = _timed(device, run)
        name = f"{device} to host" if to_host else f"host to {device}"
        self._add("transfer", name, device, start, stop, [origin], spec.shape, spec.size * spec.dtype.itemsize)

    def program(self, name: str, device: Device, executable: Callable[[Any], None], handles: Sequence[Any]) -> None:
        origin = provenance.locate()
        by_step = getattr(executable, "timed", None)
        start, stop, steps = _timed(device, lambda: (by_step or executable)(handles))
        if by_step is None:
            self._add("kernel", f"compiled {name}", device, start, stop, [origin])
            return
        start = max(start, stop - sum(seconds for _, seconds in steps))
        for calls, seconds in steps:
            origins = [call.origin if isinstance(call.origin, Origin) else origin for call in calls]
            self._add("kernel", _name_of(calls), device, start, start + seconds, origins, calls[-1].out.layout.shape)
            start += seconds

    def compiled(self, name: str, causes: Sequence[str], start: float) -> None:
        origin, stop = provenance.locate(), perf_counter()
        compilation = Compilation(name, origin.line, stop - start, tuple(causes))
        for each in self.profiles:
            each._add_compilation(compilation, Event("compilation", name, "", threading.get_ident(), start, stop))

    def _add(
        self,
        kind: str,
        name: str,
        device: Device,
        start: float,
        stop: float,
        origins: list[Origin],
        shape: tuple[int, ...] | None = None,
        size: int = 0,
    ) -> None:
        event = Event(kind, name, str(device), threading.get_ident(), start, stop, origins, shape, size)
        for each in self.profiles:
            each._add(event)


def _origin() -> Origin:
    origin, replayed = provenance.locate(), monitors.replayed_origin.get()
    return replayed if isinstance(replayed, Origin) else origin


def _timed(device: Device, run: Callable[[], Any]) -> tuple[float, float, Any]:
    """A device may only queue its work, so wait both for what came before and for this."""
    synchronize = device._kernels["synchronize"]
    synchronize(device.index)
    start = perf_counter()
    result = run()
    synchronize(device.index)
    return start, perf_counter(), result


def _name_of(calls: Sequence[Call]) -> str:
    return calls[0].kernel if len(calls) == 1 else f"fused({', '.join({call.kernel: None for call in calls})})"
