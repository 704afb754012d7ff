"""Derivatives as functions. They are the backward pass without its commit, so they leave `.grad` alone."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._arrays import layouts, operations
from .._arrays.writes import watch
from .._autograd import linear, views
from .._autograd.backward import Seed, checked_cotangent, pull
from .._autograd.flow import Flow, Total
from .._autograd.tape import Node, next_serial, recording, recording_from
from .._autograd.tensor import Tensor, wrap
from .._autograd.views import Input
from .._devices.device import Device
from .._functions.conversion import asarray
from .._functions.operands import is_number
from ..contract.errors import InvalidTypeError, InvalidValueError
from . import trees


class _Derived(Node):
    """A derivative, its first parent, was computed from the others even where its formula does not name them."""

    __slots__ = ()

    def backward(self, total: Tensor | Total, parents: tuple[Node | None, ...], flow: Flow) -> None:
        if parents[0] in flow.needed:
            flow.hand_over(parents[0], flow.as_total(total))
        self.backward_zero(parents[1:], flow)


class _Recorded:
    """One call of a function, recorded from its arguments on."""

    def __init__(self, function: Callable[..., Any], primals: Sequence[Any], has_aux: bool) -> None:
        leaves: list[Any] = []
        self.in_structure = trees.flatten(tuple(primals), leaves)
        self.primals = [_tensor(leaf, "an argument to differentiate by") for leaf in leaves]
        for x in self.primals:
            if x.dtype.kind == "c":
                linear.through_complex(x)
        outer = recording.get()
        floor = next_serial() if outer is None else outer
        self.inputs = [
            Input(None if outer is None else views.edge(x, outer), x._array.spec) if x.dtype.kind == "f" else None
            for x in self.primals
        ]
        arguments = list(map(views.alias, self.primals, self.inputs))
        for argument in arguments:
            watch(argument._array, argument)
        with recording_from(floor):
            result = function(*trees.unflatten(self.in_structure, iter(arguments)))
        if has_aux and not (isinstance(result, tuple | list) and len(result) == 2):
            raise InvalidTypeError(f"with has_aux the function must return a pair, not {type(result).__name__}")
        result, aux = result if has_aux else (result, None)
        leaves = []
        self.out_structure = trees.flatten(result, leaves)
        self.outputs = [_tensor(leaf, "what the function returns") for leaf in leaves]
        self.heads = [views.edge(y, floor) for y in self.outputs]
        for y, head in zip(self.outputs, self.heads, strict=True):
            if head is not None and y.dtype.kind == "c":
                linear.through_complex(y)
        leaves = []
        structure = trees.flatten((result, aux), leaves)
        if outer is None:  # nobody else is recording, so the results must not keep this tape
            leaves = [views.alias(y) if isinstance(y, Tensor) and views.edge(y, floor) else y for y in leaves]
        self.result, self.aux = trees.unflatten(structure, iter(leaves))

    def pull_back(self, cotangents: Sequence[Tensor | None], retain: bool) -> Any:
        seeds = [(head, cotangent) for head, cotangent in zip(self.heads, cotangents, strict=True) if head]
        return trees.unflatten(self.in_structure, iter(self.totals(seeds, self.inputs, self.primals, retain)))

    def totals(
        self, seeds: Sequence[Seed], nodes: Sequence[Node | None], models: Sequence[Tensor], retain: bool
    ) -> list[Tensor]:
        """The total of each node as a new tensor like its model."""
        floor = recording.get()
        reached = pull(seeds, {node for node in nodes if node}, retain=retain or floor is not None)
        results = []
        for node, model in zip(nodes, models, strict=True):
            total = reached.get(node)
            result = wrap(operations.full(0, model._array.spec)) if total is None else total.own()
            if floor is not None and result.dtype.kind == "f":
                result._node = _Derived((views.edge(result, floor), *self.heads, *self.inputs), ())
            results.append(result)
        return results


def value_and_grad(
    fun: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., Any]:
    """A function that returns `fun`'s 0-d float result and its gradient, as `grad` gives it.

    With `has_aux`, `fun` returns `(result, aux)`, and the new function `((result, aux), gradient)`.

    >>> value, slope = sg.value_and_grad(lambda x: x * x)(3.0)
    >>> value.item(), slope.item()
    (9.0, 6.0)
    """
    _check_callable(fun)
    numbers, several = layouts.integers(argnums, "argnums"), np.ndim(argnums) > 0

    @functools.wraps(fun, updated=())
    def with_gradient(*arguments: Any, **keywords: Any) -> Any:
        if any(not -len(arguments) <= number < len(arguments) for number in numbers):
            raise InvalidTypeError(f"argnums is {argnums}, but there are {len(arguments)} positional arguments")
        places = [number % len(arguments) for number in numbers]
        if len(set(places)) < len(places):
            raise InvalidValueError(f"argnums names an argument twice: {argnums}")

        def partial(*chosen: Any) -> Any:
            given = dict(zip(places, chosen, strict=True))
            return fun(*[given.get(place, argument) for place, argument in enumerate(arguments)], **keywords)

        _check_floats([arguments[place] for place in places])
        call = _Recorded(partial, [arguments[place] for place in places], has_aux)
        if call.out_structure is not None or call.outputs[0].ndim or call.outputs[0].dtype.kind != "f":
            y = call.result
            found = f"a {y.dtype} tensor of shape {y.shape}" if isinstance(y, Tensor) else type(y).__name__
            raise InvalidTypeError(f"a gradient needs a function that returns a 0-d float tensor, not {found}")
        gradients = call.pull_back([checked_cotangent(call.outputs[0], None)], retain=False)
        value = (call.result, call.aux) if has_aux else call.result
        return value, gradients if several else gradients[0]

    return with_gradient


def grad(fun: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Callable[..., Any]:
    """A function that returns the gradient of `fun`'s 0-d float result by one argument, or a tuple for several.

    An argument may be nested lists, tuples, dicts and dataclasses of float tensors, and its gradient is nested alike.
    With `has_aux`, `fun` returns `(result, aux)`, and the new function `(gradient, aux)`.

    >>> sg.grad(sg.grad(lambda x: x**3))(2.0).item()
    12.0
    """
    both = value_and_grad(fun, argnums, has_aux)

    @functools.wraps(fun, updated=())
    def gradient(*arguments: Any, **keywords: Any) -> Any:
        value, gradients = both(*arguments, **keywords)
        return (gradients, value[1]) if has_aux else gradients

    return gradient


def vjp(fun: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`fun(*primals)`, and a function from a gradient of that to a tuple of gradients of the primals; then any aux.

    >>> y, pull_back = sg.vjp(lambda x: x * x, sg.asarray([1.0, 2.0]))
    >>> pull_back(sg.asarray([1.0, 10.0]))[0].tolist()
    [2.0, 40.0]
    """
    _check_callable(fun)
    call = _Recorded(fun, primals, has_aux)

    def pull_back(cotangent: Any) -> Any:
        given = trees.flatten_like(call.out_structure, cotangent, "cotangents")
        return call.pull_back(_matched(call.outputs, given, "cotangent"), retain=True)

    return (call.result, pull_back, call.aux) if has_aux else (call.result, pull_back)


