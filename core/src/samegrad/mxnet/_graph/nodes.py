"""The nodes of a graph. A node is not changed once another refers to it, so graphs share them freely."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from .._operators import Operation
from .._operators.description import MULTIPLIERS_AND_HINTS

_INITIALIZERS = {
    ("BatchNorm", "moving_mean"): '["zero", {}]',
    ("BatchNorm", "moving_var"): '["one", {}]',
    ("LeakyReLU", "gamma"): '["Constant", {"value": 0.25}]',
    ("UpSampling", "weight"): '["bilinear", {}]',
}


class Entry(NamedTuple):
    """One output of a node."""

    node: Node
    output: int = 0

    @property
    def name(self) -> str:
        operation = self.node.operation
        return self.node.name if operation is None else f"{self.node.name}_{operation.outputs[self.output]}"


@dataclass(eq=False, repr=False, slots=True)
class Node:
    """A variable, or an operation on the outputs of other nodes."""

    name: str
    attributes: dict[str, str] = field(default_factory=dict)
    operation: Operation | None = None
    inputs: tuple[Entry, ...] = ()
    op: str = "null"
    """The operator's name in a file."""

    @property
    def entries(self) -> list[Entry]:
        return [Entry(self, at) for at in range(len(self.operation.outputs) if self.operation else 1)]

    @property
    def states(self) -> tuple[Entry, ...]:
        """The inputs that the operation updates in training."""
        return self.inputs[len(self.inputs) - self.operation.operator.auxiliary :] if self.operation else ()


def applied(op: str, operation: Operation, name: str, given: Mapping[int, Entry], attributes: dict[str, str]) -> Node:
    """A node whose inputs are `given` by position. Each of the others becomes a variable that is named after it."""
    inputs = []
    for at, role in enumerate(operation.inputs):
        entry = given.get(at) or Entry(Node(f"{name}_{role}" if name else role, dict(attributes)))
        initializer = _INITIALIZERS.get((operation.operator.name, role))
        if initializer and entry.node.operation is None:
            entry.node.attributes.setdefault("__init__", initializer)
        inputs.append(entry)
    # NumPy's operators differ from their namesakes in the shape of a lone number, so they keep their names.
    return Node(name, attributes, operation, tuple(inputs), op if operation.operator.numpy else operation.operator.name)


def stored(attributes: Mapping[str, str]) -> dict[str, str]:
    """The user's attributes under the keys that MXNet gives them."""
    return {f"__{key}__" if key in MULTIPLIERS_AND_HINTS else key: value for key, value in attributes.items()}


def listed(attributes: Mapping[str, str]) -> dict[str, str]:
    """A node's attributes as MXNet lists them."""
    plain = {key: attributes[f"__{key}__"] for key in MULTIPLIERS_AND_HINTS if f"__{key}__" in attributes}
    return {**attributes, **plain}
