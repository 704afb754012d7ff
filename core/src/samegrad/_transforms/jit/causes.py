"""Say in the user's terms why no trace of a compiled function serves a call."""

import gc
import inspect
import reprlib
import struct
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ..._arrays.array import Array
from ..._autograd.tensor import Tensor
from ..._compiler.host_state import Guard
from ..._devices.device import Device
from ..trees import Structure
from .arguments import Arguments
from .bindings import Binding, lacks
from .trace import Trace

_STORES = "the last call stored or rebound a tensor outside the function, or changed a setting, so no trace was kept"
_STATE = {
    "grad": "the .grad buffer of a tensor that it uses was replaced",
    "flag": "a tensor that it uses was attached again",
    "raised": "a gradient that it reads went from stale to fresh, or back",
    "_members": "the optimizer's parameter groups changed",
}


def why_traced(
    function: Callable[..., Any], call: Arguments, traces: Mapping[Any, Sequence[Trace]], latest: Trace | None
) -> list[str]:
    """How the call differs from the trace that comes closest, and of several, from the newest."""
    if latest is None:
        return ["first call"]
    if not latest.reusable:
        return [_STORES]
    if call.key in traces:
        options = [list(_broken(trace)) for trace in traces[call.key]]
    else:
        # A change of structure is a single cause, but says the least.
        keys = [key for key in traces if key[:2] == call.key[:2]] or list(traces)
        options = [list(_differences(key, call, function)) for key in reversed(keys)]
    causes = min([list(dict.fromkeys(option)) for option in options if option], key=len, default=[])
    if not causes and any(trace.questions and trace.conditions.hold(call) for trace in traces.get(call.key, ())):
        return ["other gradients are fresh on the other ranks"]
    return causes or ["an argument shares memory with a tensor that the function also reaches by itself"]


def _differences(old: tuple[Any, ...], call: Arguments, function: Callable[..., Any]) -> Iterator[str]:
    """The parts of a key are those that `Arguments` puts there."""
    structure, keywords, recorded, device, *leaves = old
    _, _, recorded_now, device_now, *leaves_now = call.key
    if recorded != recorded_now:
        yield f"it is now called {_recording(recorded_now)}, and was {_recording(recorded)}"
    if device != device_now:
        yield f"the default device changed from {device} to {device_now}"
    parts, parts_now = _parameters(function, structure, keywords), _parameters(function, *call.key[:2])
    if list(parts) != list(parts_now) or keywords != call.key[1]:
        yield f"it was given ({', '.join(parts)}) and now ({', '.join(parts_now)}), by position or by keyword"
    elif structure != call.structure:
        for name, part in parts.items():
            yield from _rearrangements(name, part, parts_now[name])
    else:
        names = [path for name, part in parts.items() for path in _paths(name, part)]
        for name, then, now, leaf in zip(names, leaves, leaves_now, call.leaves, strict=False):
            if then != now:
                yield from (f"argument {name} {change}" for change in _changes(then, now, leaf))
        if leaves[len(names) :] != leaves_now[len(names) :]:
            yield "its arguments overlap in memory in another way"


def _recording(floor: int | None) -> str:
    return "outside record()" if floor is None else "inside a transform such as grad" if floor else "inside record()"


def _changes(then: Any, now: Any, leaf: Any) -> Iterator[str]:
    if isinstance(_head(then), Device) and isinstance(_head(now), Device):
        for what, before, after in zip(("device", "dtype", "shape"), then, now, strict=False):
            if before != after:
                yield f"changed its {what} from {before} to {after}"
        if then[2] == now[2] and then[3] != now[3]:
            yield f"changed its strides from {then[3]} to {now[3]}"
        before, after = (key[5][0] if key[5] else "null" for key in (then, now))
        if before != after:
            yield f"changed its grad_req from {before!r} to {after!r}"
        elif then[4] != now[4]:
            yield "has another place on the tape (as a constant, a view or a recorded result)"
        elif then[:4] == now[:4]:
            yield "has a .grad with other strides, or one that is another argument"
    elif type(then) is int or type(now) is int:
        yield f"is {'now' if type(now) is int else 'no longer'} the same tensor as another argument"
    elif isinstance(leaf, Tensor) and isinstance(_head(then), Array | Device):
        yield "is another tensor, and the trace is tied to the one that the function also reaches by itself"
    else:
        before, after = _value(then), "a tensor" if isinstance(leaf, Tensor) else _value(now)
        yield f"changed from {before} to {after}" if before != after else f"is another {type(leaf).__name__}"


def _head(key: Any) -> Any:
    return key[0] if isinstance(key, tuple) else None


