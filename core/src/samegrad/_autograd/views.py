"""Views of tensors, and the edge by which any tensor joins the tape."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .._arrays import dispatch, layouts, operations
from .._arrays.array import Array, Spec
from .._arrays.writes import watch
from ..contract import Layout, Shape
from ..contract.errors import AutogradError
from .tape import Dead, Leaf, Node, observer
from .tensor import Tensor, Window, wrap

if TYPE_CHECKING:
    from .flow import Flow, Total


class Read(Node):
    """Reads a window of its parent, or with `saved` indices, rows of that window."""

    __slots__ = ("spec", "window")

    def __init__(self, parent: Node, spec: Spec, window: Layout, indices: tuple[Array, ...] = ()) -> None:
        super().__init__((parent,), indices)
        self.spec = spec
        self.window = window

    def backward(self, total: Tensor | Total, parents: tuple[Node | None, ...], flow: Flow) -> bool:
        flow.place(parents[0], self.spec, self.window, self.saved, total)
        return False


class Input(Read):
    """An argument of a function under a transform. Its parent, if any, is the caller's tensor."""

    __slots__ = ()

    def __init__(self, parent: Node | None, spec: Spec) -> None:
        Node.__init__(self, (parent,), ())
        self.spec = spec
        self.window = spec.dense


def try_view(x: Tensor, change: Callable[..., Layout | None], *arguments: Any) -> Tensor | None:
    """The view whose layout is `change(layout of x, *arguments)`, unless that is None."""
    array, window = x._array, x._window
    real = change(array.layout, *arguments)
    frame = array.spec.dense if window is None else window.layout
    virtual = real if frame == array.layout else change(frame, *arguments)
    if real is None or virtual is None:
        return None
    result = wrap(dispatch.view(array, real))
    if window is None:
        result._window = Window(x, virtual)
    else:
        via = (*[step for step in window.via if step[0]() is not None], (weakref.ref(x), frame))
        result._window = Window(window.root, virtual, via)
    return result


def view(x: Tensor, change: Callable[..., Layout], *arguments: Any) -> Tensor:
    result = try_view(x, change, *arguments)
    assert result is not None
    return result


def broadcast(x: Tensor, shape: Shape) -> Tensor:
    return x if x._array.spec.shape == shape else view(x, layouts.broadcast, shape)


def window_of(dense: Tensor, window: Layout) -> Tensor:
    """The view of a dense tensor at a layout that counts from its first element."""
    return view(dense, lambda layout: window.shifted(layout.offset))


def locate(x: Tensor, strict: bool = True) -> tuple[Tensor, Layout | None]:
    """The root of `x`, and if `x` is a view, where it lies in it."""
    watching = observer.get()
    if watching is not None:
        watching.meet(x)
    if x._window is None:
        return x, None
    root, layout, via = x._window
    for ref, frame in reversed(via):
        between = ref()
        if between is None:
            continue
        if watching is not None:
            watching.meet(between)
        if between._window is None and frame.is_dense:  # attach_grad has made it a root since
            root, layout = between, layout.shifted(-frame.offset)
            break
        if strict and isinstance(between._node, Leaf):
            raise AutogradError(
                "this view was taken from a strided view before attach_grad() was called on that one; take it again"
            )
    if watching is not None:
        watching.meet(root)
    return root, layout


def source(x: Tensor, floor: int) -> tuple[Node | None, Spec, Layout | None]:
    """The node of the root of `x`, unless it counts as a constant, with the root's spec and the window of `x`."""
    root, window = locate(x)
    node, spec = root._node, root._array.spec
    if node is None or node.serial < floor:
        return None, spec, window
    if type(node) is Leaf and node.left and any(ref() is x._array.storage for ref in node.left):
        return Dead("a view of a parameter was taken before its module's to() moved it; take it again"), spec, window
    refill = node.refill
    if refill is not None:
        if node.parents is None or refill.freed:
            return node if refill.was_recorded(window or spec.dense, spec.size) else None, spec, window
        if refill.is_stale(window or spec.dense):
            return Dead(refill.reason), spec, window
    return node, spec, window


def edge(x: Tensor, floor: int) -> Node | None:
    """The node that takes the gradient of `x`, or None for a constant."""
    if x._window is None and observer.get() is None:
        node = x._node
        if node is None or node.serial < floor:
            return None
        if node.refill is None:
            return node
    node, spec, window = source(x, floor)
    return node if node is None or window is None else Read(node, spec, window)


def gather(x: Tensor, indices: tuple[Array, ...], floor: int | None) -> Tensor:
    """`x[indices]` for checked 1-d indices that nobody will change."""
    result = wrap(operations.gather(x._array, indices))
    if floor is not None:
        node, spec, window = source(x, floor)
        if node is not None:
            if window is not None and window.repeats:
                node, spec, window = Read(node, spec, window), x._array.spec, None
            result._node = Read(node, spec, window or spec.dense, indices)
    return result


def alias(x: Tensor, node: Node | None = None) -> Tensor:
    """A new root that shares the memory of `x`, but not its place on the tape."""
    guard_root(x)
    return wrap(dispatch.view(x._array, x._array.layout), node)


def guard_root(x: Tensor) -> None:
    """From now on, a write to the memory of `x` that its root does not see ends the root's tape."""
    root, _ = locate(x, strict=False)
    if root._node is not None and root._node.parents:
        watch(root._array, root)
