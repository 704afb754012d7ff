"""Primitives: an operation on arrays together with its derivative, written once."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .._arrays import dispatch
from .._arrays.array import Array
from .._arrays.writes import snapshot
from .tape import Node, next_serial, recording
from .tensor import Tensor, wrap
from .views import edge

if TYPE_CHECKING:
    from .flow import Flow, Total

Rule = Callable[..., Tensor] | None
"""A function of the result's gradient, and by name of what else it reads. None is a derivative of zero."""

_new = object.__new__


class Primitive:
    """An operation with one rule for each of its leading, tensor arguments.

    `arguments` names the tensors and then any plain parameters. A rule may name these and `out`, and the tape
    keeps only what the rules of the wanted arguments name. A rule's result has the spec of its argument.
    """

    __slots__ = ("arity", "forward", "reads", "rules")

    def __init__(self, forward: Callable[..., Array], *rules: Rule, arguments: str = "x y") -> None:
        names = arguments.split()
        self.forward = forward
        self.rules = rules
        self.arity = len(rules)
        self.reads = [
            [-1 if name == "out" else names.index(name) for name in list(inspect.signature(rule).parameters)[1:]]
            if rule
            else []
            for rule in rules
        ]

    def __call__(self, *arguments: Any) -> Tensor:
        tensors = arguments[: self.arity]
        result = wrap(self.forward(*[x._array for x in tensors], *arguments[self.arity :]))
        floor = recording.get()
        if floor is not None and result._array.spec.floating:
            self.link(result, arguments, tuple([edge(x, floor) for x in tensors]))
        return result

    def link(self, result: Tensor, arguments: tuple[Any, ...], parents: tuple[Node | None, ...]) -> None:
        """Put `result` on the tape, if it has a parent."""
        saved: list[Any] | None = None
        at = 0
        for parent in parents:
            if parent is not None:
                if saved is None:
                    saved = [None] * (len(arguments) + 1)
                for slot in self.reads[at]:
                    if slot < self.arity:
                        saved[slot] = snapshot(result._array if slot < 0 else arguments[slot]._array)
                    else:
                        saved[slot] = arguments[slot]
            at += 1  # noqa: SIM113 - faster than enumerate
        if saved is not None:
            node = result._node = _new(Applied)
            node.primitive = self
            node.parents = parents
            node.saved = saved
            node.serial = next_serial()


def unary(kernel: str, rule: Rule) -> Callable[[Tensor], Tensor]:
    """The primitive of an elementwise kernel. With `binary` it is the eager hot path, so it is spelt out."""
    link, run = Primitive(functools.partial(dispatch.unary, kernel), rule).link, dispatch.unary

    def apply(x: Tensor) -> Tensor:
        result = _new(Tensor)
        result._array = run(kernel, x._array)
        result._node = result._window = None
        floor = recording.get()
        if floor is not None:
            link(result, (x,), (edge(x, floor),))
        return result

    return apply


def binary(kernel: str, *rules: Rule, arguments: str = "x y") -> Callable[[Tensor, Tensor], Tensor]:
    """The primitive of an elementwise kernel whose operands and result have one spec."""
    link, run = Primitive(functools.partial(dispatch.binary, kernel), *rules, arguments=arguments).link, dispatch.binary

    def apply(x: Tensor, y: Tensor) -> Tensor:
        result = _new(Tensor)
        result._array = run(kernel, x._array, y._array)
        result._node = result._window = None
        floor = recording.get()
        if floor is not None:
            link(result, (x, y), (edge(x, floor), edge(y, floor)))
        return result

    return apply


class Applied(Node):
    """One use of a primitive."""

    __slots__ = ("primitive",)

    primitive: Primitive

    def backward(self, total: Tensor | Total, parents: tuple[Node | None, ...], flow: Flow) -> None:
        grad = total if isinstance(total, Tensor) else total.dense()
        primitive, saved, needed = self.primitive, self.saved, flow.needed
        at = 0
        for parent in parents:
            if parent in needed:
                rule = primitive.rules[at]
                if rule is None:
                    flow.reach(parent)
                else:
                    values = [grad]
                    for slot in primitive.reads[at]:
                        # With their nodes, so that a rule which is being recorded can be differentiated in turn.
                        if slot < primitive.arity:
                            values.append(wrap(saved[slot], self if slot < 0 else parents[slot]))
                        else:
                            values.append(saved[slot])
                    flow.add(parent, rule(*values))
            at += 1  # noqa: SIM113 - faster than enumerate
