"""Writes to tensors: each gives its root a new node, so the tape itself never sees a value change."""

from __future__ import annotations

import contextlib
import copy
import weakref
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING

from .._arrays import dispatch, operations
from .._arrays.array import Array, Spec
from .._arrays.monitors import detoured, setting
from .._arrays.transaction import written
from .._arrays.writes import before_write, watch
from ..contract import Layout
from ..contract.errors import AutogradError, InvalidValueError
from . import linear, provenance, views
from .refill import Refill
from .tape import Dead, Leaf, Node, Tracked, observer, recording, why_dead
from .tensor import Tensor
from .views import Input

if TYPE_CHECKING:
    from .flow import Flow, Total

_CHANGED_OFF_THE_RECORD = (
    "a recorded tensor was changed in place, by an operator such as *=, while nothing was being recorded, and was "
    "used afterwards; move that line inside samegrad.record(), or .detach() the tensor to make it a constant"
)

_collectors: ContextVar[tuple[list[weakref.ref[Tensor]], ...]] = ContextVar("samegrad_collectors", default=())


class Write(Tracked):
    """Its parents are the root before the write and the values. With `saved` indices only those rows are written."""

    __slots__ = ("adds", "spec", "window")

    adds: bool
    spec: Spec
    window: Layout

    def backward(self, total: Tensor | Total, parents: tuple[Node | None, ...], flow: Flow) -> None:
        old, values = parents
        indices = self.saved
        if self.refill is not None and not flow.retain:
            self.refill.freed = True
        if not indices and not self.adds and self.window == self.spec.dense:
            flow.reach(old)
            if values in flow.needed:
                flow.hand_over(values, flow.as_total(total))
            return
        total = flow.as_total(total)
        region = views.window_of(total.own(), self.window)
        if values in flow.needed:
            part = views.gather(region, indices, recording.get()) if indices else linear.copy(region)
            flow.add(
                values, linear.keep(_last_writes(indices, region, part), part) if indices and not self.adds else part
            )
        if old in flow.needed:
            if not self.adds:
                shape = (*indices[0].spec.shape, *region.shape[len(indices) :]) if indices else region.shape
                write(region, linear.constant(0, self.spec.reshaped(shape)), indices)
            flow.hand_over(old, total)


def write(
    target: Tensor, values: Tensor, indices: tuple[Array, ...] = (), *, adds: bool = False, revises: bool = False
) -> None:
    """`target[indices] = values`, or `+=` with repeats summed. `values` has the right device, dtype and shape.

    `revises` says that the values were computed from the target.
    """
    floor = recording.get()
    source = None if floor is None or not target._array.spec.floating else views.edge(values, floor)

    def store() -> None:
        out, x = target._array, values._array
        x = operations.copy(x) if indices and x.overlaps(out) else operations.apart_from(out, x)
        operations.scatter("scatter_add" if adds else "scatter", x, indices, out)

    _mutate(target, source, store, indices, adds, revises)


def update(target: Tensor, kernel: str, operand: Tensor) -> None:
    """`target = kernel(target, operand)` without a temporary, where nothing needs recording."""

    def store() -> None:
        out = target._array
        dispatch.call(kernel, (out, operations.apart_from(out, operand._array)), out)

    _mutate(target, None, store, (), False, revises=True)


def is_off_the_record(target: Tensor) -> bool:
    """Whether `target` has a live tape that would not see an operation on it now."""
    if recording.get() is not None:
        return False
    node = views.locate(target, strict=False)[0]._node
    return node is not None and bool(node.parents)


@contextlib.contextmanager
def collecting_written_roots() -> Iterator[list[weakref.ref[Tensor]]]:
    """The roots to which a write inside the `with` block gives a new node."""
    roots: list[weakref.ref[Tensor]] = []
    with setting(detoured, True), setting(_collectors, (*_collectors.get(), roots)):
        yield roots


def note_written(root: Tensor) -> None:
    for roots in _collectors.get():
        roots.append(weakref.ref(root))


def _mutate(
    target: Tensor,
    source: Node | None,
    store: Callable[[], None],
    indices: tuple[Array, ...],
    adds: bool,
    revises: bool,
) -> None:
    array = target._array
    floor = recording.get()
    root, window = views.locate(target, strict=floor is not None)
    if array.layout.repeats or (source is not None and root._array.layout.repeats):
        raise InvalidValueError(
            "cannot write in place to a broadcast tensor, whose elements share memory; copy it first"
        )
    node = root._node
    if isinstance(node, Leaf | Input):
        if floor is not None and (source is not None or node.serial >= floor):
            raise AutogradError(
                "cannot write in place to a tensor whose gradient is being recorded (a leaf, a view of one, or an "
                "argument under a transform); write to a copy, or update a parameter inside samegrad.pause()"
            )
    elif node is not None or source is not None:
        node = _node_after(root, window or root._array.spec.dense, source, indices, adds, revises)
    before_write(array.storage)
    store()
    root._node = node
    if node is not None and not isinstance(node, Leaf | Input):
        watch(array, root)
    written(array)


def _node_after(
    root: Tensor, window: Layout, source: Node | None, indices: tuple[Array, ...], adds: bool, revises: bool
) -> Node | None:
    old, spec = root._node, root._array.spec
    replaces = not indices and not adds
    refill = old.refill if old else None
    watching = observer.get()
    if watching is not None:
        watching.rewire(root)
    floor = recording.get()
    ended = old is not None and (old.parents is None or (refill is not None and refill.freed))
    if old is not None and floor is None:
        # Taking the new values for constants would give `loss /= 2` a gradient of zero.
        if revises and (not ended or isinstance(old, Dead)):
            return Dead(_CHANGED_OFF_THE_RECORD)
        if replaces and window.size == spec.size:
            return None
    if old is not None and ended and old.serial < (floor or 0):
        old = None  # to this transform it is a constant, freed or not
    # A buffer that is wholly overwritten forgets its past, or refilling it in a loop would keep every step alive.
    if old is None or (replaces and window.size == spec.size and (ended or refill is not None)):
        if source is None:
            return None
        old, refill = None, Refill(set())
    elif ended and spec.size:
        refill, old = Refill({*refill.written} if refill else {spec.dense}, spec.size, why_dead(old)), None
    elif watching is not None and old.serial < watching.start:
        refill = copy.copy(refill)  # it belongs to the caller's tape, which a trace must leave as it is
    if refill is not None:
        refill.note(window, recorded=source is not None, whole=replaces)
    if detoured.get():
        provenance.locate()  # this node comes before its kernel
        note_written(root)
    node = Write((old, source), indices)
    node.spec, node.window, node.adds, node.refill = spec, window, adds, refill
    return node


def _last_writes(indices: tuple[Array, ...], region: Tensor, part: Tensor) -> Array:
    """For each row of `part`, whether no later one has the same index."""
    rows = operations.arange(indices[0].spec.size, region.device)
    winners = dispatch.allocate(rows.spec.reshaped(region.shape[: len(indices)]))
    operations.scatter("scatter", rows, indices, winners)
    last = operations.elementwise("equal", operations.gather(winners, indices), rows)
    return operations.reshape(last, (len(part),) + (1,) * (part.ndim - 1))
