"""A symbol as a function of arrays."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from .. import _modes, autograd, symbol
from .._array import NDArray, unwrap
from .._checkpoints import PathLike, read_arrays, save_checkpoint
from .._errors import MXNetTypeError, MXNetValueError, some_of, translating
from .._graph.dtypes import stated_dtype
from .._graph.forms import form_of, forms_by_name
from .._graph.nodes import Node
from .._graph.shapes import stated_shape
from .._pickling import Pickled
from ..context import Context, current_context, device_of
from ..symbol import Group, Symbol
from ._parameter import Parameter, ParameterDict


class SymbolBlock(Pickled):
    """The variables of `outputs` that are not `inputs` are its parameters. It is differentiable under `record`.

    >>> x = mx.sym.var("x")
    >>> block = mx.gluon.SymbolBlock(mx.sym.FullyConnected(x, num_hidden=1, name="fc"), x)
    >>> block.initialize(mx.init.One())
    >>> with mx.autograd.record():
    ...     y = block(mx.nd.array([[3, 4]]))
    >>> y.backward()
    >>> y.asnumpy().tolist(), block.collect_params()["fc_weight"].grad().asnumpy().tolist()
    ([[7.0]], [[3.0, 4.0]])
    """

    __module__ = "samegrad.mxnet.gluon"
    _PICKLED: ClassVar = {"symbol": "_symbol", "input_names": "_input_names"}

    def __init__(
        self,
        outputs: Symbol | Sequence[Symbol],
        inputs: Symbol | Sequence[Symbol],
        params: Mapping[str, Parameter] | None = None,
    ) -> None:
        self._symbol = outputs if isinstance(outputs, Symbol) else Group(_flat(outputs))
        graph, given = self._symbol._graph, Group(_flat([inputs]))._heads
        if any(head.node.operation for head in given):
            raise MXNetValueError("the inputs of a SymbolBlock must be variables, not the outputs of operations")
        self._input_names = [head.node.name for head in given]
        if not set(self._input_names) & set(self._symbol.list_inputs()):
            known = some_of(self._symbol.list_arguments())
            raise MXNetValueError(f"the symbol has no input {self._input_names[0]!r}; its arguments are {known}")
        inputs_and_labels, states = {*self._input_names, *graph.labels}, set(graph.states)
        self.params = ParameterDict(
            (node.name, (params or {}).get(node.name) or _parameter(node, node in states))
            for node in graph.variables
            if node.name not in inputs_and_labels
        )

    @staticmethod
    def imports(
        symbol_file: PathLike,
        input_names: str | Sequence[str],
        param_file: PathLike | None = None,
        ctx: Any = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
    ) -> SymbolBlock:
        """The block of the files that Gluon's `export` or `save_checkpoint` wrote."""
        if not isinstance(input_names, str | list | tuple) or str(input_names).endswith(".params"):
            raise MXNetTypeError(f"imports takes the input names second and the parameters third, not {input_names!r}")
        names = [input_names] if isinstance(input_names, str) else input_names
        block = SymbolBlock(symbol.load(symbol_file), [symbol.var(name) for name in names])
        if param_file is not None:
            context = current_context() if ctx is None else ctx
            block.load_parameters(param_file, context, allow_missing, ignore_extra, True, "saved")
        return block

    def __call__(self, *inputs: Any) -> Any:
        return self.forward(*inputs)

    @translating
    def forward(self, *inputs: Any) -> Any:
        """The output, or a list of several. Of symbols, it is a symbol."""
        given = _flat(inputs)
        if len(given) != len(self._input_names):
            raise MXNetValueError(f"the block takes the inputs {', '.join(self._input_names)}, and got {len(given)}")
        fed, names = dict(zip(self._input_names, given, strict=True)), self._symbol.list_inputs()
        outputs: list[Any]
        if isinstance(given[0], Symbol):
            outputs = list(self._symbol(**{name: x for name, x in fed.items() if name in names}))
        else:
            outputs = self._computed(fed, names)
        return outputs[0] if len(outputs) == 1 else outputs

    def hybridize(self, active: bool = True, **kwargs: Any) -> None:
        """Does nothing: with or without it, the block is compiled once the shapes of its inputs recur."""

    def collect_params(self, select: str | None = None) -> ParameterDict:
        """The parameters, or those whose names begin with a match of a regular expression."""
        return ParameterDict((name, each) for name, each in self.params.items() if re.match(select or "", name))

    def initialize(self, init: Any = None, ctx: Any = None, verbose: bool = False, force_reinit: bool = False) -> None:
        self.params.initialize(init, ctx, verbose, force_reinit)

    def reset_ctx(self, ctx: Context) -> None:
        self.params.reset_ctx(ctx)

    def cast(self, dtype: Any) -> None:
        for parameter in self.params.values():
            parameter.cast(dtype)

    def save_parameters(self, filename: PathLike) -> None:
        self.params.save(filename, self._common_prefix)

    def load_parameters(
        self,
        filename: PathLike,
        ctx: Any = None,
        allow_missing: bool = False,
        ignore_extra: bool = False,
        cast_dtype: bool = False,
        dtype_source: str = "current",
    ) -> None:
        """Read a checkpoint's parameters, or what `save_parameters` wrote."""
        saved = read_arrays(filename)
        if not saved.keys() & self.params.keys() and self._common_prefix + next(iter(saved), "") in self.params:
            saved = {self._common_prefix + name: x for name, x in saved.items()}
        saved = {name: x for name, x in saved.items() if name not in self._symbol._graph.labels}
        self.params.load_dict(saved, ctx, allow_missing, ignore_extra, str(filename), cast_dtype, dtype_source)

    load_params = load_parameters

    def export(self, path: PathLike, epoch: int = 0, remove_amp_cast: bool = True) -> None:
        """Write a checkpoint."""
        arrays = {name: each.data() for name, each in self.params.items()}
        states = {name: arrays.pop(name) for name in self._symbol.list_auxiliary_states() if name in arrays}
        save_checkpoint(path, epoch, self._symbol, arrays, states, remove_amp_cast)

    def __repr__(self) -> str:
        return f"SymbolBlock({self._symbol}: {len(self._input_names)} -> {len(self._symbol)})"

    @property
    def _common_prefix(self) -> str:
        """Which Gluon leaves out of the names that `save_parameters` writes."""
        return os.path.commonprefix(list(self.params))  # noqa: RUF071 - these are no paths

    def _computed(self, fed: dict[str, NDArray], names: list[str]) -> list[NDArray]:
        tensors = {name: unwrap(x, f"the input {name}") for name, x in fed.items()}
        first = next(iter(fed.values()))
        if deferred := [each for each in self.params.values() if each._deferred]:
            known = fed | {name: each._data for name, each in self.params.items() if each._data is not None}
            forms = forms_by_name(self._symbol._graph, {name: form_of(x) for name, x in known.items()})
            for parameter in deferred:
                parameter._finish(forms[parameter.name].shape)
        tensors |= {name: each.data(first.context)._tensor for name, each in self.params.items()}
        modes = _modes.training.get(), device_of(first.context), autograd.is_recording()
        return [first._like(y) for y in self._symbol._runner(list(map(tensors.get, names)), *modes)]


def _parameter(node: Node, is_state: bool) -> Parameter:
    attributes = node.attributes
    lr_mult, wd_mult = (float(attributes.get(key, 1)) for key in ("__lr_mult__", "__wd_mult__"))
    form = stated_shape(node), stated_dtype(node)
    return Parameter(node.name, "null" if is_state else "write", *form, lr_mult, wd_mult, attributes.get("__init__"))


def _flat(items: Sequence[Any]) -> list[Any]:
    return [each for item in items for each in (_flat(item) if isinstance(item, list | tuple) else [item])]
