"""The dicts of an optimizer, whose reads and writes a compiled function follows."""

from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any

from .._arrays import operations
from .._arrays.array import Array, Spec
from .._arrays.interception import feed, peek_state, read_state, write_state
from .._autograd.tensor import Tensor
from .._functions.conversion import astype
from .._functions.operands import number

_NONZERO = "nonzero "
_ABSENT = object()


class _Values:
    """An attribute for each key, and one that says whether it is zero, so that a guard can watch just that."""

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        if not name.startswith(_NONZERO):
            return _ABSENT
        return _may_be_nonzero(getattr(self, name.removeprefix(_NONZERO)))


class Settings(MutableMapping[str, Any]):
    """A parameter group, or the state of one parameter."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = _Values()
        vars(self._values).update(values)

    def __getitem__(self, key: str) -> Any:
        value = read_state(self._values, key)
        if value is _ABSENT:
            raise KeyError(key)
        return value

    def __setitem__(self, key: str, value: Any) -> None:
        write_state(self._values, key, value)

    def __delitem__(self, key: str) -> None:
        del vars(self._values)[key]

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self._values))

    def __len__(self) -> int:
        return len(vars(self._values))

    def __repr__(self) -> str:
        return repr(vars(self._values))


def is_nonzero(settings: Settings, key: str) -> bool:
    """A compiled step traces again when the answer changes, but not when only the number does."""
    settled, value = peek_state(settings._values, key)
    return _may_be_nonzero(value) if settled else bool(read_state(settings._values, _NONZERO + key))


def coefficient(settings: Settings, key: str, spec: Spec) -> Array:
    """A number as a 0-d array, which a compiled step reads anew on each call."""
    values = settings._values
    settled, value = peek_state(values, key)
    if settled or isinstance(value, Tensor):
        return _scalar(settings[key], key, spec)
    return feed(lambda: _scalar(getattr(values, key), key, spec), spec)


def _may_be_nonzero(value: Any) -> bool:
    return isinstance(value, Tensor) or bool(value)


def _scalar(value: Any, key: str, spec: Spec) -> Array:
    if isinstance(value, Tensor) and value.size == 1:
        return operations.reshape(astype(value.detach(), spec.dtype, device=spec.device)._array, ())
    return operations.literal(number(value, key), spec)
