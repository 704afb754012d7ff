"""The errors of this layer. Each is an `MXNetError`, a `samegrad.Error` and the built-in type of its cause."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ParamSpec, TypeVar

from samegrad import Error

_P = ParamSpec("_P")
_R = TypeVar("_R")

_TERMS = {
    ".to_device()": ".as_in_context()",
    "samegrad.record()": "autograd.record()",
    "samegrad.pause()": "autograd.pause()",
}


class MXNetError(Error, RuntimeError):
    """What MXNet's scripts catch.

    >>> try:
    ...     mx.Context("tpu")
    ... except mx.MXNetError as error:
    ...     print(error)
    a context's type is one of cpu, gpu, cpu_pinned, cpu_shared, not 'tpu'
    """

    __module__ = "samegrad.mxnet.base"


class MXNetValueError(MXNetError, ValueError):
    """An argument or a file has a value that cannot be used."""


class MXNetTypeError(MXNetError, TypeError):
    """An argument has a type that cannot be used."""


class MXNetIndexError(MXNetError, IndexError):
    """An index is out of range."""


class UnsupportedError(MXNetError, NotImplementedError, ValueError):
    """An operator, a parameter or an argument that MXNet has and this layer lacks."""


class UnsupportedAttributeError(MXNetError, NotImplementedError, AttributeError):
    """A name that a module or a class of this layer lacks."""


class UnsupportedModuleError(MXNetError, NotImplementedError, ModuleNotFoundError):
    """A submodule that this layer lacks."""

    __init__ = ModuleNotFoundError.__init__


def some_of(names: Sequence[str], shown: int = 10) -> str:
    """A list for a message."""
    return ", ".join(names[:shown]) + (f" and {len(names) - shown} more" if len(names) > shown else "")


def as_mxnet_error(error: Error) -> Error:
    """An error of samegrad as one that is also an `MXNetError`. Raise it `from None`."""
    if isinstance(error, MXNetError):
        return error
    return _twin(type(error), error.args, vars(error)).with_traceback(error.__traceback__)


def translating(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Make samegrad's errors leave a function as `MXNetError`s, of the types that they had as well."""

    @functools.wraps(function)
    def translated(*arguments: _P.args, **keywords: _P.kwargs) -> _R:
        try:
            return function(*arguments, **keywords)
        except MXNetError:
            raise
        except Error as error:
            twin = as_mxnet_error(error)
            twin.args = tuple([_in_mxnet_terms(each) if isinstance(each, str) else each for each in twin.args])
            raise twin from None

    return translated


def _in_mxnet_terms(message: str) -> str:
    for ours, theirs in _TERMS.items():
        message = message.replace(ours, theirs)
    return message


def _twin(kind: type, arguments: tuple[Any, ...], attributes: dict[str, Any]) -> Error:
    twin = _twin_type(kind)()
    twin.args = arguments
    vars(twin).update(attributes)
    return twin


@functools.cache
def _twin_type(kind: type) -> type[Error]:
    members = {
        "__module__": kind.__module__,
        "__init__": Exception.__init__,
        "__reduce__": lambda self: (_twin, (kind, self.args, vars(self))),  # a worker process sends its errors back
    }
    return type(kind.__name__, (MXNetError, kind), members)
