"""The shape and the dtype that each variable must have."""

from collections.abc import Mapping
from typing import NamedTuple

import samegrad as sg

from ...contract import DType, Shape
from .._array import NDArray, wrap
from .._errors import MXNetValueError, some_of
from ..context import Context, device_of
from .dtypes import inferred_dtypes
from .graph import Graph
from .nodes import Entry, Node
from .shapes import Shapes


class Form(NamedTuple):
    shape: Shape
    dtype: DType


def forms_of(shapes: Shapes, dtypes: Mapping[Node, DType]) -> dict[Node, Form]:
    graph = shapes.graph
    shapes.guess_labels()
    unknown = [node.name for node in graph.variables if Entry(node) not in shapes.known]
    if unknown:
        raise MXNetValueError(f"the shapes that are given do not fix those of {some_of(unknown)}")
    types = inferred_dtypes(graph, dtypes)
    return {node: Form(shapes.known[Entry(node)], types[Entry(node)]) for node in graph.variables}


def forms_by_name(graph: Graph, given: Mapping[str, Form]) -> dict[str, Form]:
    """The forms of all variables, from those of some."""
    known = {node: given[node.name] for node in graph.variables if node.name in given}
    shapes = Shapes(graph, {node: form.shape for node, form in known.items()})
    forms = forms_of(shapes, {node: form.dtype for node, form in known.items()})
    return {node.name: form for node, form in forms.items()}


def form_of(array: NDArray) -> Form:
    return Form(array.shape, array._tensor.dtype)


def zeros_of(form: Form, context: Context) -> NDArray:
    return wrap(sg.zeros(form.shape, dtype=form.dtype, device=device_of(context)), context)
