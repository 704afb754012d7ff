"""An operator's parameters: read from Python values or from the strings of a symbol file, and written back."""

import re
import types
import typing
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NewType

import numpy as np

from ...contract import DType
from .._params.binary import FLAGS

Ignored = NewType("Ignored", object)
"""The type of a parameter that only tuned MXNet's kernels, such as `workspace`. It takes any value."""

REQUIRED: Any = object()

_DTYPES = {flag: dtype.name for dtype, flag in FLAGS.items()}
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_C_SUFFIX = re.compile(r"(?<=\d)L$|(?<=[\d.])f$")  # as in 2L and 0.5f
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")  # how NumPy 2 prints a number inside a tuple


@dataclass(frozen=True)
class Parameter:
    """`read` raises ValueError or TypeError unless its argument is what `expected` says."""

    name: str
    default: Any
    read: Callable[[Any], Any]
    expected: str
    optional: bool
    """Whether None is one of its values. For any other parameter, None stands for the default."""


def declared(name: str, annotation: Any, default: Any) -> Parameter:
    """The parameter that a keyword of an operator's function stands for."""
    return Parameter(name, default, *_reader(annotation), optional=type(None) in typing.get_args(annotation))


def written(value: Any) -> str:
    """A value that `Parameter.read` gave, as MXNet reads it from a file."""
    if isinstance(value, tuple):
        return f"({', '.join(map(written, value))}{',' * (len(value) == 1)})"
    return str(value)


def _reader(annotation: Any) -> tuple[Callable[[Any], Any], str]:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        read, expected = _reader(arguments[0])
        return (lambda value: None if _is_none(value) else read(value)), f"{expected} or None"
    if origin is Literal:
        return (lambda value: arguments[arguments.index(value)]), f"one of {', '.join(arguments)}"
    if origin is tuple:
        read, expected = _reader(arguments[0])
        return (lambda value: tuple([read(each) for each in _entries(value)])), f"a tuple, each entry {expected}"
    return _PLAIN[annotation]


def _is_none(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.strip() == "None")


def _entries(value: Any) -> list[Any]:
    if not isinstance(value, str):
        return list(value) if isinstance(value, tuple | list | range) or np.ndim(value) == 1 else [value]
    text = _NUMPY_SCALAR.sub(r"\1", value).strip()
    if text[:1] + text[-1:] in ("()", "[]"):
        text = text[1:-1].strip()
    return text.removesuffix(",").split(",") if text else []


def _number(value: Any) -> float:
    """An integer stays one, so that a large one keeps its digits and an integer array its dtype."""
    if isinstance(value, str):
        text = _C_SUFFIX.sub("", value.strip())
        return int(text) if re.fullmatch(r"[-+]?\d{1,19}", text) else float(text)
    return int(value) if isinstance(value, int | np.integer | np.bool_) else float(value)


def _integer(value: Any) -> int:
    number = _number(value)
    if not abs(number) < 2**63 or number != int(number):
        raise ValueError(value)
    return int(number)


def _truth(value: Any) -> bool:
    text = str(value).strip().lower()
    if text not in _TRUTHS:
        raise ValueError(value)
    return _TRUTHS[text]


def _dtype(value: Any) -> DType:
    if isinstance(value, str | int):
        name = _DTYPES.get(int(value)) if str(value).isdecimal() else value
    else:
        name = None if value is None else np.dtype(value).name
    if name not in _DTYPES.values():
        raise ValueError(value)
    return np.dtype(str(name))


_PLAIN: dict[Any, tuple[Callable[[Any], Any], str]] = {
    int: (_integer, "an integer"),
    float: (_number, "a number"),
    bool: (_truth, "True or False"),
    str: (str, "a string"),
    DType: (_dtype, f"one of {', '.join(_DTYPES.values())}"),
    Ignored: (lambda value: None, "anything"),
}
