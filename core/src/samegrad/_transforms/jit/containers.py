"""The lists, dicts and dataclasses among the arguments: a trace sees copies, and each call changes the real ones."""

import operator
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from ...contract.errors import TraceError
from .. import trees
from .blueprint import Draftsman, Frame

_Path = tuple[int, ...]


class Containers:
    """Made from the copy of the arguments, before the function runs."""

    def __init__(self, tree: Any) -> None:
        self._found = {id(found[0]): found for found in _mutable(tree, ())}

    def draw(self, result: Any, draftsman: Draftsman) -> tuple[trees.Structure, list[int]]:
        """The structure of a result and the places of its leaves, of which a container that was passed in is one."""
        leaves: list[Any] = []
        structure = trees.flatten_around(self._found, result, leaves)
        return structure, [
            draftsman.look_up(_at(self._found[id(leaf)][1])) if id(leaf) in self._found else draftsman.index_of(leaf)
            for leaf in leaves
        ]

    def draw_changes(self, draftsman: Draftsman, tree: Any, is_closed_over: Callable[[Any], bool]) -> None:
        """Have each call do to its own arguments what the function did to the copies of those in `tree`."""
        paths = []
        for container, path, old_keys, old_items in self._found.values():
            keys, items = trees.opened(container) or ((), ())
            if len(items) == len(old_items) and all(map(operator.is_, (*keys, *items), (*old_keys, *old_items))):
                continue
            if is_closed_over(_descend(tree, path)):
                raise _changed_in_two_places("that it also closes over")
            paths.append(path)
            link = _refill(draftsman.look_up(_at(path)), keys, *self.draw(list(items), draftsman))
            draftsman.blueprint.links.append(link)
        if paths:
            draftsman.look_up(lambda frame: _check_unique(frame.call.tree, paths))


def _mutable(tree: Any, path: _Path) -> Iterator[tuple[Any, _Path, tuple[Any, ...], list[Any]]]:
    parts = trees.opened(tree)
    if parts is not None and tree is not None:
        if not isinstance(tree, tuple):
            yield tree, path, parts[0], list(parts[1])
        for at, item in enumerate(parts[1]):
            yield from _mutable(item, (*path, at))


def _descend(tree: Any, path: _Path) -> Any:
    for at in path:
        tree = trees.opened(tree)[1][at]  # type: ignore[index]
    return tree


def _at(path: _Path) -> Callable[[Frame], Any]:
    return lambda frame: _descend(frame.call.tree, path)


def _refill(
    index: int, keys: tuple[Any, ...], structure: trees.Structure, places: list[int]
) -> Callable[[Frame], None]:
    def link(frame: Frame) -> None:
        items = trees.unflatten(structure, map(frame.objects.__getitem__, places))
        trees.refill(frame.objects[index], keys, items)

    return link


def _check_unique(tree: Any, paths: list[_Path]) -> None:
    counts = Counter([id(found[0]) for found in _mutable(tree, ())])
    if any(counts[id(_descend(tree, path))] > 1 for path in paths):
        raise _changed_in_two_places("that is passed twice")


def _changed_in_two_places(how: str) -> TraceError:
    return TraceError(
        f"cannot compile a function that adds to or rebinds an item of a list, dict or dataclass argument {how}; "
        "reach it in one way only, or write in place with x[...] = value"
    )
