"""`custom_vjp`: a function with a derivative of the user's own."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

from .._arrays import layouts
from .._arrays.monitors import logged_by, logs, setting
from .._autograd import linear, views
from .._autograd.tape import Node, next_serial, pause, recording
from .._autograd.tensor import Tensor
from .._autograd.views import Input
from .._compiler.recipe import KernelLog
from ..contract.errors import AutogradError, InvalidTypeError, InvalidValueError
from . import trees
from .custom_rules import Rule, name_of
from .wrappers import Wrapper

_in_forward: ContextVar[tuple[CustomVJP, ...]] = ContextVar("samegrad_in_forward", default=())


def custom_vjp(fun: Callable[..., Any], nondiff_argnums: Sequence[int] = ()) -> CustomVJP:
    """A function whose derivative you give with `defvjp`, as in JAX.

    The arguments at `nondiff_argnums` get no gradient and may be anything.

    >>> @sg.custom_vjp
    ... def clip_gradient(x):
    ...     return x
    >>> clip_gradient.defvjp(lambda x: (x, None), lambda residuals, g: (sg.clip(g, -1, 1),))
    >>> sg.grad(lambda x: 5 * clip_gradient(x))(2.0).item()
    1.0
    """
    return CustomVJP(fun, layouts.integers(nondiff_argnums, "nondiff_argnums"))


custom_vjp.__module__ = "samegrad"  # a pickle must name only what is public


class CustomVJP(Wrapper):
    """What `custom_vjp` returns."""

    def __init__(self, function: Callable[..., Any], nondiff_argnums: tuple[int, ...]) -> None:
        super().__init__(function, custom_vjp)
        self._nondiff_argnums = nondiff_argnums
        self._rules: tuple[Callable[..., Any], Callable[..., Any]] | None = None
        self._signature: inspect.Signature | None = None
        with contextlib.suppress(ValueError):  # not every built-in function has one
            self._signature = inspect.signature(function)

    def defvjp(self, fwd: Callable[..., Any], bwd: Callable[..., Any]) -> None:
        """Give the derivative. `fwd` takes the function's arguments, and returns its result and any residuals.

        `bwd` takes the arguments at `nondiff_argnums`, the residuals and the gradient of the result. It returns a
        tuple with a gradient for each other argument, nested as that is, and None for zero.
        """
        if not callable(fwd) or not callable(bwd):
            raise InvalidTypeError(f"defvjp takes two functions, not {type(fwd).__name__} and {type(bwd).__name__}")
        self._rules = fwd, bwd

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        floor, start = recording.get(), next_serial()
        if floor is None:
            return self._function(*arguments, **keywords)
        if self in _in_forward.get():
            return _with_own_nodes(self._function(*arguments, **keywords), floor)
        arguments = self._positional(arguments, keywords)
        fixed = self._fixed_places(len(arguments))
        leaves: list[Any] = []
        structure = trees.flatten([None if at in fixed else x for at, x in enumerate(arguments)], leaves)
        parents = [views.edge(x, floor) if isinstance(x, Tensor) else None for x in leaves]
        if not any(parents):
            result = self._function(*arguments)
            self._check_closure(result, start, floor, ())
            return result
        if self._rules is None:
            raise AutogradError(f"{name_of(self._function)} has no derivative yet; call its defvjp(fwd, bwd)")
        inputs = [parent and Input(parent, x._array.spec) for parent, x in zip(parents, leaves, strict=True)]
        given = trees.unflatten(structure, (views.alias(x, n) if n else x for x, n in zip(leaves, inputs, strict=True)))
        log = KernelLog()
        with logged_by(*logs.get(), log), setting(_in_forward, (*_in_forward.get(), self)):
            pair = self._rules[0](*[x if at in fixed else given[at] for at, x in enumerate(arguments)])
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InvalidTypeError(f"{name_of(self._rules[0])} must return a pair: the result and the residuals")
        result, for_backward = pair[0], ([arguments[at] for at in fixed], pair[1])
        self._check_closure((result, for_backward), start, floor, inputs)
        rule = Rule(self._rules[1], structure, fixed, leaves, result)
        nodes = rule.place_on_tape(parents, inputs, result, for_backward, log, start)
        return _results(result, nodes, log)

    def __setstate__(self, rules: tuple[Callable[..., Any], Callable[..., Any]]) -> None:
        self._rules = rules

    def _rebuilt(self) -> tuple[Any, ...]:
        return custom_vjp, (self._function, self._nondiff_argnums), self._rules

    def _reaches(self) -> list[object]:
        return [self._function, self._rules]

    def _positional(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        """With the defaults filled in, so that `bwd` returns as many gradients however the function was called."""
        unplaced = list(keywords)
        if self._signature is not None:
            bound = self._signature.bind(*arguments, **keywords)
            unplaced = [name for name in keywords if name not in bound.arguments or _is_keyword_only(bound, name)]
            bound.apply_defaults()
            arguments = bound.args
        if unplaced:
            raise InvalidTypeError(
                f"the argument {unplaced[0]!r} of {name_of(self._function)} has no position, which custom_vjp needs"
            )
        return arguments

    def _fixed_places(self, count: int) -> list[int]:
        if any(not -count <= number < count for number in self._nondiff_argnums):
            raise InvalidValueError(f"nondiff_argnums is {self._nondiff_argnums}, but there are {count} arguments")
        return sorted({number % count for number in self._nondiff_argnums})

    def _check_closure(self, values: Any, start: int, floor: int, inputs: Sequence[Node | None]) -> None:
        leaves: list[Any] = []
        trees.flatten(values, leaves)
        pending = [views.edge(x, floor) for x in leaves if isinstance(x, Tensor)]
        seen = {None, *inputs}
        while pending:
            node = pending.pop()
            if node is not None and node not in seen:
                if node.serial < start:
                    raise AutogradError(
                        f"{name_of(self._function)} uses a tensor that wants a gradient, but closes over it or takes "
                        "it at nondiff_argnums, so its custom_vjp cannot give it one; pass it as an ordinary "
                        "argument, or .detach() it"
                    )
                seen.add(node)
                pending += node.parents or ()


def _is_keyword_only(bound: inspect.BoundArguments, name: str) -> bool:
    return bound.signature.parameters[name].kind is inspect.Parameter.KEYWORD_ONLY


def _with_own_nodes(result: Any, floor: int) -> Any:
    """The result of a call from `fwd`. By its nodes a second derivative sees which residuals come from it."""
    leaves: list[Any] = []
    structure = trees.flatten(result, leaves)
    for at, y in enumerate(leaves):
        if isinstance(y, Tensor) and y._array.spec.floating:
            node = views.edge(y, floor)
            if node is None or node is not y._node:
                leaves[at] = views.alias(y, node or _Opaque((None,), ()))
    return trees.unflatten(structure, iter(leaves))


class _Opaque(Node):
    """Marks a result that was computed off the tape. It leads nowhere, so no pass runs it."""

    __slots__ = ()


def _results(result: Any, nodes: list[Node | None], log: KernelLog) -> Any:
    """A result that `fwd` did not make, such as an argument, is copied: a write to it must change nothing else."""
    leaves: list[Any] = []
    structure, taken = trees.flatten(result, leaves), set()
    for at, (y, node) in enumerate(zip(leaves, nodes, strict=True)):
        if node is not None:
            if y._window or y._array.base or y._array in taken or not log.has_made(y._array):
                with pause():
                    y = leaves[at] = linear.copy(y)
            y._node = node
            taken.add(y._array)
    return trees.unflatten(structure, iter(leaves))
