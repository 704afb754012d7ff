"""The dicts of an optimizer, whose reads and writes a compiled function follows."""

from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any

from .._arrays import operations
from .._arrays.array import Array, Spec
from .._arrays.interception import feed, is_current, peek_state, read_state, write_state
from .._autograd.tensor import Tensor
from .._compiler.origins import untraceable
from .._functions.operands import is_number, number

_NONZERO = "nonzero "
_ABSENT = object()
_UNSUPPORTED = {
    **dict.fromkeys(("foreach", "fused", "capturable"), "leave it out, and compile the step with samegrad.jit"),
    "differentiable": "write the update as a function, and differentiate that with samegrad.grad",
}

Derivation = Callable[[Any], float]


class _Values:
    """An attribute for each key, and one that says whether it is zero, so that a guard can watch just that."""

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        if not name.startswith(_NONZERO):
            return _ABSENT
        return may_be_nonzero(getattr(self, name.removeprefix(_NONZERO)))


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
        check_removal(self._values)
        del vars(self._values)[key]

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self._values))

    def __len__(self) -> int:
        return len(vars(self._values))

    def __repr__(self) -> str:
        return repr(vars(self._values))

    def __reduce__(self) -> tuple[Any, ...]:
        return Settings, ({},), dict(self)

    def __setstate__(self, values: dict[str, Any]) -> None:
        vars(self._values).update(values)


def check_removal(owner: object) -> None:
    """A compiled function replays assignments, but no removal."""
    if not is_current(owner):
        raise untraceable("removes some of an optimizer's state", "zero it in place, or do it outside the jit function")


def is_nonzero(settings: Settings, key: str) -> bool:
    """A compiled step traces again when the answer changes, but not when only the number does."""
    settled, value = peek_state(settings._values, key)
    return may_be_nonzero(value) if settled else bool(read_state(settings._values, switch(key)))


def switch(key: str) -> str:
    """The name under which a trace guards what `is_nonzero` answers."""
    return _NONZERO + key


def coefficient(settings: Settings, key: str, spec: Spec, derive: Derivation | None = None) -> Array:
    """A number, or what the host derives from it, as a 0-d array. A compiled step reads it anew on each call."""
    values = settings._values

    def converted(value: Any) -> Array:
        return scalar(value if derive is None else derive(value), key, spec)

    settled, value = peek_state(values, key)
    if settled or isinstance(value, Tensor):
        return converted(settings[key])
    return feed(lambda: converted(getattr(values, key)), spec)


def scalar(value: Any, what: str, spec: Spec) -> Array:
    """A number, or a tensor of one element, as a 0-d array."""
    if isinstance(value, Tensor) and value.size == 1:
        return operations.reshape(conformed(value._array, spec), ())
    return operations.literal(number(value, what), spec)


def conformed(x: Array, like: Spec) -> Array:
    """`x` with that device and dtype, either of which may lack the other's dtype."""
    if x.spec.device is like.device:
        return operations.as_dtype(x, like.dtype)
    if like.dtype in x.spec.device.info.dtypes:
        x = operations.as_dtype(x, like.dtype)
    return operations.as_dtype(operations.to_device(x, like.device), like.dtype)


def range_faults(settings: Mapping[str, Any], *keys: str, tensors: bool = False) -> Iterator[str]:
    """Each of these must be a number that is not negative, or with `tensors` also a tensor of one element."""
    for key in keys:
        value = settings[key]
        if not (value.size == 1 and tensors if isinstance(value, Tensor) else is_number(value) and value >= 0):
            wanted = "a number that is not negative" + (", or a tensor of one element" if tensors else "")
            yield f"{key} must be {wanted}, not {value!r}"


def unsupported_faults(settings: Mapping[str, Any]) -> Iterator[str]:
    for key, advice in _UNSUPPORTED.items():
        if settings.get(key):
            yield f"{key}={settings[key]!r} is not supported; {advice}"


def may_be_nonzero(value: Any) -> bool:
    return isinstance(value, Tensor) or bool(value)
