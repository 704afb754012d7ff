"""Every operator under each of its names."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from .._errors import UnsupportedError
from .description import Operator
from .operation import Operation

Function = TypeVar("Function", bound=Callable[..., Any])

OPERATORS: dict[str, Operator] = {}
"""By name, aliases too. `Operator.name` is the one that a symbol file gets."""

# The first that fits decides. Those of "np" are only for files, and no module has them.
_PREFIXES = {
    "_contrib_": "contrib",
    "_linalg_": "linalg",
    "_image_": "image",
    "_npx__": "np",
    "_npx_": "npx",
    "_np": "np",
}


def operator(name: str, *aliases: str, **rules: Any) -> Callable[[Function], Function]:
    """Register a function. `rules` are fields of `Operator`. A name that starts with `_np` gets NumPy's shapes."""

    def register(function: Function) -> Function:
        described = Operator(name, function, **rules)
        for each in (name, *aliases):
            if each in OPERATORS:
                raise RuntimeError(f"the operator {each} is defined twice")
            OPERATORS[each] = dataclasses.replace(described, numpy=True) if each.startswith("_np") else described
        return function

    return register


def operation(name: str, attributes: Mapping[str, Any], inputs: int | None = None) -> Operation:
    """The operator of that name with these parameters."""
    if name not in OPERATORS:
        raise UnsupportedError(f"samegrad.mxnet does not support the operator {name}")
    return Operation(OPERATORS[name], attributes, inputs)


def exposed(namespace: str) -> dict[str, Operator]:
    """The functions of `mx.nd` and `mx.sym` (""), or of their "_internal", "contrib", "linalg" or "image"; or "npx".

    A symbol without a name is called after the function that made it, in lower case.
    """
    places = [(*_place(name), each) for name, each in OPERATORS.items()]
    return {function: each for home, function, each in places if home == namespace}


def _place(name: str) -> tuple[str, str]:
    for prefix, namespace in _PREFIXES.items():
        if name.startswith(prefix):
            return namespace, name.removeprefix(prefix)
    return "_internal" if name.startswith("_") else "", name