def _value(key: Any) -> str:
    kind = _head(key)
    if kind in (int, bool, str):
        return reprlib.repr(key[1])
    if kind is float:
        return repr(struct.unpack("dd", key[1])[0])
    if isinstance(kind, Array | Device):
        return "a tensor"
    return f"a value of type {kind.__name__}" if kind else "an object"


def _parameters(function: Callable[..., Any], structure: Structure, keywords: bool) -> dict[str, Structure]:
    """The structure of each argument, by its name, or else by its position."""
    assert structure is not None
    try:
        declared = list(inspect.signature(getattr(function, "forward", function)).parameters.values())
    except (TypeError, ValueError):
        declared = []
    names = [each.name for each in declared if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    positional = list(structure[2])
    named = positional.pop() if keywords else None
    parts = {names[at] if at < len(names) else str(at): part for at, part in enumerate(positional)}
    return parts | dict(zip(named[1], named[2], strict=True)) if named else parts


def _paths(name: str, structure: Structure) -> Iterator[str]:
    if structure is None:
        yield name
    else:
        yield from (path for item in _items(name, structure) for path in _paths(*item))


def _rearrangements(name: str, then: Structure, now: Structure) -> Iterator[str]:
    if then and now and then[:2] == now[:2] and len(then[2]) == len(now[2]):
        for (path, before), after in zip(_items(name, then), now[2], strict=True):
            yield from _rearrangements(path, before, after)
    elif then != now:
        yield f"argument {name} changed from {_outline(then)} to {_outline(now)}"


def _items(name: str, container: tuple[Any, tuple[Any, ...], tuple[Structure, ...]]) -> Iterator[tuple[str, Structure]]:
    kind, keys, inner = container
    fields = hasattr(kind, "__dataclass_fields__") or hasattr(kind, "_fields")
    labels: Sequence[Any] = getattr(kind, "_fields", range(len(inner)))
    for key, each in zip(keys or labels, inner, strict=True):
        yield f"{name}.{key}" if fields else f"{name}[{key!r}]", each


def _outline(structure: Structure) -> str:
    if structure is None:
        return "a single value"
    kind, keys, inner = structure
    if kind is type(None):
        return "None"
    return f"a {getattr(kind, '__name__', 'defaultdict')} of {reprlib.repr(keys) if keys else len(inner)}"


def _broken(trace: Trace) -> Iterator[str]:
    tensors, guards, bindings = trace.conditions.broken()
    yield from map(_rebinding, bindings)
    yield from map(_new_state, guards)
    for x in tensors:
        yield f"a tensor of shape {x.shape} that it uses changed its grad_req or its place on the tape"


def _new_state(guard: Guard) -> str:
    owner, name, then = guard
    now = getattr(owner, name)
    if name == "_training":
        return f"{type(owner).__name__} is now in {'train' if now else 'eval'} mode"
    if name == "req":
        return f"a tensor that it uses changed its grad_req from {then!r} to {now!r}"
    return _STATE.get(name) or f"the setting {name} changed from {reprlib.repr(then)} to {reprlib.repr(now)}"


def _rebinding(binding: Binding) -> str:
    get, owner, key, then = binding
    if type(owner) is tuple:  # it was watched only for becoming a tensor
        return f"{_place(owner[1], key)} is now a tensor"
    if isinstance(owner, Tensor):
        return f"a parameter of shape {owner.shape} was moved or cast"
    if get is lacks:
        return " and ".join(_place(owner, name) for name in sorted(key) if not lacks(owner, [name])) + " was set"
    if key is None and not isinstance(owner, types.CellType):
        return f"a {type(owner).__name__} that it uses changed its length from {then} to {len(owner)}"
    try:
        now = get(owner, key)
    except (LookupError, AttributeError):
        return f"{_place(owner, key)} was deleted"
    if all(isinstance(value, int | float | str | None) for value in (then, now)):
        return f"{_place(owner, key)} changed from {reprlib.repr(then)} to {reprlib.repr(now)}"
    return f"{_place(owner, key)} was rebound" + " to another tensor" * isinstance(now, Tensor)


def _place(owner: Any, key: Any) -> str:
    if isinstance(owner, types.CellType):  # only the functions that hold a cell know its name
        functions = (each for each in gc.get_objects() if type(each) is types.FunctionType and each.__closure__)
        cells = (
            pair for each in functions for pair in zip(each.__code__.co_freevars, each.__closure__ or (), strict=True)
        )
        return next((f"the variable {name}" for name, cell in cells if cell is owner), "a variable")
    if isinstance(owner, dict) and "__builtins__" in owner:
        return f"the global {key}"
    if isinstance(owner, dict | Sequence):
        return f"item {key!r} of a {type(owner).__name__}"
    has_name = isinstance(owner, type | types.ModuleType | types.FunctionType)
    return f"{(owner if has_name else type(owner)).__name__}.{key}"
