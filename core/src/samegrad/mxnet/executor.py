"""A symbol that is bound to arrays."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import samegrad as sg

from ._array import NDArray, tensor_from, unwrap, wrap
from ._errors import MXNetError, MXNetTypeError, MXNetValueError, translating
from ._graph.dtypes import inferred_dtypes
from ._graph.forms import Form, form_of, forms_of, zeros_of
from ._graph.graph import Graph
from ._graph.nodes import Node
from ._graph.passes import Pass
from ._graph.reading import read_text
from ._graph.running import Runner
from ._graph.shapes import Shapes
from ._graph.writing import to_json
from ._requests import Request, check_apart
from ._unsupported import NamesWhatItLacks, module_getattr
from .context import Context, device_of

__all__ = ["Executor"]
__getattr__ = module_getattr(__name__)


class Executor(NamesWhatItLacks):
    """What `bind` and `simple_bind` give. It runs eagerly at first, and compiled once its shapes have recurred.

    >>> x = mx.sym.var("x")
    >>> executor = (x * x).simple_bind(mx.cpu(), x=(2,))
    >>> outputs = executor.forward(is_train=True, x=mx.nd.array([3, 4]))
    >>> executor.backward(mx.nd.array([1, 10]))
    >>> executor.grad_dict["x"].asnumpy()
    array([ 6., 80.], dtype=float32)
    """

    _latest: Pass | None
    _outputs: list[NDArray] | None

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise MXNetTypeError("make an executor with a symbol's bind or simple_bind, not with its class")

    @property
    def outputs(self) -> list[NDArray]:
        """As in MXNet, they exist from the start, and each forward pass writes into the same arrays."""
        if self._outputs is None:
            self._outputs = [zeros_of(form, self._context) for form in self._output_forms]
        return list(self._outputs)

    @property
    def output_dict(self) -> dict[str, NDArray]:
        return {head.name: output for head, output in zip(self._runner.graph.heads, self.outputs, strict=True)}

    @translating
    def forward(self, is_train: bool = False, **kwargs: Any) -> list[NDArray]:
        """Copy the arrays that are given by name into those arguments, and compute the outputs."""
        self._latest = None
        if unknown := kwargs.keys() - self.arg_dict.keys():
            raise MXNetTypeError(f"{min(unknown)!r} is not an argument of the symbol")
        fill(self.arg_dict, kwargs)
        self._latest = Pass(self._runner, self._inputs, self._requests, bool(is_train), device_of(self._context))
        results = [wrap(y, self._context) for y in self._latest.outputs]
        with sg.pause():
            for at, output in enumerate(self._outputs or ()):
                if form_of(output) == form_of(results[at]):
                    results[at] = results[at].copyto(output)
        self._outputs = results
        return self.outputs

    @translating
    def backward(self, out_grads: Any = None, is_train: bool = True) -> None:
        """Commit the gradients of the latest forward pass, in the mode of that pass. Head gradients default to ones."""
        if isinstance(out_grads, Mapping):
            out_grads = [out_grads.get(head.name) for head in self._runner.graph.heads]
        backward(self._latest, out_grads)

    @translating
    def copy_params_from(
        self,
        arg_params: Mapping[str, Any],
        aux_params: Mapping[str, Any] | None = None,
        allow_extra_params: bool = False,
    ) -> None:
        """Copy values into the arguments and the auxiliary states. If any does not fit, none is copied."""
        values = {}
        for given, own, what in (
            (arg_params, self.arg_dict, "argument"),
            (aux_params, self.aux_dict, "auxiliary state"),
        ):
            for name, value in (given or {}).items():
                if name in own:
                    values[name] = value
                elif not allow_extra_params:
                    raise MXNetValueError(f"the symbol has no {what} {name!r}; pass allow_extra_params=True to skip it")
        fill(self.arg_dict | self.aux_dict, values)

    @translating
    def reshape(self, partial_shaping: bool = False, allow_up_sizing: bool = False, **kwargs: Any) -> Executor:
        """An executor for other shapes. It shares the memory of each array that does not grow."""
        graph, old = self._runner.graph, self.arg_dict | self.aux_dict
        if unknown := kwargs.keys() - old.keys():
            raise MXNetValueError(f"{min(unknown)!r} is not an argument of the symbol")
        shapes = Shapes(graph, {node: tuple(kwargs[node.name]) for node in graph.variables if node.name in kwargs})
        shapes.assume({node: old[node.name].shape for node in graph.variables})
        forms = forms_of(shapes, {node: form_of(old[node.name]).dtype for node in graph.variables})
        for node, (shape, _) in forms.items():
            if shape != old[node.name].shape and not (partial_shaping or node.name in kwargs):
                raise MXNetValueError(f"{node.name} would change its shape to {shape}; pass partial_shaping=True")
            if math.prod(shape) > old[node.name].size and not allow_up_sizing:
                raise MXNetValueError(f"{node.name} would grow to the shape {shape}; pass allow_up_sizing=True")

        @functools.cache
        def resized(array: Any, form: Form) -> Any:
            if array is None or array.shape == form.shape:
                return array
            if (size := math.prod(form.shape)) > array.size:
                return zeros_of(form, self._context)
            return wrap(array._tensor.detach().reshape(-1)[:size].reshape(form.shape), self._context)

        groups = (
            (graph.arguments, self.arg_arrays),
            (graph.states, self.aux_arrays),
            (graph.arguments, self.grad_arrays),
        )
        arguments, states, gradients = (list(map(resized, arrays, map(forms.get, nodes))) for nodes, arrays in groups)
        return object.__new__(Executor)._bind(self._runner, self._context, arguments, states, gradients, self._grad_req)

    def debug_str(self) -> str:
        return str(self._runner.graph)

    def __getstate__(self) -> dict[str, Any]:
        arrays = {"args": self.arg_arrays, "aux_states": self.aux_arrays, "args_grad": self.grad_arrays}
        return {"symbol": to_json(self._runner.graph), "context": self._context, "grad_req": self._grad_req, **arrays}

    def __setstate__(self, state: dict[str, Any]) -> None:
        runner = Runner(Graph(read_text(state["symbol"])))
        self._bind(runner, state["context"], state["args"], state["aux_states"], state["args_grad"], state["grad_req"])

    def _bind(
        self,
        runner: Runner,
        context: Context,
        arguments: Sequence[NDArray],
        states: Sequence[NDArray],
        gradients: Sequence[NDArray | None],
        requests: Sequence[str],
    ) -> Self:
        """Fill in a blank executor."""
        graph = runner.graph
        self._runner, self._context, self._grad_req = runner, context, list(requests)
        self.arg_arrays, self.aux_arrays, self.grad_arrays = list(arguments), list(states), list(gradients)
        self.arg_dict = _by_name(graph.arguments, arguments)
        self.aux_dict = _by_name(graph.states, states)
        self.grad_dict = _by_name(graph.arguments, gradients)
        arrays = dict(zip([*graph.arguments, *graph.states], [*arguments, *states], strict=True))
        self._inputs = [self._tensor(arrays[node], node.name) for node in graph.variables]
        self._requests = self._requested()
        self._latest = self._outputs = None
        tensors = dict(zip(graph.variables, self._inputs, strict=True))
        shapes = Shapes(graph, {node: x.shape for node, x in tensors.items()}).known
        dtypes = inferred_dtypes(graph, {node: x.dtype for node, x in tensors.items()})
        self._output_forms = [Form(shapes.get(head, (0,)), dtypes[head]) for head in graph.heads]
        return self

    def _tensor(self, array: object, what: str) -> sg.Tensor:
        tensor = unwrap(array, what)
        if tensor.device is not device_of(self._context):
            raise MXNetValueError(f"{what} is on {tensor.device}, not on {self._context}; move it with as_in_context")
        return tensor

    def _requested(self) -> dict[int, Request]:
        graph = self._runner.graph
        places = {node: at for at, node in enumerate(graph.variables)}
        requests: dict[int, Request] = {}
        grad_req: Any
        for node, gradient, grad_req in zip(graph.arguments, self.grad_arrays, self._grad_req, strict=True):
            x = self._inputs[at := places[node]]
            if gradient is None or grad_req == "null" or x.dtype.kind != "f":
                continue
            buffer = self._tensor(gradient, f"the gradient of {node.name}")
            if (buffer.shape, buffer.dtype) != (x.shape, x.dtype):
                found = (
                    f"{node.name} is {x.dtype} of shape {x.shape}, but its gradient {buffer.dtype} of {buffer.shape}"
                )
                raise MXNetValueError(found)
            requests[at] = Request(grad_req, buffer)
        check_apart([(graph.variables[at].name, self._inputs[at], request) for at, request in requests.items()])
        return requests


def fill(arrays: Mapping[str, NDArray], values: Mapping[str, Any]) -> None:
    """Copy values into the arrays of their names, after a check of them all."""
    tensors = {name: tensor_from(x, arrays[name].context, arrays[name].dtype) for name, x in values.items()}
    for name, tensor in tensors.items():
        if tensor.shape != arrays[name].shape:
            raise MXNetValueError(f"{name} has the shape {arrays[name].shape}, and is given {tensor.shape}")
    with sg.pause():
        for name, tensor in tensors.items():
            arrays[name]._tensor[...] = tensor


def backward(latest: Pass | None, out_grads: Any) -> None:
    if latest is None:
        raise MXNetError("backward needs a forward pass before it")
    given = [] if out_grads is None else out_grads if isinstance(out_grads, list | tuple) else [out_grads]
    latest.backward([None if x is None else unwrap(x, "a head gradient") for x in given])


def _by_name(variables: Sequence[Node], arrays: Sequence[Any]) -> dict[str, Any]:
    return {node.name: array for node, array in zip(variables, arrays, strict=True)}
