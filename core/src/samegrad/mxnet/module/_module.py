"""A module's binding to shapes, and its passes."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from ...contract import DType, Shape
from .._array import NDArray, dtype_of, tensor_from, wrap
from .._checkpoints import Arrays, PathLike, file_of, load_checkpoint
from .._errors import MXNetError, MXNetTypeError, MXNetValueError, some_of, translating
from .._graph.dtypes import inferred_dtypes
from .._graph.forms import Form, form_of, forms_by_name, zeros_of
from .._graph.nodes import Entry
from .._graph.passes import Pass
from .._graph.shapes import Shapes
from .._requests import Request
from .._unsupported import unsupported
from ..context import Context, device_of, one_context
from ..executor import backward
from ..io import DataDesc
from ..symbol import Symbol
from ..symbol._binding import requests_of
from ..symbol._inference import checked_shape
from ..symbol._symbol import checked_symbol
from ._insides import Insides


class Module(Insides):
    """A symbol with its parameters. Each batch may have other shapes, and labels that are not given are zeros.

    >>> module = mx.mod.Module(mx.sym.FullyConnected(mx.sym.var("data"), num_hidden=1), label_names=None)
    >>> module.bind([("data", (1, 3))], for_training=False)
    >>> module.init_params(mx.init.One())
    >>> module.forward(mx.io.DataBatch([mx.nd.ones((2, 3))]))
    >>> module.get_outputs()[0].asnumpy().tolist()
    [[3.0], [3.0]]
    """

    __module__ = "samegrad.mxnet.module"
    _PICKLED: ClassVar = {
        "symbol": "_symbol",
        "context": "_ctx",
        "param_names": "_param_names",
        "fixed_param_names": "_fixed_param_names",
        "arg_params": "_arg_params",
        "aux_params": "_aux_params",
        "grad_req": "_requests",
        "grads": "_gradients",
        "optimizer": "_optimizer",
        "updater": "_updater",
        "states_file": "_saved_states",
    }
    _UNPICKLED = ("_latest",)
    _latest: Pass | None = None

    def __init__(
        self,
        symbol: Symbol,
        data_names: Sequence[str] | None = ("data",),
        label_names: Sequence[str] | None = ("softmax_label",),
        logger: Any = logging,
        context: Context | Sequence[Context] | None = None,
        work_load_list: Any = None,
        fixed_param_names: Sequence[str] | None = None,
        state_names: Sequence[str] | None = None,
        group2ctxs: Any = None,
        compression_params: Any = None,
    ) -> None:
        if state_names or group2ctxs:
            raise unsupported(f"a module's {'state_names' if state_names else 'group2ctxs'}")
        arguments = checked_symbol(symbol, "a module's symbol").list_arguments()
        self.data_names, self.label_names = _names(data_names), _names(label_names)
        self.output_names, self._fixed_param_names = symbol.list_outputs(), _names(fixed_param_names)
        if unknown := {*self.data_names, *self._fixed_param_names} - set(arguments):
            known = some_of(arguments)
            raise MXNetValueError(f"data_names or fixed_param_names has {min(unknown)!r}, which is none of {known}")
        inputs = {*self.data_names, *self.label_names, *symbol._graph.labels}
        super().__init__(symbol, [name for name in dict.fromkeys(arguments) if name not in inputs], logger)
        self._ctx = one_context(context, logger)
        self.data_shapes: list[DataDesc] = []
        self.label_shapes: list[DataDesc] | None = None
        self._requests: dict[str, Any] = {}

    @staticmethod
    def load(prefix: PathLike, epoch: int, load_optimizer_states: bool = False, **kwargs: Any) -> Module:
        """The module of a checkpoint, which remains to be bound."""
        symbol, arguments, states = load_checkpoint(prefix, epoch)
        module = Module(symbol, **kwargs)
        module._arg_params, module._aux_params, module.params_initialized = arguments, states, True
        module._saved_states = file_of(prefix, epoch, "states") if load_optimizer_states else None
        return module

    @translating
    def bind(
        self,
        data_shapes: Sequence[Any],
        label_shapes: Sequence[Any] | None = None,
        for_training: bool = True,
        inputs_need_grad: bool = False,
        force_rebind: bool = False,
        shared_module: Module | None = None,
        grad_req: Any = "write",
    ) -> None:
        """Allocate the parameters and their gradients. With `shared_module`, use its parameters and its optimizer."""
        if self.binded and not force_rebind:
            self.logger.warning("the module stays bound as it is; pass force_rebind=True to bind it again")
            return
        if inputs_need_grad and not for_training:
            raise MXNetValueError("inputs_need_grad needs for_training=True")
        if shared_module is not None:
            self._check_can_share(shared_module)
        owner, names = shared_module or self, [*self._param_names, *self.symbol.list_auxiliary_states()]
        held = owner._arg_params | owner._aux_params if owner.params_initialized else {}
        if owner.params_initialized and (missing := [name for name in names if name not in held]):
            raise MXNetValueError(f"the parameters lack {some_of(missing)}; are data_names and label_names right?")
        dtypes = {} if owner.binded else self._dtypes(_described(data_shapes))  # a checkpoint's follow the data's
        tensors = {name: tensor_from(held[name], self._ctx, dtypes.get(name)) for name in names if name in held}
        arrays = {name: wrap(x, self._ctx) for name, x in tensors.items()}
        requests = self._requested(grad_req, inputs_need_grad) if for_training else {}
        forms = self._reshape(data_shapes, label_shapes, arrays)
        arrays |= {name: zeros_of(forms[name], self._ctx) for name in names if name not in arrays}
        self._arg_params = {name: arrays.pop(name) for name in self._param_names}
        self._aux_params = arrays
        self._requests = {name: request for name, request in requests.items() if forms[name].dtype.kind == "f"}
        self._gradients = {name: zeros_of(forms[name], self._ctx) for name in self._requests}
        self.binded, self.for_training, self.inputs_need_grad = True, for_training, inputs_need_grad
        self.params_initialized, self._latest = owner.params_initialized, None
        if owner.optimizer_initialized and owner._param_names == self._param_names:
            self._optimizer, self._updater, self.optimizer_initialized = owner._optimizer, owner._updater, True

    @translating
    def reshape(self, data_shapes: Sequence[Any], label_shapes: Sequence[Any] | None = None) -> None:
        """Check and note other shapes. `forward` takes them without this too."""
        self._require("binded")
        self._reshape(data_shapes, label_shapes, self._arg_params | self._aux_params)

    @property
    def output_shapes(self) -> list[tuple[str, Shape | None]]:
        self._require("binded")
        graph, forms = self.symbol._graph, self._forms(self.data_shapes, self._arg_params | self._aux_params)
        shapes = Shapes(graph, {node: forms[node.name].shape for node in graph.variables})
        return [(head.name, shapes.known.get(head)) for head in graph.heads]

    @translating
    def forward(self, data_batch: Any, is_train: bool | None = None) -> None:
        """Compute the outputs for any object with the list `data`, and perhaps `label`, from any context."""
        self._require("binded", "params_initialized")
        training = bool(self.for_training if is_train is None else is_train)
        self._latest = None
        self._take_order_of(data_batch)
        self.data_shapes, fed = self._fed(self.data_shapes, getattr(data_batch, "data", None), "data")
        labels = getattr(data_batch, "label", None)
        if labels is not None and len(labels) and self.label_shapes:
            self.label_shapes, more = self._fed(self.label_shapes, labels, "label")
            fed |= more
        elif labels is not None and len(labels) and training:
            fed |= self._fed([DataDesc(name, ()) for name in self.label_names], labels, "label")[1]
        if training and labels is not None and len(labels) and (losses := self.symbol._graph.labels):
            self._check_some_label_is_fed(losses, fed)
        for name in fed.keys() & self._gradients.keys():
            if self._gradients[name].shape != fed[name].shape:
                self._gradients[name] = zeros_of(form_of(fed[name]), self._ctx)
        tensors = {name: x._tensor for name, x in (self._arg_params | self._aux_params | fed).items()}
        names = self.symbol.list_inputs()
        asked = {name: Request(self._requests[name], x._tensor) for name, x in self._gradients.items()}
        inputs, requests = list(map(tensors.get, names)), {at: asked[x] for at, x in enumerate(names) if x in asked}
        self._latest = Pass(self.symbol._runner, inputs, requests, training, device_of(self._ctx))

    def prepare(self, data_batch: Any, sparse_row_id_fn: Any = None) -> None:
        """Does nothing: in MXNet it fetched the rows of sparse parameters."""

    @translating
    def backward(self, out_grads: Any = None) -> None:
        """Commit the gradients of the latest forward pass. Head gradients default to ones."""
        self._require("for_training")
        backward(self._latest, out_grads)

    def get_outputs(self, merge_multi_context: bool = True) -> list[Any]:
        """Those of the latest forward pass. The next one leaves them as they are."""
        if self._latest is None:
            raise MXNetError("call the module's forward first")
        return _merged([wrap(y, self._ctx) for y in self._latest.outputs], merge_multi_context)

    def get_input_grads(self, merge_multi_context: bool = True) -> list[Any]:
        self._require("inputs_need_grad")
        return _merged([self._gradients.get(each.name) for each in self.data_shapes], merge_multi_context)

    def update_metric(self, eval_metric: Any, labels: Sequence[NDArray] | None) -> None:
        names = [each.name for each in self.label_shapes] if self.label_shapes else self.label_names
        outputs = dict(zip(self.output_names, self.get_outputs(), strict=True))
        eval_metric.update_dict(dict(zip(names, labels or (), strict=False)), outputs)

    @property
    def _batch_size(self) -> int:
        first = self.data_shapes[0]
        return int(first.shape[max((first.layout or "N").find("N"), 0)])

    def _check_can_share(self, other: Module) -> None:
        """Or else this module would have parameters of its own, and never see what the other one learns."""
        if not (isinstance(other, Module) and other.binded and other.params_initialized):
            raise MXNetValueError("shared_module must be a module that is bound and has its parameters set")
        if device_of(other._ctx) is not device_of(self._ctx):
            raise MXNetValueError(f"a module on {self._ctx} cannot share the parameters of one on {other._ctx}")

    def _take_order_of(self, batch: Any) -> None:
        """As in MXNet, a batch with other shapes binds the inputs anew, in the order in which it describes them."""
        data, labels = getattr(batch, "provide_data", None), getattr(batch, "provide_label", None)
        if not (data or labels) or not isinstance(arrays := getattr(batch, "data", None), list | tuple):
            return
        if [getattr(x, "shape", None) for x in arrays] != [each.shape for each in self.data_shapes]:
            self.data_shapes = _reordered(self.data_shapes, data)
            self.label_shapes = _reordered(self.label_shapes or [], labels) or None

    def _check_some_label_is_fed(self, losses: frozenset[str], fed: Arrays) -> None:
        """Or else the losses would train towards zeros while the batch's labels go unused."""
        if not fed.keys() & (set(self.symbol.list_inputs()) - set(self.data_names)):
            wanted = some_of(sorted(losses))
            raise MXNetValueError(f"the batch's labels reach no loss: label_names is {self.label_names}, not {wanted}")

    def _requested(self, grad_req: Any, inputs_need_grad: bool) -> dict[str, str]:
        wanted = {*self._param_names, *(self.data_names if inputs_need_grad else ())} - set(self._fixed_param_names)
        given = dict.fromkeys(wanted, "write") | dict(grad_req) if isinstance(grad_req, Mapping) else grad_req
        requests = zip(self.symbol.list_arguments(), requests_of(given, self.symbol._graph.arguments), strict=True)
        return {name: request for name, request in requests if name in wanted and request != "null"}

    def _reshape(self, data_shapes: Sequence[Any], label_shapes: Any, arrays: Arrays) -> dict[str, Form]:
        data, labels = _described(data_shapes), _described(label_shapes or ())
        if sorted(names := [each.name for each in data]) != sorted(self.data_names):
            raise MXNetValueError(f"data_shapes names {names}, but data_names is {self.data_names}")
        named, losses = {each.name for each in labels}, self.symbol._graph.labels
        strays = named - {*self.label_names, *losses}
        if strays and (strays & set(self._param_names) or losses - named):  # a cut may have removed the loss
            raise MXNetValueError(f"label_shapes names {min(strays)!r}, but label_names is {self.label_names}")
        forms = self._forms([*data, *labels], arrays)
        self.data_shapes, self.label_shapes = data, labels or None
        return forms

    def _forms(self, inputs: Sequence[DataDesc], arrays: Arrays) -> dict[str, Form]:
        given = {each.name: Form(each.shape, dtype_of(each.dtype)) for each in inputs}
        return forms_by_name(self.symbol._graph, {name: form_of(x) for name, x in arrays.items()} | given)

    def _dtypes(self, inputs: Sequence[DataDesc]) -> dict[str, DType]:
        graph, given = self.symbol._graph, {each.name: dtype_of(each.dtype) for each in inputs}
        found = inferred_dtypes(graph, {node: given[node.name] for node in graph.variables if node.name in given})
        return {node.name: found[Entry(node)] for node in graph.variables}

    def _fed(self, bound: Sequence[DataDesc], arrays: Any, what: str) -> tuple[list[DataDesc], Arrays]:
        """The descriptions with the shapes of these arrays, and the arrays on the module's context."""
        if not isinstance(arrays, list | tuple):
            raise MXNetTypeError(f"a batch's {what} must be a list of arrays, as in mx.io.DataBatch([x])")
        if len(arrays) < len(bound):
            raise MXNetValueError(f"the batch has {len(arrays)} arrays as {what}, and the module takes {len(bound)}")
        fed = {
            each.name: wrap(tensor_from(x, self._ctx, each.dtype), self._ctx)
            for each, x in zip(bound, arrays, strict=False)
        }
        return [DataDesc(each.name, fed[each.name].shape, each.dtype, each.layout) for each in bound], fed


def _names(names: Sequence[str] | str | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _described(shapes: Sequence[Any]) -> list[DataDesc]:
    if not all(isinstance(each, tuple | list) and len(each) >= 2 and isinstance(each[0], str) for each in shapes):
        raise MXNetTypeError(f"shapes are given as a list such as [('data', (1, 3))], not as {shapes!r:.80}")
    found = [each if isinstance(each, DataDesc) else DataDesc(*each) for each in shapes]
    return [DataDesc(each.name, checked_shape(each.name, each.shape), each.dtype, each.layout) for each in found]


def _reordered(bound: list[DataDesc], described: Sequence[Any] | None) -> list[DataDesc]:
    by_name, names = {each.name: each for each in bound}, [each[0] for each in described or ()]
    return [by_name[name] for name in names] if set(names) == by_name.keys() else bound


def _merged(arrays: list[Any], merge: bool) -> list[Any]:
    return arrays if merge else [[x] for x in arrays]
