"""The nodes that some heads are computed from, in MXNet's order."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from .._errors import MXNetValueError
from .nodes import Entry, Node

Item = TypeVar("Item", bound=Hashable)


class CycleError(MXNetValueError):
    """Its argument is an item that depends on itself."""


def inputs_first(roots: Iterable[Item], inputs_of: Callable[[Item], Iterable[Item]]) -> list[Item]:
    """All that the roots depend on, each after its inputs, in the order of a search that goes depth first."""
    finished: dict[Item, None] = {}
    path: dict[Item, None] = {}
    pending = [iter(roots)]
    while pending:
        for item in pending[-1]:
            if item in path:
                raise CycleError(item)
            if item not in finished:
                path[item] = None
                pending.append(iter(inputs_of(item)))
                break
        else:
            pending.pop()
            if path:
                finished[path.popitem()[0]] = None
    return list(finished)


def sources(node: Node) -> list[Node]:
    return [entry.node for entry in node.inputs]


class Graph:
    """Its variables are its inputs: the auxiliary states, which operations update, and the arguments."""

    def __init__(self, heads: Sequence[Entry]) -> None:
        self.heads = tuple(heads)
        self.nodes = inputs_first([head.node for head in heads], sources)
        self.variables = [node for node in self.nodes if node.operation is None]
        updated = {entry.node for node in self.nodes for entry in node.states}
        self.arguments = [node for node in self.variables if node not in updated]
        self.states = [node for node in self.variables if node in updated]

    @functools.cached_property
    def readers(self) -> dict[Entry, list[Node]]:
        """The nodes that take each entry as an input."""
        found: dict[Entry, list[Node]] = {}
        for node in self.nodes:
            for entry in dict.fromkeys(node.inputs):
                found.setdefault(entry, []).append(node)
        return found

    @functools.cached_property
    def labels(self) -> frozenset[str]:
        """The names of the arguments that no head needs but as the label of a loss, so that inference can omit them."""
        needed = set(inputs_first([head.node for head in self.heads], _sources_of_value))
        for node in self.nodes:  # a label may be computed by layers, whose weights are parameters all the same
            operator = node.operation.operator if node.operation and not is_loss(node) else None
            needed.update(sources(node)[1:] if operator and (operator.weights or operator.labels) else ())
        return frozenset({node.name for node in self.arguments} - {node.name for node in needed})

    def rewritten(self, change: Callable[[Node], Entry | None]) -> list[Entry]:
        """The heads of a copy. `change` sees each node's copy, and may give an entry to stand for its one output."""
        twins: dict[Entry, Entry] = {}
        for node in self.nodes:
            inputs = tuple([twins[entry] for entry in node.inputs])
            twin = dataclasses.replace(node, attributes=dict(node.attributes), inputs=inputs)
            other = change(twin)
            twins.update(zip(node.entries, twin.entries if other is None else [other], strict=True))
        return [twins[head] for head in self.heads]

    def __str__(self) -> str:
        return "\n".join(
            f"{node.name} = {node.op}({', '.join(entry.name for entry in node.inputs)})"
            if node.operation
            else node.name
            for node in self.nodes
        )


def is_loss(node: Node) -> bool:
    """Whether it is a head whose output ignores its label, and whose backward pass ignores the head gradient."""
    return node.op.endswith("Output") or node.op in ("MakeLoss", "make_loss")


def _sources_of_value(node: Node) -> list[Node]:
    return sources(node)[: 1 if is_loss(node) else None]
