"""How a function gets at the tensors that it does not take as arguments, so that a rebinding can be noticed."""

import functools
import operator
import sys
import types
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._autograd.tensor import Tensor
from .arguments import value_key

# The search is breadth first and stops here, so that a data set in reach costs little.
_MAX_STEPS = 50_000
_PLAIN = (bool, int, float, complex, str, bytes, type(None), np.generic, np.dtype)
_LIBRARIES = sys.stdlib_module_names - {"__main__", "test"} | {"samegrad", "numpy"}


class Binding(NamedTuple):
    """`get(owner, key)` gave `value`."""

    get: Callable[[Any, Any], Any]
    owner: Any
    key: Any
    value: Any

    def holds(self) -> bool:
        try:
            now = self.get(self.owner, self.key)
        except (LookupError, AttributeError, ValueError):
            return False
        return now is self.value or (self.get in (_length, _setting) and now == self.value)


class Reach:
    """The objects in reach of a function and of those of its arguments that are no tensors, before it is traced.

    An object with a method `_reaches` lists what it holds, and sees to it itself that changes to that are noticed.
    """

    def __init__(self, function: Callable[..., Any], values: Iterable[Any]) -> None:
        self.tensors: list[Tensor] = []
        self._holders: defaultdict[int, list[tuple[Any, Binding | None]]] = defaultdict(list)
        self._named: list[Binding] = []
        self._lengths: dict[int, Binding] = {}
        self._names: set[str] = set()
        objects = [value for value in values if not isinstance(value, (Tensor, *_PLAIN))]
        self._search([function, *objects])
        if isinstance(function, types.MethodType):
            objects.append(function.__self__)
        self._settings = [
            Binding(_setting, owner, name, value_key(value))
            for owner in objects
            if not hasattr(type(owner), "_reaches")
            for name, value in _attributes(owner)
            if name in self._names and isinstance(value, _PLAIN)
        ]

    def bindings(self, is_used: Callable[[Tensor], bool]) -> list[Binding]:
        """What must stay as it was for a trace to hold. Call it just after the trace."""
        # A number that the function changes itself, as when it counts its calls, is a constant like any other.
        found = [*self._named, *filter(Binding.holds, self._settings)]
        pending: list[Any] = list(filter(is_used, self.tensors))
        seen = set(map(id, pending))
        while pending:
            for holder, binding in self._holders[id(pending.pop())]:
                found += [binding] if binding else []
                if id(holder) not in seen:
                    seen.add(id(holder))
                    pending.append(holder)
                    found += [self._lengths[id(holder)]] if id(holder) in self._lengths else []
        return list({id(binding): binding for binding in found}.values())

    def _search(self, roots: list[Any]) -> None:
        pending, seen, steps = deque(roots), set(map(id, roots)), 0
        while pending and steps < _MAX_STEPS:
            holder = pending.popleft()
            for count, (value, binding) in enumerate(self._contents(holder)):
                if count > _MAX_STEPS:
                    break
                if not isinstance(value, (np.ndarray, *_PLAIN)):
                    steps += 1
                    self._holders[id(value)].append((holder, binding))
                    if id(value) not in seen:
                        seen.add(id(value))
                        (self.tensors if isinstance(value, Tensor) else pending).append(value)

    def _contents(self, holder: Any) -> Iterator[tuple[Any, Binding | None]]:
        fixed: Iterable[Any] = ()
        kind = type(holder)
        if hasattr(kind, "_reaches"):
            fixed = holder._reaches()
        elif kind is types.FunctionType:
            yield from self._named_by(holder)
            fixed = (holder.__defaults__, *(holder.__kwdefaults__ or {}).values())
        elif kind is types.MethodType:
            fixed = (holder.__func__, holder.__self__)
        elif issubclass(kind, functools.partial):
            fixed = (holder.func, holder.args, holder.keywords)
        elif issubclass(kind, property | staticmethod | classmethod):
            fixed = (holder.fget if isinstance(holder, property) else holder.__func__,)
        elif issubclass(kind, tuple | set | frozenset):
            fixed = tuple(holder)
        elif issubclass(kind, list | deque | dict):
            self._lengths[id(holder)] = Binding(_length, holder, None, len(holder))
            for key, value in list(dict.items(holder) if isinstance(holder, dict) else enumerate(holder)):
                yield value, Binding(dict.get if isinstance(holder, dict) else operator.getitem, holder, key, value)
        elif issubclass(kind, type | types.ModuleType):
            if not _is_library(holder.__module__ if isinstance(holder, type) else holder.__name__):
                for name, value in list(vars(holder).items()):
                    if isinstance(holder, type) or name in self._names:
                        yield value, Binding(_member, holder, name, value)
                fixed = getattr(holder, "__bases__", ())
        elif kind is types.SimpleNamespace or not _is_library(kind.__module__):
            for name, value in _attributes(holder):
                yield value, Binding(getattr, holder, name, value)
            fixed = (kind,)
        for value in fixed:
            yield value, None

    def _named_by(self, function: types.FunctionType) -> Iterator[tuple[Any, Binding]]:
        """A tensor in a cell or global is watched even if only its shape was read; another value, for becoming one."""
        places: list[tuple[Any, Any, Any]] = [(_cell, cell, None) for cell in function.__closure__ or ()]
        ours = _is_library(function.__globals__.get("__name__", ""))
        if not ours:
            names = _names_in(function.__code__)
            self._names |= names
            places += [(dict.get, function.__globals__, name) for name in names if name in function.__globals__]
        for get, owner, key in places:
            binding = Binding(get, owner, key, value := get(owner, key))
            if isinstance(value, Tensor):
                self._named.append(binding)
            elif isinstance(value, (np.ndarray, *_PLAIN)) and not ours:
                self._named.append(Binding(_is_tensor, (get, owner), key, False))
            yield value, binding


def _names_in(code: types.CodeType) -> set[str]:
    return set(code.co_names).union(
        *[_names_in(inner) for inner in code.co_consts if isinstance(inner, types.CodeType)]
    )


def _is_library(module: object) -> bool:
    return isinstance(module, str) and module.partition(".")[0] in _LIBRARIES


def _attributes(owner: Any) -> Iterator[tuple[str, Any]]:
    """Those that are stored, so that no code of the user's runs."""
    try:
        stored = object.__getattribute__(owner, "__dict__")
    except AttributeError:
        stored = {}
    yield from [(name, value) for name, value in list(stored.items()) if isinstance(name, str)]
    for kind in type(owner).__mro__:
        if "__slots__" in vars(kind):
            for name, member in vars(kind).items():
                if isinstance(member, types.MemberDescriptorType):
                    try:
                        yield name, member.__get__(owner)
                    except AttributeError:
                        continue


def _cell(cell: types.CellType, key: None) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _member(owner: Any, name: str) -> Any:
    return vars(owner)[name]


def _length(owner: Any, key: None) -> int:
    return len(owner)


def _setting(owner: Any, name: str) -> Any:
    return value_key(getattr(owner, name))


def _is_tensor(place: tuple[Any, Any], key: Any) -> bool:
    return isinstance(place[0](place[1], key), Tensor)
