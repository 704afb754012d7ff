"""Write down the kernel calls of a function instead of running them."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from numpy.typing import NDArray

from .._arrays import dispatch, operations
from .._arrays.array import Array, Spec
from .._arrays.interception import intercepted_by
from .._arrays.monitors import TRANSFER
from .._arrays.writes import Notes
from ..contract import Buffer, Call, Role, View
from ..contract.optional import WINDOW_KERNELS
from .host_state import HostState, Touch
from .origins import Origin, running_line, untraceable


class _Made:
    """A set of arrays that keeps none alive. A `WeakSet` runs Python code as each dies, which swallows a Ctrl-C."""

    def __init__(self) -> None:
        self._refs: set[weakref.ref[Array]] = set()

    def add(self, x: Array) -> None:
        self._refs.add(weakref.ref(x, self._refs.discard))

    def __contains__(self, x: Array) -> bool:
        return weakref.ref(x) in self._refs

    def __iter__(self) -> Iterator[Array]:
        return filter(None, [ref() for ref in list(self._refs)])


class Tracer(HostState):
    """An `Interceptor`. Storages that it makes have no memory; those from outside are *captured* when first used.

    `locate` gives the origin of each call.
    """

    def __init__(self, locate: Callable[[], Origin] = running_line) -> None:
        super().__init__()
        self._locate = locate
        self.calls: list[Call] = []
        self.fences: set[int] = set()  # the calls from which on no earlier result is reused
        self.specs: dict[Buffer, Spec] = {}
        self.captured: dict[Array, Buffer] = {}
        self.written: set[Buffer] = set()
        self.on_host: list[tuple[Callable[[], Any], Buffer | None]] = []  # the feeds, and with None the effects
        self.checks: dict[str, int] = {}  # how long the journal was at each call that may raise, by its origin
        self.made = _Made()
        self._buffers: dict[weakref.ref[Array], Buffer] = {}
        self._notes: dict[weakref.ref[Array], Notes] = {}
        self._literals: dict[tuple[object, ...], Buffer] = {}
        self._ended = False

    def release(self) -> None:
        super().release()
        self._ended = True

    def storage(self, spec: Spec, role: Role) -> Array:
        storage = Array(spec, spec.dense, None, None)
        self._buffers[weakref.ref(storage)] = self._new_buffer(spec, role)
        self.made.add(storage)
        return storage

    def buffer_of(self, storage: Array) -> Buffer:
        buffer = self._buffers.get(weakref.ref(storage)) or self.captured.get(storage)
        if buffer is None:
            if storage.handle is None:
                raise dispatch.escaped_from_trace()
            buffer = self.captured[storage] = self._new_buffer(storage.spec, Role.ARGUMENT)
        return buffer

    def allocate(self, spec: Spec) -> Array:
        dispatch.check_fits(spec)  # a loop that is fused over it would need no memory, only days
        return self.storage(spec, Role.TEMPORARY)

    def viewed(self, source: Array, view: Array) -> None:
        self.made.add(view)

    def call(self, kernel: str, inputs: tuple[Array, ...], parameters: tuple[Any, ...], out: Array) -> bool:
        if kernel not in out.spec.device._kernels:
            return False
        if kernel in WINDOW_KERNELS and not _compiles(kernel, inputs, parameters, out):
            return False
        origin = self._check("look-up") if kernel == "check_index" else self._locate()
        self._append(Call(kernel, tuple(map(self._read, inputs)), self._view(out), parameters, origin))
        return True

    def transfer(self, x: Array, out: Array) -> None:
        self._append(Call(TRANSFER, (self._read(x),), self._view(out), origin=self._locate()))

    def host_call(self, function: Callable[[Array, Array], None], x: Array, out: Array) -> None:
        self._append(Call(TRANSFER, (self._read(x),), self._view(out), (function,), self._check("exchange")))

    def from_host(self, host: NDArray[Any], spec: Spec) -> Array:
        with intercepted_by(None):
            constant = operations.literal(host.item(), spec) if spec.size == 1 else dispatch.from_host(host, spec)
        return operations.copy(constant)  # the function may write to it or return it

    def feed(self, supply: Callable[[], Array], spec: Spec) -> Array:
        storage = self.storage(spec, Role.ARGUMENT)
        self.on_host.append((supply, self._buffers[weakref.ref(storage)]))
        return storage

    def effect(self, action: Callable[[], None], changes: Iterable[tuple[object, str]]) -> None:
        for owner, name in changes:
            self.unsettle(owner, name)
        self.on_host.append((action, None))

    def to_host(self, x: Array) -> NDArray[Any]:
        raise untraceable(
            "needs the values of a tensor (for a branch, a number, or the shape that a mask gives)",
            "use samegrad.where, or do it outside the jit function",
        )

    def fence(self) -> None:
        self.fences.add(len(self.calls))

    def notes(self, storage: Array) -> Notes:
        return self._notes.setdefault(weakref.ref(storage), Notes())

    def wrote(self, storage: Array, extent: tuple[int, int]) -> None:
        buffer = self.buffer_of(storage)
        if buffer.role is Role.ARGUMENT:
            self.journal.append(Touch(buffer, extent))

    def _check(self, what: str) -> Origin:
        """The origin of a call that may raise, by which the error tells how far the function got."""
        line = self._locate()
        text = f"in {what} {len(self.checks) + 1} of a compiled function, at {line}"
        self.checks[text] = len(self.journal)
        return Origin.of(text, line.line, line.backward)

    def _new_buffer(self, spec: Spec, role: Role) -> Buffer:
        buffer = Buffer(spec.dtype, spec.size, role)
        self.specs[buffer] = spec
        return buffer

    def _view(self, x: Array) -> View:
        return View(self.buffer_of(x.storage), x.layout)

    def _read(self, x: Array) -> View:
        storage = x.storage
        if storage.notes is not None and storage.notes.literal is not None:
            key = (storage.spec.device, storage.spec.dtype, repr(storage.notes.literal))
            if key not in self._literals:
                self._literals[key] = self._new_buffer(storage.spec, Role.LITERAL)
                self._literals[key].value = storage.notes.literal
            return View(self._literals[key], x.layout)
        view = self._view(x)
        if view.buffer.role is Role.TEMPORARY and view.buffer not in self.written:  # as from `empty`
            dispatch.call("copy", (operations.literal(0, storage.spec),), storage)
        return view

    def _append(self, call: Call) -> None:
        if self._ended:  # a task keeps the context that it was started in, and this call would never run
            raise untraceable("runs in a task that a jit function started", "start the task outside that function")
        self.calls.append(call)
        self.written.add(call.out.buffer)


def _compiles(kernel: str, inputs: tuple[Array, ...], parameters: tuple[Any, ...], out: Array) -> bool:
    """Whether a program may hold the call. One that is replayed may hold any, since its hook can still decline."""
    device = out.spec.device
    if "can_compile" not in device._kernels:
        return "compile" not in device._kernels
    *reads, written = [View(Buffer(x.spec.dtype, x.storage.spec.size), x.layout) for x in (*inputs, out)]
    return bool(device._kernels["can_compile"](device.index, Call(kernel, tuple(reads), written, parameters)))
