"""One call of a `custom_vjp` function on the tape, and the checks on what its `bwd` returns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._arrays import operations
from .._arrays.array import Array, Spec
from .._arrays.monitors import logged_by, logs
from .._arrays.writes import snapshot
from .._autograd import linear, views
from .._autograd.flow import Flow, Total
from .._autograd.tape import Dead, Node, recording
from .._autograd.tensor import Tensor, wrap
from .._compiler.recipe import KernelLog
from .._functions.conversion import asarray
from .._functions.operands import is_number
from ..contract.errors import DeviceError, InvalidTypeError, InvalidValueError
from . import trees
from .segments import Segment, is_inside
from .tapes import Output


class _Origin(NamedTuple):
    """Where a saved tensor comes from: the leaf of that number among the arguments or results, or a segment's head."""

    kind: str
    number: int


class _Other(NamedTuple):
    """A residual that is no tensor."""

    value: Any


class Rule:
    """All that a call's backward pass needs but arrays and nodes, so that a compiled function can use it again."""

    def __init__(
        self, bwd: Callable[..., Any], arguments: trees.Structure, fixed: list[int], leaves: list[Any], result: Any
    ) -> None:
        assert arguments is not None
        self._bwd = bwd
        self._arguments = {at: structure for at, structure in enumerate(arguments[2]) if at not in fixed}
        self._argument_specs = list(map(_float_spec, leaves))
        results: list[Any] = []
        self._result = trees.flatten(result, results)
        self._result_specs = list(map(_float_spec, results))
        self._segment: Segment | None = None
        self._sources: list[_Origin | None] = []

    def place_on_tape(
        self,
        parents: Sequence[Node | None],
        inputs: Sequence[Node | None],
        result: Any,
        residuals: Any,
        log: KernelLog,
        start: int,
    ) -> list[Node | None]:
        """The node for each leaf of the result. `fwd` was recorded from `inputs` on, which stand for `parents`.

        Only a second derivative needs the tape of a residual that `fwd` computed, so that is kept as by a checkpoint.
        """
        results: list[Any] = []
        leaves: list[Any] = []
        trees.flatten(result, results)
        self._residuals = trees.flatten(residuals, leaves)
        known: dict[Node | None, _Origin] = {
            y._node: _Origin("result", at) for at, y in enumerate(results) if self._result_specs[at] and y._node
        }
        known |= {node: _Origin("argument", at) for at, node in enumerate(inputs) if node is not None}
        edges = [views.edge(x, start) if isinstance(x, Tensor) else None for x in leaves]
        heads = [node for node in dict.fromkeys(edges) if node and node not in known and is_inside(node, start)]
        kept: list[Array] = []
        if heads:
            self._segment, sources, kept = Segment.cut(heads, start, log, known)
            self._sources = list(map(known.get, sources))
            known |= {head: _Origin("head", at) for at, head in enumerate(heads)}
        returned = {id(y): _Origin("result", at) for at, y in enumerate(results) if self._result_specs[at]}
        saved = [
            (snapshot(x._array), known.get(edge) or returned.get(id(x))) if isinstance(x, Tensor) else _Other(x)
            for x, edge in zip(leaves, edges, strict=True)
        ]
        call = _Call(tuple(parents), (saved, kept))
        call.rule = self
        return [Output(call, at, None) if spec else None for at, spec in enumerate(self._result_specs)]

    def pull(self, call: _Call, totals: dict[int, Total | None]) -> list[Tensor | None]:
        """The gradient of each leaf of the arguments. `bwd` may write to what it is given, and keep what it returns."""
        fixed, residuals = trees.unflatten(self._residuals, self._residual_leaves(call))
        grads = [
            spec and (total.own() if (total := totals.get(at)) else wrap(operations.full(0, spec)))
            for at, spec in enumerate(self._result_specs)
        ]
        arguments = (*fixed, residuals, trees.unflatten(self._result, iter(grads)))
        floor, log = recording.get(), KernelLog()
        if floor is None:
            return self._checked(self._bwd(*arguments))
        with logged_by(*logs.get(), log):
            returned = self._bwd(*arguments)
        parts = self._checked(returned)
        for part in parts:
            if part is not None and part._node is None and log.read_by_host:  # or it would pass for a constant
                part._node = Dead(
                    f"{name_of(self._bwd)} computes a gradient outside samegrad, so it has no jvp or second derivative"
                )
        return parts

    def _residual_leaves(self, call: _Call) -> Iterator[Any]:
        saved, kept = call.saved
        heads: list[Output] = []

        def node(origin: _Origin | None) -> Node | None:
            if origin is None or recording.get() is None:
                return None
            if origin.kind == "result":
                return Output(call, origin.number, None)
            return (heads if origin.kind == "head" else call.parents or ())[origin.number]

        if self._segment is not None and recording.get() is not None:
            heads = self._segment.placed(list(map(node, self._sources)), kept)
        for leaf in saved:
            yield leaf.value if isinstance(leaf, _Other) else linear.copy(wrap(leaf[0], node(leaf[1])))

    def _checked(self, returned: Any) -> list[Tensor | None]:
        name, count = name_of(self._bwd), len(self._arguments)
        if not isinstance(returned, tuple | list) or len(returned) != count:
            found = f"{len(returned)} items" if isinstance(returned, tuple | list) else type(returned).__name__
            raise InvalidTypeError(
                f"{name} must return a tuple with a gradient or None for each of {count} arguments, not {found}"
            )
        specs = iter(self._argument_specs)
        return [
            _gradient(leaf, next(specs), f"the gradient that {name} returned for argument {at}")
            for (at, structure), tree in zip(self._arguments.items(), returned, strict=True)
            for leaf in trees.flatten_like(structure, tree, f"gradients that {name} returned for argument {at}", True)
        ]


class _Call(Node):
    """Its total is a dict of the totals of its results. It saves the residuals, and what their segment keeps."""

    __slots__ = ("rule",)

    rule: Rule

    def backward(self, total: Any, parents: tuple[Node | None, ...], flow: Flow) -> None:
        parts = self.rule.pull(self, total) if any(total.values()) else [None] * len(parents)
        for parent, part in zip(parents, parts, strict=True):
            if parent in flow.needed:
                flow.reach(parent) if part is None else flow.add(parent, part)


def name_of(function: Callable[..., Any]) -> str:
    return getattr(function, "__qualname__", None) or repr(function)


def _float_spec(x: Any) -> Spec | None:
    return x._array.spec if isinstance(x, Tensor) and x._array.spec.floating else None


def _gradient(value: Any, spec: Spec | None, what: str) -> Tensor | None:
    if value is None or spec is None:
        return None
    if isinstance(value, np.ndarray) or is_number(value):
        value = asarray(value, spec.dtype, device=spec.device)
    if not isinstance(value, Tensor):
        raise InvalidTypeError(f"{what} must be a tensor or None, not {type(value).__name__}")
    if value.shape != spec.shape:
        raise InvalidValueError(f"{what} has shape {value.shape}, but its tensor has shape {spec.shape}")
    if value.device is not spec.device:
        raise DeviceError(f"{what} is on {value.device}, but its tensor is on {spec.device}; use .to_device()")
    return linear.copy(value) if value.dtype == spec.dtype else linear.as_dtype(value, spec.dtype)