def jvp(
    fun: Callable[..., Any], primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> tuple[Any, ...]:
    """`fun(*primals)` and its derivative in the direction `tangents`; then any aux.

    >>> y, slope = sg.jvp(lambda x: x * x, (sg.asarray([1.0, 2.0]),), (sg.asarray([1.0, 10.0]),))
    >>> slope.tolist()
    [2.0, 40.0]
    """
    _check_callable(fun)
    if not isinstance(primals, tuple | list) or not isinstance(tangents, tuple | list):
        raise InvalidTypeError("the primals and the tangents of jvp must each be a tuple or a list")
    leaves: list[Any] = []
    given = trees.flatten_like(trees.flatten(primals, leaves), tangents, "tangents")
    directions = _matched([_tensor(leaf, "a primal") for leaf in leaves], given, "tangent")
    call = _Recorded(fun, primals, has_aux)
    # The backward pass is linear in the head gradients, and its own backward pass is the forward derivative.
    outer = recording.get()
    floor = next_serial() if outer is None else outer
    probes = [Input(None, y._array.spec) if head else None for head, y in zip(call.heads, call.outputs, strict=True)]
    with recording_from(floor):
        seeds: list[Seed] = [
            (head, wrap(linear.constant(0, probe.spec)._array, probe))
            for head, probe in zip(call.heads, probes, strict=True)
            if probe
        ]
        reached = pull(seeds, {node for node in call.inputs if node}, retain=True)
        seeds = [
            (views.edge(total.dense(), floor), direction)
            for total, direction in zip(map(reached.get, call.inputs), directions, strict=True)
            if total is not None
        ]
    tangent = trees.unflatten(call.out_structure, iter(call.totals(seeds, probes, call.outputs, retain=False)))
    return (call.result, tangent, call.aux) if has_aux else (call.result, tangent)


def _tensor(value: Any, what: str, device: Device | None = None) -> Tensor:
    if not (isinstance(value, Tensor | np.ndarray) or is_number(value)):
        raise InvalidTypeError(f"{what} must consist of tensors, but it holds {type(value).__name__}")
    return value if isinstance(value, Tensor) else asarray(value, device=device)


def _matched(models: Sequence[Tensor], given: Sequence[Any], what: str) -> list[Tensor | None]:
    return [
        checked_cotangent(
            model,
            asarray(x, model.dtype, device=model.device) if is_number(x) else _tensor(x, f"a {what}", model.device),
            what,
        )
        if model.dtype.kind == "f"
        else None
        for model, x in zip(models, given, strict=True)
    ]


def _check_callable(fun: object) -> None:
    if not callable(fun):
        raise InvalidTypeError(f"only a function can be differentiated, not {type(fun).__name__}")


def _check_floats(arguments: list[Any]) -> None:
    leaves: list[Any] = []
    trees.flatten(arguments, leaves)
    for leaf in leaves:
        if isinstance(leaf, int) or getattr(getattr(leaf, "dtype", None), "kind", "f") != "f":
            found = getattr(leaf, "dtype", type(leaf).__name__)
            raise InvalidTypeError(f"a gradient is by floats, and this argument holds {found}; cast it first")
