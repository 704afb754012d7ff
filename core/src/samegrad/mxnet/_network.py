"""A checkpoint as a module of `samegrad.nn`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import samegrad as sg

from ._array import NDArray
from ._checkpoints import PathLike, load_checkpoint
from ._errors import MXNetTypeError, MXNetValueError, some_of
from ._graph.graph import Graph, is_loss
from ._graph.nodes import Entry, Node, applied
from ._graph.reading import read_text
from ._graph.running import Evaluator
from ._graph.writing import to_json
from ._operators import operation
from .symbol import Group, Symbol
from .symbol._symbol import checked_symbol


class Network(sg.nn.Module):
    """A symbol and its parameters as an `nn.Module` of tensors, which starts in `eval` mode.

    Its `inputs` are the arguments that have no value. A loss head such as SoftmaxOutput gives the same output as in
    MXNet, but takes no label and has the true derivative, so that any loss can follow.

    >>> symbol = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1, no_bias=True, name="fc")
    >>> model = mx.Network(symbol, {"fc_weight": mx.nd.array([[2, 3]])})
    >>> model(sg.asarray([[1.0, 1.0]])).tolist(), list(model.state_dict())
    ([[5.0]], ['fc_weight'])
    """

    __module__ = "samegrad.mxnet"

    def __init__(
        self,
        symbol: Symbol,
        arg_params: Mapping[str, Any],
        aux_params: Mapping[str, Any] | None = None,
        *,
        device: sg.Device | str | None = None,
    ) -> None:
        graph = Graph(checked_symbol(symbol, "a network's symbol")._graph.rewritten(_without_loss))
        values, states = {**arg_params, **(aux_params or {})}, {node.name for node in graph.states}
        if missing := sorted(states - values.keys()):
            raise MXNetValueError(f"aux_params lacks {some_of(missing)}")
        self.inputs = tuple(dict.fromkeys(node.name for node in graph.arguments if node.name not in values))
        self.outputs = tuple(symbol.list_outputs())
        self._evaluator = Evaluator(graph)
        self._members: dict[str, str] = {}
        for node in graph.variables:
            if node.name in values and node.name not in self._members:
                self._add(node, values[node.name], node.name in states, sg.device(device))
        self.eval()

    @classmethod
    def load(
        cls,
        prefix: PathLike,
        epoch: int,
        *,
        outputs: str | Sequence[str] | None = None,
        device: sg.Device | str | None = None,
    ) -> Network:
        """The network of a checkpoint, or the part of it that computes some inner `outputs`, such as "fc1_output"."""
        symbol, arguments, states = load_checkpoint(prefix, epoch)
        if outputs is not None:
            inner = symbol.get_internals()
            symbol = Group([inner[name] for name in ([outputs] if isinstance(outputs, str) else outputs)])
        return cls(symbol, arguments, states, device=device)

    def forward(self, /, *inputs: sg.Tensor, **named: sg.Tensor) -> Any:
        """The output, or a tuple of several."""
        fed = dict(zip(self.inputs, inputs, strict=False)) | named
        if len(inputs) + len(named) != len(self.inputs) or fed.keys() != set(self.inputs):
            wanted, got = some_of(list(self.inputs)), some_of(list(fed)) or "none"
            raise MXNetTypeError(f"the network takes {wanted}, and got {len(inputs) + len(named)} inputs: {got}")
        for name, x in fed.items():
            if not isinstance(x, sg.Tensor):
                raise MXNetTypeError(
                    f"{name} must be a tensor, not {type(x).__name__}; convert it with samegrad.asarray"
                )
        fed |= {name: getattr(self, member) for name, member in self._members.items()}
        tensors = [fed[node.name] for node in self._evaluator.graph.variables]
        results = self._evaluator(tensors, self.training, tensors[0].device if tensors else sg.device(None))
        return results[0] if len(results) == 1 else tuple(results)

    def extra_repr(self) -> str:
        return f"{', '.join(self.inputs)} -> {', '.join(self.outputs)}"

    def __getstate__(self) -> dict[str, Any]:
        """The two keys are kept for good, as those of `_pickling.py` are."""
        state = super().__getstate__()
        graph, members = state.pop("_evaluator").graph, state.pop("_members")
        return state | {"mx:symbol": to_json(graph), "mx:members": members}

    def __setstate__(self, state: dict[str, Any]) -> None:
        rest = dict(state)
        text, members = rest.pop("mx:symbol"), rest.pop("mx:members")
        super().__setstate__(rest)
        self._evaluator, self._members = Evaluator(Graph(read_text(text))), members

    def _add(self, node: Node, value: Any, is_state: bool, device: sg.Device) -> None:
        tensor = sg.asarray(value._tensor.detach() if isinstance(value, NDArray) else value, device=device, copy=True)
        member = node.name.replace(".", "_") or "_"
        while hasattr(self, member):
            member += "_"
        self._members[node.name] = member
        if is_state or tensor.dtype.kind != "f":
            self.register_buffer(member, tensor)
        else:
            frozen = node.attributes.get("__lr_mult__") in ("0", "0.0")
            self.register_parameter(member, sg.nn.Parameter(tensor, requires_grad=not frozen))


def _without_loss(node: Node) -> Entry | None:
    if node.operation is None or not is_loss(node):
        return None

    def then(op: str, *inputs: Entry, **parameters: Any) -> Entry:
        return Entry(applied(op, operation(op, parameters), node.name, dict(enumerate(inputs)), {}))

    data, values = node.inputs[0], node.operation.values
    if node.op != "SoftmaxOutput":
        return then("sigmoid", data) if node.op == "LogisticRegressionOutput" else data
    if values["multi_output"] or values["preserve_shape"]:
        return then("softmax", data, axis=1 if values["multi_output"] else -1)
    return then("reshape_like", then("softmax", then("Flatten", data)), data)
