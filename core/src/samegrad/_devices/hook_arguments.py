"""How a hook's arguments are arranged: inputs, with any indices in a tuple, then parameters, then outputs."""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from .validation import HOOKS

_Array = TypeVar("_Array")

SCATTERS = frozenset({"scatter", "scatter_add"})
"""They keep what they do not touch, so they read their output too."""

INDEXED_KERNELS = SCATTERS | {"gather"}


def hook_arguments(
    kernel: str, inputs: Sequence[Any], parameters: Sequence[Any], outs: Sequence[Any]
) -> tuple[Any, ...]:
    """The parts of a call as its hook takes them."""
    return (*((inputs[0], tuple(inputs[1:])) if kernel in INDEXED_KERNELS else inputs), *parameters, *outs)


@functools.cache
def first_output(kernel: str) -> int:
    """Where the outputs begin among the arguments of a hook: they come last, and their names tell."""
    names = list(inspect.signature(HOOKS[kernel]).parameters)
    return next((at for at, name in enumerate(names) if name.startswith(("out", "grad_"))), len(names) - 1)


def among(arguments: tuple[Any, ...], kind: type[_Array]) -> Iterator[_Array]:
    """The arrays among a hook's arguments, which are of that type."""
    for x in arguments:
        if isinstance(x, kind):
            yield x
        elif type(x) is tuple:
            yield from among(x, kind)


def mapped(arguments: tuple[Any, ...], kind: type[_Array], change: Callable[[_Array], Any]) -> tuple[Any, ...]:
    """A hook's arguments with each array replaced."""
    return tuple(
        [change(x) if isinstance(x, kind) else mapped(x, kind, change) if type(x) is tuple else x for x in arguments]
    )
