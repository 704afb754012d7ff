"""The backward pass. It is pure: it returns totals and changes no `.grad`."""

import contextvars
import operator
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from .._arrays.array import Array
from .._arrays.interception import read_state
from .._arrays.monitors import detoured
from ..contract.errors import AutogradError, DeviceError, InvalidTypeError, InvalidValueError
from . import linear, provenance
from .commit import commit
from .flow import Flow, Total
from .tape import Leaf, Node, dead_end, next_serial, observer, recording
from .tensor import Tensor, checked_tensor
from .views import edge

Seed = tuple[Node | None, Tensor | Total | None]
"""A node and its cotangent, where None is zero."""

_serial = operator.attrgetter("serial")


def backward(
    heads: Tensor | Sequence[Tensor],
    out_grads: Tensor | Sequence[Tensor | None] | None = None,
    retain_graph: bool = False,
) -> None:
    """Commit the gradient of one or several heads to every leaf that they were computed from.

    Each head gradient has the shape of its head and defaults to ones. The tape is freed unless `retain_graph`.

    >>> x = sg.asarray(3.0)
    >>> x.attach_grad()
    >>> with sg.record():
    ...     y, z = x * x, x * 10
    >>> sg.backward([y, z], [None, sg.asarray(2.0)])
    >>> x.grad.item()
    26.0
    """
    listed: Sequence[Any] = heads if isinstance(heads, list | tuple) else [heads]
    grads: Sequence[Any] = out_grads if isinstance(out_grads, list | tuple) else [out_grads]
    grads = [None] * len(listed) if out_grads is None else grads
    if len(listed) != len(grads):
        raise InvalidValueError(f"there are {len(listed)} heads but {len(grads)} head gradients")
    token = recording.set(recording.get())  # `pause`, spelt out for speed
    try:
        recording.set(None)
        seeds = [seed(checked_tensor(head, "a head"), grad) for head, grad in zip(listed, grads, strict=True)]
        totals = pull(seeds, None, retain=retain_graph)
        if not totals:
            raise AutogradError(
                "nothing to differentiate: no head reaches a tensor that asks for a gradient; compute all of the loss, "
                "even a last step such as `loss / n`, inside `with samegrad.record():`, from parameters or from "
                "tensors that have had attach_grad()"
            )
        commit(totals)
    finally:
        recording.reset(token)


def seed(head: Tensor, grad: Tensor | None) -> Seed:
    return edge(head, 0), checked_cotangent(head, grad)


def checked_cotangent(head: Tensor, grad: Tensor | None, what: str = "head gradient") -> Tensor:
    """`grad` in the dtype of `head`, or ones."""
    if grad is None:
        return linear.constant(1, head._array.spec)
    checked_tensor(grad, f"a {what}")
    if grad.shape != head.shape:
        raise InvalidValueError(f"a {what} has shape {grad.shape}, but its tensor has shape {head.shape}")
    if grad.device is not head.device:
        raise DeviceError(f"a {what} is on {grad.device}, but its tensor is on {head.device}; use .to_device()")
    if grad.dtype.kind == "b":
        raise InvalidTypeError(f"a {what} cannot be bool")
    return linear.as_dtype(grad, head.dtype)


def pull(seeds: Sequence[Seed], targets: Collection[Node] | None, *, retain: bool) -> dict[Any, Total | None]:
    """The total of each target that is reached, or without targets, of each leaf. None is a total of zero.

    If the caller is recording, so is the pass. Nodes run from the latest to the earliest, so the order of each sum
    does not depend on which other totals are wanted.
    """
    if detoured.get():
        return contextvars.copy_context().run(_pull, seeds, targets, retain, provenance.announcer())
    return _pull(seeds, targets, retain, list.pop)


def _pull(
    seeds: Sequence[Seed], targets: Collection[Node] | None, retain: bool, pop: Callable[[list[Node]], Node]
) -> dict[Any, Total | None]:
    watching = observer.get()
    horizon = (
        min(map(_serial, targets), default=next_serial()) if targets is not None else watching.start if watching else 0
    )
    if watching is not None and targets and horizon < watching.start:
        raise watching.refusal(min(targets, key=_serial))
    nodes = _ancestors([node for node, _ in seeds], horizon, targets or ())
    ends, needed = _needed(nodes, targets, horizon)
    flow = Flow(needed, retain)
    for head, cotangent in seeds:
        if cotangent is None:
            flow.reach(head)
        elif head in needed:
            flow.hand_over(head, cotangent) if isinstance(cotangent, Total) else flow.add(head, cotangent)
    totals, reached = flow.totals, {}
    while nodes:
        node = pop(nodes)
        if node not in totals:
            continue
        total, parents = totals.pop(node), node.parents
        if node in ends:
            reached[node] = None if total is None else flow.as_total(total)
        elif parents is None:
            if total is not None:
                raise dead_end(node)
        elif node.serial < horizon:
            assert watching is not None
            raise watching.refusal(node)
        elif total is None:
            node.backward_zero(parents, flow)
        else:
            if type(total) is Array:
                lives = node.backward_owned(total, parents, flow)
            else:
                lives = node.backward(total, parents, flow)  # type: ignore[arg-type]
            if not lives and not retain:
                node.parents = node.saved = None
    return reached


def _ancestors(heads: Iterable[Node | None], horizon: int, stops: Collection[Node]) -> list[Node]:
    """The heads and all that they were computed from, earliest first."""
    seen: set[Any] = {None, *heads}
    found = [head for head in seen if head is not None]
    for node in found:  # grows as it goes
        if node.serial >= horizon and node not in stops:
            for parent in node.parents or ():
                if parent not in seen:
                    seen.add(parent)
                    found.append(parent)
    found.sort(key=_serial)
    return found


def _needed(nodes: list[Node], targets: Collection[Node] | None, horizon: int) -> tuple[set[Node], set[Node]]:
    """The nodes whose totals are wanted, and all that lead to one or that might."""
    ends = set(targets or ())
    needed = set(ends)
    for node in nodes:
        parents = node.parents
        if parents and node.serial >= horizon:
            if not needed.isdisjoint(parents):
                needed.add(node)
        elif isinstance(node, Leaf):
            if targets is None and read_state(node, "req") != "null":
                ends.add(node)
                needed.add(node)
            elif targets is None and node.moved:
                raise AutogradError(
                    "a parameter was moved to another device or dtype after the head was computed from it; "
                    "call the module's to() before the forward pass or after the backward pass"
                )
        elif targets is None or node.serial >= horizon:
            needed.add(node)
    return ends, needed
