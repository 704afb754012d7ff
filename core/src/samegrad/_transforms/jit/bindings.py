"""How a function gets at the tensors that it does not take as arguments, so that a rebinding can be noticed."""

import functools
import inspect
import itertools
import operator
import sys
import types
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..._autograd.tensor import Tensor
from .arguments import value_key
from .names import names_in

# The search is breadth first and stops here, so that a data set in reach costs little.
_MAX_STEPS = 50_000
# Each watched value costs every call a little, and a longer collection in an argument is data, not settings.
_MAX_ITEMS = 64
_COLLECTIONS = (tuple, list, deque, dict, set, frozenset)
_CODE = (types.FunctionType, types.ModuleType)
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
            return _same(self.get(self.owner, self.key), self.value)
        except (LookupError, AttributeError, ValueError):
            return False


_Step = tuple[Any, Any, Binding | None]
"""A holder, a value in it, and how it is held, unless that cannot change."""


class Reach:
    """The objects in reach of a function and of those of its arguments that are no tensors, before it is traced.

    The search first follows only the attributes that the code it has met names, which is all that the function
    is likely to run or read. What lies behind the others, such as the loop that calls it, matters only as a way to
    a tensor that the trace does use.

    An object with a method `_reaches` lists what it holds, and sees to it itself that changes to that are noticed.

    One with a method `_watched_attributes` is a module. Wherever the code names a way to it, its settings count like
    an argument's, and the method lists the attributes that the library's code reads, which the search does not look at.
    """

    def __init__(self, function: Callable[..., Any], values: Iterable[Any]) -> None:
        self.tensors: list[Tensor] = []
        self._holders: defaultdict[int, list[tuple[Any, Binding | None]]] = defaultdict(list)
        self._lengths: dict[int, Binding] = {}
        self._watched: list[Binding] = []
        self._names: set[str] = set()
        self._reads: set[str] = set()
        self._unnamed: defaultdict[str, list[_Step]] = defaultdict(list)
        self._nones: list[Binding] = []
        self._empties: list[Binding] = []
        self._modules: dict[int, tuple[Any, set[str]]] = {}
        self._stored: dict[int, set[str]] = {}
        objects = [value for value in values if not isinstance(value, (Tensor, *_PLAIN))]
        self._pending: deque[Any] = deque([function, *objects])
        self._seen, self._steps = set(map(id, self._pending)), 0
        self._search(all_attributes=False)
        self._named_ids = set(self._seen)
        self._named = [*self._watched, *[_no_tensor(none) for none in self._nones if none.key in self._reads]]
        self._named_modules = [module for module, _ in self._modules.values()]
        owners = [function.__self__] if inspect.ismethod(function) else []
        settings, self._configured = self._settings_of([*objects, *owners, *self._named_modules])
        self._settings = settings + self._empties
        self._own_names, self._own_reads = frozenset(self._names), frozenset(self._reads)
        for steps in self._unnamed.values():
            self._follow(step for step in steps if not inspect.ismodule(step[0]))
        self._search(all_attributes=True)

    def bindings(self, is_used: Callable[[Tensor], bool]) -> list[Binding]:
        """What must stay as it was for a trace to hold. Call it just after the trace."""
        # A number or a list that the function changes itself, as when it counts its calls, is a constant.
        resized = {id(each.owner) for each in self._settings if each.get is _length and not each.holds()}
        found = [*self._named, *[each for each in self._settings if each.holds() and id(each.owner) not in resized]]
        used = list(filter(is_used, self.tensors))
        found += [Binding(getattr, x, "_array", x._array) for x in used if hasattr(x, "_movable")]
        pending: list[Any] = [*used, *self._named_modules]
        seen, owners = set(map(id, pending)), list(self._configured)
        while pending:
            for holder, binding in self._holders[id(pending.pop())]:
                found += [binding] if binding else []
                if id(holder) not in seen:
                    seen.add(id(holder))
                    pending.append(holder)
                    owners.append(holder)
                    found += [self._lengths[id(holder)]] if id(holder) in self._lengths else []
        found += self._absences(owners)
        return list({(each.get, id(each.owner), each.key): each for each in found}.values())

    def changed_a_setting(self) -> bool:
        """Whether the trace did something that the next call would act on, as by setting `self.initialized`."""
        changed = (each for each in self._settings if each.get in (getattr, _member) and not each.holds())
        return any(map(self._is_switch, changed))

    def _absences(self, owners: list[Any]) -> Iterator[Binding]:
        """That they and their classes gain no attribute that the code names, which would hide another or a default.

        One that the trace itself added breaks this at once if the code reads it, and otherwise does not count.
        """
        layers = {id(each): each for owner in owners for each in (owner, *_classes_behind(owner))}
        for key in layers.keys() & self._stored.keys():
            only_set = _namespace(layers[key]).keys() - self._own_reads
            yield Binding(lacks, layers[key], self._own_names - self._stored[key] - only_set, True)

    def _is_switch(self, changed: Binding) -> bool:
        """Not a count, nor an object that is made anew: every call would change those, and none be compiled."""
        if self._is_watched(changed):
            return bool(changed.key != "_members_revision")
        then, now = changed.value, getattr(changed.owner, changed.key, None)
        return isinstance(then, bool | str) or type(now) is not type(then)

    def includes(self, thing: object) -> bool:
        """Whether the code names a way to it."""
        return id(thing) in self._named_ids

    def _search(self, all_attributes: bool) -> None:
        while self._pending and self._steps < _MAX_STEPS:
            holder = self._pending.popleft()
            if hasattr(type(holder), "_watched_attributes"):
                self._modules[id(holder)] = holder, holder._watched_attributes()
                self._name({"forward"})
            for value, binding in itertools.islice(self._contents(holder), _MAX_STEPS):
                step = (holder, value, binding)
                if binding and binding.get is getattr and value is None:
                    self._nones.append(binding)
                elif binding and self._is_unnamed(binding) and (inspect.ismodule(holder) or not all_attributes):
                    self._unnamed[binding.key].append(step)
                else:
                    self._follow([step])

    def _is_unnamed(self, binding: Binding) -> bool:
        if binding.get not in (getattr, _member) or binding.key in self._names or self._is_watched(binding):
            return False
        return not (isinstance(binding.owner, type) and binding.key.startswith("__") and binding.key != "__init__")

    def _is_watched(self, binding: Binding) -> bool:
        return id(binding.owner) in self._modules and binding.key in self._modules[id(binding.owner)][1]

    def _name(self, attributes: Iterable[str]) -> None:
        self._names.update(attributes)
        for name in attributes:
            self._follow(self._unnamed.pop(name, ()))

    def _follow(self, steps: Iterable[_Step]) -> None:
        for holder, value, binding in steps:
            if not isinstance(value, (np.ndarray, *_PLAIN)):
                self._steps += 1
                self._holders[id(value)].append((holder, binding))
                if id(value) not in self._seen:
                    self._seen.add(id(value))
                    (self.tensors if isinstance(value, Tensor) else self._pending).append(value)

    def _settings_of(self, objects: list[Any]) -> tuple[list[Binding], list[Any]]:
        """What the code may read of these arguments, at any depth, other than their tensors, and the objects met."""
        found: list[Binding] = []
        objects = list({id(each): each for each in objects}.values())
        seen = set(map(id, objects))
        for holder in objects:
            too_long = isinstance(holder, _COLLECTIONS) and len(holder) > _MAX_ITEMS
            if too_long or isinstance(holder, _CODE) or hasattr(type(holder), "_reaches"):
                continue
            for value, binding in self._contents(holder):
                names = self._names if callable(value) else self._reads
                is_attribute = binding and binding.get in (getattr, _member)
                if binding and is_attribute and binding.key not in names and not self._is_watched(binding):
                    continue
                if binding and not isinstance(value, Tensor):
                    found.append(binding)
                if id(value) not in seen and not isinstance(value, (Tensor, np.ndarray, *_PLAIN)):
                    seen.add(id(value))
                    objects.append(value)
            found += [self._lengths[id(holder)]] if id(holder) in self._lengths else []
        return found, objects

    def _contents(self, holder: Any) -> Iterator[tuple[Any, Binding | None]]:
        fixed: Iterable[Any] = ()
        kind = type(holder)
        if hasattr(kind, "_reaches"):
            fixed = holder._reaches()
        elif kind is types.FunctionType:
            yield from self._named_by(holder)
            for name in ("__defaults__", "__kwdefaults__"):
                yield (value := _defaults(holder, name)), Binding(_defaults, holder, name, value)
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
                self._stored[id(holder)] = set(vars(holder))
                for name, value in list(vars(holder).items()):
                    yield value, Binding(_member, holder, name, value)
                fixed = getattr(holder, "__bases__", ())
        elif kind is types.SimpleNamespace or id(holder) in self._modules or not _is_library(kind.__module__):
            self._stored[id(holder)] = set(_namespace(holder))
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
            names = names_in(function.__code__)
            self._reads |= names.reads
            self._name(names.attributes)
            scope = function.__globals__
            places += [(dict.get, scope, name) for name in names.variables if name in scope]
        for get, owner, key in places:
            binding = Binding(get, owner, key, value := get(owner, key))
            if isinstance(value, Tensor):
                self._watched.append(binding)
            elif isinstance(value, (np.ndarray, *_PLAIN)) and not ours:
                self._watched.append(_no_tensor(binding))
            elif type(value) in (list, deque, dict) and not value and not ours:  # it may come to hold tensors
                self._empties.append(Binding(_length, value, None, 0))
            yield value, binding


