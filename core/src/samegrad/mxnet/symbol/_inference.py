"""`infer_shape` and `infer_type`, in the forms in which MXNet takes and gives them."""

import contextlib
import operator
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from ...contract import DType, Shape
from .._array import dtype_of
from .._errors import MXNetTypeError, MXNetValueError, some_of
from .._graph.dtypes import inferred_dtypes
from .._graph.graph import Graph
from .._graph.nodes import Entry, Node
from .._graph.shapes import Shapes, filled

Value = TypeVar("Value")

_TRIAL_LENGTHS = (960, 1920)  # long enough for any window, and divisible in many ways


def shapes(graph: Graph, by_position: Sequence[Any], by_name: Mapping[str, Any], partial: bool) -> Any:
    found = seeded(graph, by_node(graph, by_position, by_name, checked_shape))
    if not partial:
        return _listed_if_complete(graph, found.known, "shape")
    return _listed(graph, _partly_known(graph, found) | found.known, ())


def dtypes(graph: Graph, by_position: Sequence[Any], by_name: Mapping[str, Any], partial: bool) -> Any:
    found = inferred_dtypes(graph, by_node(graph, by_position, by_name, checked_dtype), default=False)
    types = {entry: dtype.type for entry, dtype in found.items()}
    return _listed(graph, types, None) if partial else _listed_if_complete(graph, types, "type")


def seeded(graph: Graph, given: Mapping[Node, Shape]) -> Shapes:
    """The shapes, where those that are given may have 0 for an open length."""
    return Shapes(graph, {node: shape for node, shape in given.items() if shape and 0 not in shape}, given)


def by_node(
    graph: Graph, by_position: Sequence[Any], by_name: Mapping[str, Any], checked: Callable[[str, Any], Value]
) -> dict[Node, Value]:
    if by_position and by_name:
        raise MXNetValueError("give the arguments by position or by name, not both")
    if len(by_position) > len(graph.arguments):
        raise MXNetValueError(f"the symbol has {len(graph.arguments)} arguments, not {len(by_position)}")
    if unknown := by_name.keys() - {node.name for node in graph.variables}:
        names = some_of([node.name for node in graph.arguments])
        raise MXNetValueError(f"{min(unknown)!r} is none of the symbol's arguments, which are {names}")
    named = {node: by_name.get(node.name) for node in graph.variables}
    given = named | dict(zip(graph.arguments, by_position, strict=False))
    return {node: checked(node.name, value) for node, value in given.items() if value is not None}


def checked_shape(name: str, shape: Any) -> Shape:
    try:
        lengths = tuple(map(operator.index, shape))
    except TypeError:
        raise MXNetTypeError(f"the shape of {name} must be a tuple of integers, not {shape!r:.80}") from None
    if min(lengths, default=0) < -1:
        raise MXNetValueError(f"the shape of {name} cannot be {lengths}")
    return tuple([max(length, 0) for length in lengths])


def checked_dtype(name: str, dtype: Any) -> DType:
    return dtype_of(dtype)


def _partly_known(graph: Graph, found: Shapes) -> dict[Entry, Shape]:
    """The lengths that stay the same whatever the open ones are."""
    known = {Entry(node): template for node, template in found.open.items()}
    if not known:
        return known
    settled = {node: found.known[Entry(node)] for node in graph.variables if Entry(node) in found.known}
    with contextlib.suppress(MXNetValueError):
        trials = [{node: filled(shape, n) for node, shape in found.open.items()} for n in _TRIAL_LENGTHS]
        first, second = (Shapes(graph, settled | trial).known for trial in trials)
        for entry in first.keys() & second.keys():
            known[entry] = tuple([a if a == b else 0 for a, b in zip(first[entry], second[entry], strict=False)])
    return known


def _listed(graph: Graph, known: Mapping[Entry, Any], unknown: Any) -> tuple[list[Any], ...]:
    groups = (map(Entry, graph.arguments), graph.heads, map(Entry, graph.states))
    return tuple([[known.get(entry, unknown) for entry in group] for group in groups])


def _listed_if_complete(graph: Graph, known: Mapping[Entry, Any], what: str) -> tuple[Any, ...]:
    unknown = [entry.name for entry in (*map(Entry, graph.variables), *graph.heads) if entry not in known]
    if not unknown:
        return _listed(graph, known, None)
    warnings.warn(f"cannot decide the {what} of {some_of(unknown)}; give it as an argument", stacklevel=4)
    return None, None, None
