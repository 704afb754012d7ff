"""Computing the heads of a graph from tensors: eagerly at first, and compiled once their shapes recur."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import samegrad as sg

from ...kit.locks import fork_safe_lock
from .._array import dense
from .._errors import as_mxnet_error
from .._operators import Operation
from .forms import Form, forms_of
from .graph import Graph
from .nodes import Entry, Node
from .shapes import Shapes, blamed

MOST_COMPILED_NODES = 20_000
MOST_PROGRAMS = 16
"""Each keeps its temporaries. A pyramid of image sizes still fits."""

_REMEMBERED = 256
_IDLE_CALLS = 256

Inputs = Sequence[sg.Tensor | None]
"""A tensor for each variable of the graph. None stands for zeros."""


class _Step(NamedTuple):
    node: Node
    inputs: list[int]
    outputs: slice
    spent: list[int]
    """The values that nothing reads after this step."""


class Evaluator:
    """Runs the operations one by one. Each result is a dense tensor in memory of its own.

    `begin` runs all that can be compiled. `finish` runs those that read values on the host, and what follows them.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        late: dict[Node, None] = {}
        for node in graph.nodes:
            if node.operation and (not node.operation.operator.traceable or any(x.node in late for x in node.inputs)):
                late[node] = None
        early = [node for node in graph.nodes if node.operation and node not in late]
        entries = [entry for node in (*graph.variables, *early, *late) for entry in node.entries]
        places = {entry: at for at, entry in enumerate(entries)}
        self._size = len(entries)
        self._heads = [places[head] for head in graph.heads]
        live = set(self._heads)
        self._late = _steps(list(late), places, live)
        self._carried = sorted(live & set(range(len(entries) - sum(len(node.entries) for node in late))))
        self._early = _steps(early, places, live)
        last = {head: at for at, head in enumerate(graph.heads)}
        self._borrowed = [last[head] != at or _may_alias(head.node) for at, head in enumerate(graph.heads)]
        self._has_open_lengths = any(node.operation and node.operation.lacks_batch_size for node in early)
        self._gaps: dict[Hashable, tuple[dict[Node, Operation], dict[Node, Form]]] = {}

    def __call__(self, inputs: Inputs, training: bool, device: sg.Device) -> list[sg.Tensor]:
        return self.finish(self.begin(inputs, training, device), training, device)

    def begin(self, inputs: Inputs, training: bool, device: sg.Device) -> list[sg.Tensor]:
        values: list[Any] = [*inputs, *[None] * (self._size - len(inputs))]
        closed: dict[Node, Operation] = {}
        if self._has_open_lengths or any(x is None for x in inputs):
            closed, forms = self._gaps_for(inputs)
            for at, node in enumerate(self.graph.variables):
                if values[at] is None:
                    values[at] = sg.zeros(forms[node].shape, dtype=forms[node].dtype, device=device)
        _run(self._early, closed, values, training, device)
        return [values[at] for at in self._carried]

    def finish(self, carried: list[sg.Tensor], training: bool, device: sg.Device) -> list[sg.Tensor]:
        values: list[Any] = [None] * self._size
        for at, x in zip(self._carried, carried, strict=True):
            values[at] = x
        _run(self._late, {}, values, training, device)
        heads = zip(self._heads, self._borrowed, strict=True)
        return [dense(values[at].copy() if borrowed else values[at]) for at, borrowed in heads]

    def _gaps_for(self, inputs: Inputs) -> tuple[dict[Node, Operation], dict[Node, Form]]:
        key = _forms(inputs)
        gaps = self._gaps.get(key)
        if gaps is None:
            given = {node: x for node, x in zip(self.graph.variables, inputs, strict=True) if x is not None}
            shapes = Shapes(self.graph, {node: x.shape for node, x in given.items()})
            if len(self._gaps) >= _REMEMBERED:
                self._gaps.clear()
            forms = forms_of(shapes, {node: x.dtype for node, x in given.items()})
            gaps = self._gaps[key] = shapes.closed, {node: forms[node] for node in forms if node not in given}
        return gaps


class Runner:
    """An evaluator with a compiled program for each kind of call that has come more than once."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._evaluator = Evaluator(graph)
        self._seen: dict[Hashable, None] = {}
        self._programs: dict[Hashable, tuple[Callable[..., list[sg.Tensor]], int]] = {}  # with their latest calls
        self._calls = itertools.count()
        self._lock = fork_safe_lock()

    def __call__(self, inputs: Inputs, training: bool, device: sg.Device, recorded: bool) -> list[sg.Tensor]:
        if len(self.graph.nodes) > MOST_COMPILED_NODES:
            return self._evaluator(inputs, training, device)
        with self._lock:
            begin = self._function((_forms(inputs), training, device, recorded), training, device)
        return self._evaluator.finish(begin(*inputs), training, device)

    def _function(self, key: Hashable, training: bool, device: sg.Device) -> Callable[..., list[sg.Tensor]]:
        now, evaluator = next(self._calls), self._evaluator

        def symbol(*inputs: sg.Tensor | None) -> list[sg.Tensor]:
            return evaluator.begin(inputs, training, device)

        if key in self._programs:
            program = self._programs.pop(key)[0]
        elif key in self._seen and self._has_room(now):
            program = sg.jit(symbol)
        else:
            self._seen[key] = None
            if len(self._seen) > _REMEMBERED:
                del self._seen[next(iter(self._seen))]
            return symbol
        self._programs[key] = program, now
        return program

    def _has_room(self, now: int) -> bool:
        """Only an idle program makes way, so that a long cycle of shapes is not compiled over and over."""
        if len(self._programs) >= MOST_PROGRAMS:
            oldest = next(iter(self._programs))
            if now - self._programs[oldest][1] > _IDLE_CALLS:
                del self._programs[oldest]
        return len(self._programs) < MOST_PROGRAMS


def _steps(nodes: list[Node], places: dict[Entry, int], live: set[int]) -> list[_Step]:
    """`live` has the values that are read after these nodes, and gains those that they read."""
    steps = []
    for node in reversed(nodes):
        inputs, outputs = [places[entry] for entry in node.inputs], [places[entry] for entry in node.entries]
        spent = [at for at in (*inputs, *outputs) if at not in live]
        live.update(inputs)
        steps.append(_Step(node, inputs, slice(outputs[0], outputs[-1] + 1), spent))
    return steps[::-1]


def _run(
    steps: list[_Step], closed: dict[Node, Operation], values: list[Any], training: bool, device: sg.Device
) -> None:
    for node, reads, writes, spent in steps:
        operation: Any = closed.get(node, node.operation)
        try:
            values[writes] = operation([values[at] for at in reads], training, device)
        except sg.Error as error:
            raise blamed(node, as_mxnet_error(error)) from None
        for at in spent:
            values[at] = None


def _forms(inputs: Inputs) -> Hashable:
    return tuple([None if x is None else (x.shape, x.dtype) for x in inputs])


def _may_alias(node: Node) -> bool:
    return node.operation is None or node.operation.operator.views
