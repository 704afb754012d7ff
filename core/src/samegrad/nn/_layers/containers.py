"""Modules that hold others, or parameters, by position or by key."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any, ClassVar, Self

from ..._arrays import layouts
from ..._autograd.tensor import Tensor
from ...contract.errors import IndexingError, InvalidTypeError
from .members import Role
from .module import Module
from .parameter import Parameter


class _List(Module):
    """Items are named by their position, unless they were given names."""

    _role: ClassVar[Role] = "module"

    def __len__(self) -> int:
        return len(self._names())

    def __iter__(self) -> Iterator[Any]:
        return iter([vars(self)[name] for name in self._names()])

    def __getitem__(self, index: int | slice) -> Any:
        return self._part(self._names()[index]) if isinstance(index, slice) else vars(self)[self._name_at(index)]

    def __setitem__(self, index: int, item: Any) -> None:
        self._register_member(self._name_at(index), self._checked(item), self._role)

    def __delitem__(self, index: int | slice) -> None:
        gone = self._names()[index] if isinstance(index, slice) else [self._name_at(index)]
        self._renumber([vars(self)[name] for name in self._names() if name not in gone])

    def __iadd__(self, items: Iterable[Any]) -> Self:
        return self.extend(items)

    def append(self, item: Any, /) -> Self:
        """Add an item at the end."""
        return self.extend([item])

    def extend(self, items: Iterable[Any], /) -> Self:
        """Add items at the end."""
        if not isinstance(items, Iterable) or isinstance(items, Tensor):
            raise InvalidTypeError(f"{type(self).__name__} takes a list of items, not {type(items).__name__}")
        number = len(self)
        for item in list(map(self._checked, items)):
            while str(number) in self._member_roles:  # as in a slice, which keeps its names
                number += 1
            self._register_member(str(number), item, self._role)
        return self

    def insert(self, index: int, item: Any, /) -> Self:
        """Add an item before that position."""
        items = list(self)
        items.insert(layouts.integer(index, "a position"), self._checked(item))
        self._renumber(items)
        return self

    def pop(self, index: int | slice, /) -> Any:
        """Remove an item and return it."""
        item = self[index]
        del self[index]
        return item

    def _checked(self, item: Any) -> Any:
        if not isinstance(item, Module):
            raise InvalidTypeError(f"{type(self).__name__} holds modules, not {type(item).__name__}")
        return item

    def _part(self, names: list[str]) -> Module:
        raise NotImplementedError

    def _names(self) -> list[str]:
        return [name for name, role in self._member_roles.items() if role == self._role]

    def _name_at(self, index: int) -> str:
        names = self._names()
        if not -len(names) <= layouts.integer(index, "a position") < len(names):
            raise IndexingError(f"index {index} is out of range for a {type(self).__name__} of {len(names)} items")
        return names[index]

    def _renumber(self, items: list[Any]) -> None:
        for name in self._names():
            delattr(self, name)
        self.extend(items)


class Sequential(_List):
    """Modules that are called one after another. One `OrderedDict` of them gives them names.

    >>> list(sg.nn.Sequential(sg.nn.ReLU(), sg.nn.Linear(2, 3)).state_dict())
    ['1.weight', '1.bias']
    """

    def __init__(self, *modules: Module | Mapping[str, Module]) -> None:
        if len(modules) == 1 and isinstance(modules[0], Mapping):
            for name, module in modules[0].items():
                self.add_module(name, self._checked(module))
        else:
            self.extend(modules)

    def forward(self, input: Any) -> Any:
        for module in self:
            input = module(input)
        return input

    def _part(self, names: list[str]) -> Module:
        return Sequential(OrderedDict((name, vars(self)[name]) for name in names))


class ModuleList(_List):
    """A list of modules, whose parameters count as those of its owner.

    >>> len(list(sg.nn.ModuleList([sg.nn.Linear(2, 2) for _ in range(3)]).parameters()))
    6
    """

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        self.extend(() if modules is None else modules)

    def _part(self, names: list[str]) -> Module:
        return ModuleList([vars(self)[name] for name in names])


class ParameterList(_List):
    """A list of parameters. A plain tensor becomes one.

    >>> list(sg.nn.ParameterList([sg.zeros(2), sg.zeros(3)]).state_dict())
    ['0', '1']
    """

    _role = "parameter"

    def __init__(self, values: Iterable[Tensor] | None = None) -> None:
        self.extend(() if values is None else values)

    def _checked(self, item: Any) -> Parameter:
        return item if isinstance(item, Parameter) else Parameter(item)

    def _part(self, names: list[str]) -> Module:
        return ParameterList([vars(self)[name] for name in names])


class ModuleDict(Module):
    """A dict of modules, whose parameters count as those of its owner.

    >>> list(sg.nn.ModuleDict({"head": sg.nn.Linear(2, 3)}).state_dict())
    ['head.weight', 'head.bias']
    """

    def __init__(self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]] | None = None) -> None:
        self.update(() if modules is None else modules)

    def __len__(self) -> int:
        return len(self._items())

    def __iter__(self) -> Iterator[str]:
        return iter(self._items())

    def __contains__(self, key: object) -> bool:
        return key in self._items()

    def __getitem__(self, key: str) -> Module:
        return self._items()[key]

    def __setitem__(self, key: str, module: Module) -> None:
        self.add_module(key, module)

    def __delitem__(self, key: str) -> None:
        self.pop(key)

    def keys(self) -> KeysView[str]:
        return self._items().keys()

    def values(self) -> ValuesView[Module]:
        return self._items().values()

    def items(self) -> ItemsView[str, Module]:
        return self._items().items()

    def pop(self, key: str) -> Module:
        """Remove a module and return it."""
        module = self[key]
        delattr(self, key)
        return module

    def update(self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]]) -> None:
        """Add or replace modules."""
        for key, module in dict(modules).items():
            self[key] = module

    def _items(self) -> dict[str, Module]:
        return dict(self._with_role("module"))
