"""What is being recorded, and the nodes that a recording leaves behind."""

from __future__ import annotations

import contextlib
import itertools
import weakref
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Literal, Protocol

from .._arrays.array import Array
from .._arrays.interception import adopt
from .._arrays.monitors import setting
from .._arrays.writes import WriteFlag
from ..contract.errors import AutogradError

if TYPE_CHECKING:
    from .flow import Flow, Total
    from .refill import Refill
    from .tensor import Tensor

GradReq = Literal["null", "write", "add"]

FREED = (
    "the tape behind this tensor was freed by an earlier backward pass; pass retain_graph=True to that one, "
    "or .detach() a tensor that is carried into the next step"
)

next_serial = itertools.count(1).__next__

recording: ContextVar[int | None] = ContextVar("samegrad_recording", default=None)
"""None while nothing is recorded, or else the *floor*: nodes with a lower serial count as constants.

`record()` has the floor 0. A transform outside it raises the floor, so that it records only what its inputs reach.
"""


def recording_from(floor: int | None) -> contextlib.AbstractContextManager[None]:
    return setting(recording, floor)


def record() -> contextlib.AbstractContextManager[None]:
    """Record operations for `backward` inside a `with` block, in this thread or task alone.

    >>> x = sg.asarray(3.0)
    >>> x.attach_grad()
    >>> with sg.record():
    ...     y = x * x
    >>> y.backward()
    >>> x.grad.item()
    6.0
    """
    return recording_from(0)


def pause() -> contextlib.AbstractContextManager[None]:
    """Suspend recording inside a `with` block: what is computed there is a constant.

    >>> x = sg.asarray(3.0)
    >>> x.attach_grad()
    >>> with sg.record():
    ...     with sg.pause():
    ...         constant = x * x
    ...     y = constant * x
    >>> y.backward()
    >>> x.grad.item()
    9.0
    """
    return recording_from(None)


class Node:
    """One step on the tape. Its parents have lower serials; a parent of None is a constant.

    `saved` holds the snapshots that `backward` reads. A node that was freed has None for both.
    """

    __slots__ = ("parents", "saved", "serial")

    refill: Refill | None = None  # only a `Tracked` node has one of its own

    def __init__(self, parents: tuple[Node | None, ...] | None, saved: Any = None) -> None:
        self.parents = parents
        self.saved = saved
        self.serial = next_serial()

    def backward(self, total: Tensor | Total, parents: tuple[Node | None, ...], flow: Flow) -> bool | None:
        """Turn the sum of what reached this node into contributions to those parents that `flow` needs.

        A node that serves several results returns True, so that it is not freed before they are.
        """
        raise NotImplementedError

    def backward_owned(self, total: Array, parents: tuple[Node | None, ...], flow: Flow) -> bool | None:
        """`backward` for a total that the node may overwrite."""
        return self.backward(flow.as_total(total), parents, flow)

    def backward_zero(self, parents: tuple[Node | None, ...], flow: Flow) -> None:
        """Pass on that this node was reached, though only through zero derivatives."""
        for parent in parents:
            flow.reach(parent)


class Tracked(Node):
    """A node that knows which elements of its tensor still depend on a freed tape."""

    __slots__ = ("refill",)


class Dead(Node):
    """Stands where no gradient can pass any more. A backward pass that needs it raises `reason`."""

    __slots__ = ("reason",)

    def __init__(self, reason: str, serial: int | None = None) -> None:
        super().__init__(None)
        self.reason = reason
        self.serial = self.serial if serial is None else serial


def why_dead(node: Node) -> str:
    return node.reason if isinstance(node, Dead) else FREED


def dead_end(node: Node) -> AutogradError:
    return AutogradError(why_dead(node))


class Leaf(Node):
    """A request for a gradient. `req`, `grad` and `flag` are state on the host: use `read_state` and `write_state`."""

    __slots__ = ("__weakref__", "flag", "grad", "left", "moved", "req")

    def __init__(self, req: GradReq, grad: Tensor, fresh: bool = False) -> None:
        super().__init__(())
        self.req = req
        self.grad = grad
        self.left: tuple[weakref.ref[Array], ...] = ()  # the storages from which its tensor has moved
        self.moved = False  # whether its tensor has since got other memory, and a new leaf with it
        self.flag = WriteFlag(grad._array, fresh)  # lowered means that the gradient is stale
        adopt(self)


class TapeObserver(Protocol):
    """Follows which tensors a trace consults, since it must check their place on the tape before each later run."""

    start: int
    """Nodes from this serial on were made in the trace."""

    def meet(self, tensor: Tensor) -> None:
        """Called before the node or the window of a tensor is read or changed."""

    def rewire(self, root: Tensor) -> None:
        """Called before a write gives a root a new node."""

    def refusal(self, node: Node) -> BaseException:
        """What to raise when a backward pass in the trace needs a node from before it."""


observer: ContextVar[TapeObserver | None] = ContextVar("samegrad_tape_observer", default=None)
