"""Nested lists, tuples, dicts and dataclasses, taken apart and put together again."""

import dataclasses
from collections import OrderedDict, defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import Any, TypeAlias

from .._autograd.tensor import Tensor
from ..contract.errors import InvalidTypeError

Structure: TypeAlias = "tuple[Any, tuple[Any, ...], tuple[Structure, ...]] | None"
"""None for a leaf, or else a container's type, its keys if it has any, and the structures of its items."""


def flatten(tree: Any, leaves: list[Any]) -> Structure:
    """Append the leaves of a tree. None counts as an empty container."""
    kind = type(tree)
    if kind is tuple or kind is list:  # a compiled function comes here on every call
        inner: list[Structure] = []
        for item in tree:
            if type(item) is Tensor:
                leaves.append(item)
                inner.append(None)
            else:
                inner.append(flatten(item, leaves))
        return kind, (), tuple(inner)
    parts = None if kind is Tensor else opened(tree)
    if parts is None:
        leaves.append(tree)
        return None
    if kind is defaultdict:
        kind = (defaultdict, tree.default_factory)  # type: ignore[assignment]
    return kind, parts[0], tuple([flatten(item, leaves) for item in parts[1]])


def flatten_around(whole: Container[int], tree: Any, leaves: list[Any]) -> Structure:
    """`flatten`, for which the containers with these ids are leaves."""
    parts = None if id(tree) in whole else opened(tree)
    if parts is None:
        leaves.append(tree)
        return None
    kind = (defaultdict, tree.default_factory) if type(tree) is defaultdict else type(tree)
    return kind, parts[0], tuple([flatten_around(whole, item, leaves) for item in parts[1]])


def flatten_like(structure: Structure, tree: Any, what: str, nones: bool = False) -> list[Any]:
    """The leaves of a tree that must have this structure, but for the order of keys, and lists for tuples.

    With `nones`, None may stand for any part, and then for each leaf of it.
    """
    if nones and tree is None:
        return (
            [None] if structure is None else [x for inner in structure[2] for x in flatten_like(inner, None, "", True)]
        )
    parts = opened(tree)
    if structure is None and parts is None:
        return [tree]
    if structure is not None and parts is not None:
        (_, keys, inner), (own_keys, items) = structure, parts
        if set(keys) == set(own_keys) and len(inner) == len(items):
            ordered = [items[own_keys.index(key)] for key in keys] if keys != own_keys else items
            return [leaf for pair in zip(inner, ordered, strict=True) for leaf in flatten_like(*pair, what, nones)]
    wanted = (
        "a tensor"
        if structure is None
        else f"the keys {structure[1]}"
        if structure[1]
        else f"{len(structure[2])} items"
    )
    found = type(tree).__name__ if parts is None else f"the keys {parts[0]}" if parts[0] else f"{len(parts[1])} items"
    raise InvalidTypeError(f"the {what} do not have the right structure: expected {wanted}, but found {found}")


def unflatten(structure: Structure, leaves: Iterator[Any]) -> Any:
    if structure is None:
        return next(leaves)
    kind, keys, inner = structure
    items = [unflatten(each, leaves) for each in inner]
    if kind is list or kind is tuple:
        return kind(items)
    if kind is type(None):
        return None
    if isinstance(kind, tuple):
        return defaultdict(kind[1], zip(keys, items, strict=True))
    if issubclass(kind, tuple):
        return kind._make(items)
    if issubclass(kind, dict):
        return kind(zip(keys, items, strict=True))
    instance = object.__new__(kind)
    for key, item in zip(keys, items, strict=True):
        object.__setattr__(instance, key, item)
    return instance


def refill(container: Any, keys: tuple[Any, ...], items: list[Any]) -> None:
    """Replace all that a list, a dict or a dataclass holds."""
    if isinstance(container, list):
        container[:] = items
    elif isinstance(container, dict):
        container.clear()
        container.update(zip(keys, items, strict=True))
    else:
        for key in set(getattr(container, "__dict__", ())).difference(keys):
            object.__delattr__(container, key)
        for key, item in zip(keys, items, strict=True):
            object.__setattr__(container, key, item)


def opened(tree: Any) -> tuple[tuple[Any, ...], Sequence[Any]] | None:
    """The keys and the items of a container."""
    kind = type(tree)
    if kind is tuple or kind is list or (isinstance(tree, tuple) and hasattr(tree, "_make")):
        return (), tree
    if kind is dict or kind is OrderedDict or kind is defaultdict:
        return tuple(tree), list(tree.values())
    if tree is None:
        return (), ()
    if dataclasses.is_dataclass(kind) and not isinstance(tree, dict | tuple | list):
        declared = [field.name for field in dataclasses.fields(tree) if hasattr(tree, field.name)]
        keys = tuple(dict.fromkeys([*declared, *getattr(tree, "__dict__", ())]))
        return keys, [getattr(tree, key) for key in keys]
    return None
