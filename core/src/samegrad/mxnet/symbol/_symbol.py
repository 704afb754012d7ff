"""The symbol: some outputs of a graph."""

from __future__ import annotations

import functools
import operator
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .._array import NDArray
from .._errors import MXNetIndexError, MXNetTypeError, MXNetValueError, some_of, translating
from .._files import writing
from .._graph.graph import Graph
from .._graph.nodes import Entry, Node, listed
from .._graph.reading import read_text
from .._graph.running import Runner
from .._graph.writing import to_json
from .._unsupported import NamesWhatItLacks
from ..attribute import checked_attributes
from ..context import Context, checked_context
from . import _binding, _inference

if TYPE_CHECKING:
    from ..executor import Executor


class Symbol(NamesWhatItLacks):
    """A computation that has no values yet. `_operators.py` gives it arithmetic, and MXNet's methods for operators.

    >>> net = mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=2, name="fc")
    >>> net.list_arguments(), net.infer_shape(data=(5, 3))[0]
    (['data', 'fc_weight', 'fc_bias'], [(5, 3), (2, 3), (2,)])
    """

    __module__ = "samegrad.mxnet.symbol"
    __array_priority__ = 1000.0
    __array_ufunc__ = None  # so that a NumPy number leaves a mixed operation to ours

    def __init__(self, handle: Sequence[Entry] | None) -> None:
        """As in MXNet, `handle` is not for scripts. Its pickles pass None, and then set the state."""
        self._heads = tuple(handle or ())

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    @functools.cached_property
    def _graph(self) -> Graph:
        return Graph(self._heads)

    @functools.cached_property
    def _runner(self) -> Runner:
        """Shared by all that is bound to this symbol, so that a shape recurs even if each call binds anew."""
        return Runner(self._graph)

    @property
    def _node(self) -> Node | None:
        nodes = {head.node for head in self._heads}
        return nodes.pop() if len(nodes) == 1 else None

    @property
    def name(self) -> str | None:
        """None for a group."""
        return self._node.name if self._node else None

    def attr(self, key: str) -> str | None:
        attributes = self.list_attr()
        return attributes.get(key, attributes.get(f"__{key}__"))

    def list_attr(self) -> dict[str, str]:
        return listed(self._node.attributes) if self._node else {}

    def attr_dict(self) -> dict[str, dict[str, str]]:
        """The attributes of each node that has any, by its name."""
        return {node.name: listed(node.attributes) for node in self._graph.nodes if node.attributes}

    def _set_attr(self, **kwargs: str) -> None:
        node = self._node
        if node is None or (node.operation and kwargs.keys() & node.operation.operator.parameters.keys()):
            raise MXNetValueError("an attribute cannot be set on a group, nor change the parameter of an operator")
        node.attributes.update(checked_attributes(kwargs))

    def list_arguments(self) -> list[str]:
        return [node.name for node in self._graph.arguments]

    def list_auxiliary_states(self) -> list[str]:
        return [node.name for node in self._graph.states]

    def list_inputs(self) -> list[str]:
        """The arguments and the auxiliary states."""
        return [node.name for node in self._graph.variables]

    def list_outputs(self) -> list[str]:
        return [head.name for head in self._heads]

    def get_internals(self) -> Symbol:
        """The group of every variable and every output in the graph."""
        return Symbol([entry for node in self._graph.nodes for entry in node.entries])

    def get_children(self) -> Symbol | None:
        """The group of the inputs of the last operations, or None if there are none."""
        inputs = [entry for node in dict.fromkeys(head.node for head in self._heads) for entry in node.inputs]
        return Symbol(inputs) if inputs else None

    def infer_shape(self, /, *args: Any, **kwargs: Any) -> Any:
        """The shapes of the arguments, of the outputs and of the auxiliary states, from those of some arguments.

        If any stays unknown, it warns and gives None three times.
        """
        return _inference.shapes(self._graph, args, kwargs, partial=False)

    def infer_shape_partial(self, /, *args: Any, **kwargs: Any) -> Any:
        """`infer_shape`, with `()` for an unknown shape and 0 for an unknown length."""
        return _inference.shapes(self._graph, args, kwargs, partial=True)

    def infer_type(self, /, *args: Any, **kwargs: Any) -> Any:
        """`infer_shape` for dtypes."""
        return _inference.dtypes(self._graph, args, kwargs, partial=False)

    def infer_type_partial(self, /, *args: Any, **kwargs: Any) -> Any:
        """`infer_type`, with None for an unknown dtype."""
        return _inference.dtypes(self._graph, args, kwargs, partial=True)

    @translating
    def bind(
        self,
        ctx: Context,
        args: Any,
        args_grad: Any = None,
        grad_req: Any = "write",
        aux_states: Any = None,
        group2ctx: Any = None,
        shared_exec: Any = None,
    ) -> Executor:
        """An executor over the caller's arrays, given as lists or dicts. Gradients go to those of `args_grad`."""
        return _binding.bound(self._runner, ctx, args, args_grad, grad_req, aux_states, group2ctx)

    _bind = bind

    @translating
    def simple_bind(
        self,
        ctx: Context,
        grad_req: Any = "write",
        type_dict: Mapping[str, Any] | None = None,
        stype_dict: Mapping[str, str] | None = None,
        group2ctx: Any = None,
        shared_arg_names: Sequence[str] | None = None,
        shared_exec: Executor | None = None,
        shared_buffer: Any = None,
        **kwargs: Any,
    ) -> Executor:
        """An executor over new arrays of zeros, whose shapes follow from those that are given by name."""
        shared = (shared_exec, shared_arg_names or ())
        return _binding.allocated(self._runner, ctx, grad_req, kwargs, type_dict or {}, group2ctx, *shared)

    _simple_bind = simple_bind

    def eval(self, ctx: Context | None = None, **kwargs: NDArray) -> list[NDArray]:
        """The outputs for these arguments, in inference."""
        return self.bind(checked_context(ctx), kwargs, aux_states=kwargs).forward()

    def tojson(self, remove_amp_cast: bool = True) -> str:
        graph = self._graph
        if remove_amp_cast and any(node.op == "amp_cast" for node in graph.nodes):
            graph = Graph(graph.rewritten(lambda node: node.inputs[0] if node.op == "amp_cast" else None))
        return to_json(graph)

    def save(self, fname: str | os.PathLike[str], remove_amp_cast: bool = True) -> None:
        """Write a file for `load` and for MXNet."""
        with writing(fname) as file:
            file.write(self.tojson(remove_amp_cast).encode(errors="backslashreplace"))

    def debug_str(self) -> str:
        """A line for each node."""
        return str(self._graph)

    def as_nd_ndarray(self) -> Symbol:
        return self

    def __call__(self, /, *args: Symbol, name: str | None = None, **kwargs: Symbol) -> Symbol:
        """A copy with other symbols in place of variables, which are given by position or by name."""
        variables = self._graph.variables
        if args and kwargs:
            raise MXNetTypeError("a symbol takes its inputs by position or by name, not both")
        if len(args) > len(variables):
            raise MXNetValueError(f"the symbol has {len(variables)} inputs, not {len(args)}")
        if unknown := kwargs.keys() - set(self.list_inputs()):
            raise MXNetValueError(f"{min(unknown)!r} is none of the inputs {some_of(self.list_inputs())}")
        given = kwargs or {node.name: symbol for node, symbol in zip(variables, args, strict=False)}
        entries = {key: entry_of(symbol, f"the input {key}") for key, symbol in given.items()}
        composed = Symbol(self._graph.rewritten(lambda node: None if node.operation else entries.get(node.name)))
        if name and self._node and self._node.operation:
            composed._heads[0].node.name = name
        return composed

    def __getitem__(self, index: int | str | slice) -> Symbol:
        if isinstance(index, slice):
            return Symbol(self._heads[index])
        if isinstance(index, str):
            found = {head for head in self._heads if head.name == index}
            if len(found) > 1:
                raise MXNetValueError(f"{len(found)} outputs have the name {index!r}; choose one by its number")
            if not found:
                near = [name for name in self.list_outputs() if name.startswith(index)] or self.list_outputs()[::-1]
                raise MXNetValueError(f"no output has the name {index!r}; there are {some_of(near)}")
            return Symbol([found.pop()])
        if not hasattr(index, "__index__"):
            raise MXNetTypeError(f"an output is chosen by a number, a name or a slice, not by {index!r}")
        if not -len(self) <= operator.index(index) < len(self):
            raise MXNetIndexError(f"the symbol has {len(self)} outputs, so there is no output {index}")
        return Symbol([self._heads[index]])

    def __len__(self) -> int:
        return len(self._heads)

    def __iter__(self) -> Iterator[Symbol]:
        return (Symbol([head]) for head in self._heads)

    def __bool__(self) -> bool:
        raise MXNetTypeError("a symbol has no truth value; write `symbol is not None`, or use mx.sym.where")

    def __repr__(self) -> str:
        return f"<Symbol {self.name}>" if self._node else f"<Symbol group [{_names(self._heads)}]>"

    def __copy__(self) -> Symbol:
        return self()

    def __deepcopy__(self, memo: dict[int, Any]) -> Symbol:
        return self()

    def __getstate__(self) -> dict[str, str]:
        return {"handle": self.tojson(remove_amp_cast=False)}  # as in MXNet's pickles

    def __setstate__(self, state: dict[str, str]) -> None:
        self._heads = tuple(read_text(state["handle"]))


def checked_symbol(symbol: object, what: str) -> Symbol:
    if not isinstance(symbol, Symbol):
        raise MXNetTypeError(f"{what} must be a Symbol, not {type(symbol).__name__}")
    return symbol


def entry_of(symbol: object, what: str) -> Entry:
    heads = checked_symbol(symbol, what)._heads
    if len(heads) != 1:
        raise MXNetValueError(f"{what} must have one output, and {symbol} has {len(heads)}; choose one with [i]")
    return heads[0]


def _names(heads: Sequence[Entry]) -> str:
    return ", ".join(head.node.name for head in heads)
