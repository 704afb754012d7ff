"""Fused primitives: one node with one joint rule, and a decomposition that stands behind both."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .._arrays.array import Array
from .._arrays.writes import snapshot
from .backward import pull
from .flow import Flow, Total
from .tape import Node, recording, recording_from
from .tensor import Tensor, wrap
from .views import Input, edge


@dataclass(frozen=True)
class Fused:
    """An operation on tensors, with keyword parameters, that stays one node on the tape."""

    decomposition: Callable[..., Sequence[Tensor]]
    """The result and then the residuals, from other primitives: the fallback, and the higher derivatives."""

    kernel: Callable[..., Sequence[Array] | None]
    """The same from the device's optional kernel, or None if there is none."""

    rule: Callable[..., Sequence[Tensor]]
    """The gradients of all inputs, from that of the result, the inputs and the residuals. It is never recorded."""

    def __call__(self, *inputs: Tensor, **parameters: Any) -> Tensor:
        outputs = self.kernel(*[x._array for x in inputs], **parameters)
        if outputs is None:
            with recording_from(None):
                outputs = [x._array for x in self.decomposition(*inputs, **parameters)]
        result = wrap(outputs[0])
        floor = recording.get()
        parents = () if floor is None else tuple([edge(x, floor) for x in inputs])
        if any(parents):
            node = result._node = _Applied(parents, [*[snapshot(x._array) for x in inputs], *outputs[1:]])
            node.fused, node.parameters = self, parameters
        return result


class _Applied(Node):
    __slots__ = ("fused", "parameters")

    fused: Fused
    parameters: dict[str, Any]

    def backward(self, total: Tensor | Total, parents: tuple[Node | None, ...], flow: Flow) -> None:
        grad = flow.as_total(total).dense()
        if recording.get() is None:
            for parent, part in zip(parents, self.fused.rule(grad, *map(wrap, self.saved)), strict=True):
                if parent in flow.needed:
                    flow.add(parent, part)
            return
        # The joint rule takes the residuals for constants, so it cannot be differentiated; the decomposition can.
        arrays = self.saved[: len(parents)]
        nodes = [parent and Input(parent, x.spec) for parent, x in zip(parents, arrays, strict=True)]
        result = self.fused.decomposition(*map(wrap, arrays, nodes), **self.parameters)[0]
        wanted = {node: parent for node, parent in zip(nodes, parents, strict=True) if node and parent in flow.needed}
        for node, pulled in pull([(edge(result, 0), grad)], wanted, retain=True).items():
            flow.reach(wanted[node]) if pulled is None else flow.hand_over(wanted[node], pulled)