def _same(now: Any, then: Any) -> bool:
    if now is then or type(now) is not type(then):
        return now is then
    if type(then) is tuple:
        return len(now) == len(then) and all(map(_same, now, then))
    return isinstance(then, _PLAIN) and value_key(now) == value_key(then)


def _no_tensor(binding: Binding) -> Binding:
    return Binding(_is_tensor, (binding.get, binding.owner), binding.key, False)


def _is_library(module: object) -> bool:
    return isinstance(module, str) and module.partition(".")[0] in _LIBRARIES


def _namespace(owner: Any) -> Mapping[str, Any]:
    try:
        stored: Mapping[str, Any] = object.__getattribute__(owner, "__dict__")
    except AttributeError:
        return {}
    return stored


def _classes_behind(owner: Any) -> tuple[type, ...]:
    """Those in which Python looks for its attributes."""
    return inspect.getmro(owner if issubclass(type(owner), type) else type(owner))


def _attributes(owner: Any) -> Iterator[tuple[str, Any]]:
    """Those that are stored, so that no code of the user's runs."""
    yield from [(name, value) for name, value in list(_namespace(owner).items()) if isinstance(name, str)]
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


def _defaults(function: types.FunctionType, name: str) -> Any:
    """Not `getattr` itself, since those bindings are followed only where the code names them."""
    return getattr(function, name)


def lacks(owner: Any, names: Iterable[str]) -> bool:
    """Whether it stores nothing under any of the names."""
    return _namespace(owner).keys().isdisjoint(names)


def _length(owner: Any, key: None) -> int:
    return len(owner)


def _is_tensor(place: tuple[Any, Any], key: Any) -> bool:
    return isinstance(place[0](place[1], key), Tensor)
