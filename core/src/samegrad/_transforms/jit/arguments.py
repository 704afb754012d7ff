"""The arguments of one call of a compiled function: the key of its trace, and the memory to run it on."""

import struct
from collections.abc import Container, Hashable
from numbers import Number
from typing import Any, TypeAlias

import numpy as np

from ..._arrays import dispatch
from ..._arrays.array import Array
from ..._autograd import views
from ..._autograd.tape import Dead, Leaf, Node, recording
from ..._autograd.tensor import Tensor
from ..._devices import selection
from ...contract import Layout
from ...contract.errors import AutogradError
from .. import trees

Region: TypeAlias = tuple[Array, int, int]
"""The stretch that one argument spans, or several that overlap: a storage, a start and a size."""


class Arguments:
    """Most tensors are *free*: a trace sees a proxy, and serves any tensor with the same key, at any offset.

    A tensor on a `pinned` storage is part of the key, and the trace sees the tensor itself. The gradient of a free
    leaf counts as one more argument.
    """

    __slots__ = (
        "_floor",
        "_numbers",
        "_pinned",
        "answers",
        "handles",
        "key",
        "leaves",
        "region_of",
        "regions",
        "structure",
        "tensors",
        "tree",
    )

    def __init__(self, arguments: tuple[Any, ...], keywords: dict[str, Any], pinned: Container[Array] | None) -> None:
        floor = recording.get()
        self._floor = floor or 0
        self._pinned = pinned
        self._numbers: dict[int, int] = {}
        self.tensors: list[Tensor] = []
        self.region_of: list[int | None] = []  # for each tensor; None if it is pinned
        self.regions: list[Region] = []
        self.handles: list[Any] = []  # for each region
        self.leaves: list[Any] = []
        self.answers: list[Any] = []  # to what the function has consulted in this call
        self.tree = (*arguments, keywords) if keywords else arguments
        self.structure = trees.flatten(self.tree, self.leaves)
        keys = []
        for leaf in self.leaves:
            keys.append(self._add(leaf) if isinstance(leaf, Tensor) else value_key(leaf))
        if len(self.regions) > 1 and len({region[0] for region in self.regions}) < len(self.regions):
            keys += self._join_overlaps()
        device = selection.chosen_default() or selection.environment_default()
        self.key: tuple[Any, ...] = (self.structure, bool(keywords), floor and 1, device, *keys)

    def number_of(self, x: Tensor) -> int:
        return self._numbers[id(x)]

    def _add(self, x: Tensor) -> Hashable:
        number = self._numbers.setdefault(id(x), len(self.tensors))
        if number < len(self.tensors):
            return number
        self.tensors.append(x)
        array = x._array
        if array.handle is None:
            raise dispatch.escaped_from_trace()
        storage, spec, layout = array.base or array, array.spec, array.layout
        node = x._node
        if self._pinned is not None and _is_pinned(x, self._pinned):
            place = None
        else:
            place = "plain" if node is None and x._window is None else self._place_on_tape(x)
        if place is None:
            self.region_of.append(None)
            root, window = views.locate(x, strict=False)
            via = x._window and (storage, *[id(ref()) for ref, _ in x._window.via])
            return root._array, window, layout, via
        self.region_of.append(len(self.regions))
        if layout.strides == spec.dense.strides:
            self.regions.append((storage, layout.offset, spec.size))
            self.handles.append(array.handle)
        else:
            self._add_region(storage, *layout.extent)
        request = (node.req, self._add(node.grad)) if type(node) is Leaf else None
        return spec.device, spec.dtype, spec.shape, layout.strides, place, request

    def _place_on_tape(self, x: Tensor) -> Hashable | None:
        """None for a view that no proxy can stand for."""
        if x._window is None:
            return standing(x._node, self._floor)
        try:
            root, _ = views.locate(x)
        except AutogradError:
            return None
        node = root._node
        if not root._array.layout.is_dense or (node is not None and node.serial < self._floor):
            return None
        if node is not None and x._array.storage is not root._array.storage:  # a parameter that has moved since
            return None
        return "view", node is None

    def _add_region(self, storage: Array, start: int, stop: int) -> None:
        self.regions.append((storage, start, stop - start))
        self.handles.append(dispatch.view_handle(storage, Layout((stop - start,), (1,), start)))

    def _join_overlaps(self) -> list[Hashable]:
        """Merge the regions that overlap, and return how they lay."""
        parts = self.regions
        groups: list[list[int]] = []
        stops: dict[int, int] = {}
        for number in sorted(range(len(parts)), key=lambda at: (id(parts[at][0]), parts[at][1])):
            storage, start, size = parts[number]
            if not groups or parts[groups[-1][0]][0] is not storage or start >= stops[groups[-1][0]]:
                groups.append([])
            groups[-1].append(number)
            stops[groups[-1][0]] = max(stops.get(groups[-1][0], start), start + size)
        if len(groups) == len(parts):
            return []
        self.regions, self.handles = [], []
        joined: dict[int, tuple[int, int]] = {}
        for group in sorted(groups, key=min):
            storage, start, _ = parts[group[0]]
            joined |= {number: (len(self.regions), parts[number][1] - start) for number in group}
            self._add_region(storage, start, stops[group[0]])
        self.region_of = [None if number is None else joined[number][0] for number in self.region_of]
        return [joined[number] for number in range(len(parts))]


def _is_pinned(x: Tensor, pinned: Container[Array]) -> bool:
    node = x._node
    return x._array.storage in pinned or (isinstance(node, Leaf) and node.grad._array.storage in pinned)


def standing(node: Node | None, floor: int) -> Hashable:
    """All that an operation can learn about a node, short of running its backward."""
    if node is None:
        return None
    if isinstance(node, Leaf | Dead):
        return node.reason if isinstance(node, Dead) else Leaf, node.serial >= floor
    refill = node.refill
    return isinstance(node, views.Input), node.parents is None, node.serial >= floor, refill and refill.fingerprint()


def value_key(value: Any) -> Hashable:
    """Equal for values of one type with the same bits, so 1, 1.0 and True differ, and so do 0.0 and -0.0."""
    kind: Any = type(value)
    if kind is int or kind is bool or kind is str:
        return kind, value
    if isinstance(value, np.ndarray | np.generic):
        return kind, value.dtype, value.shape, value.tobytes()
    if isinstance(value, float | complex):
        return kind, struct.pack("dd", value.real, value.imag)
    if isinstance(value, slice | range):
        return kind, *map(value_key, (value.start, value.stop, value.step))
    if isinstance(value, set | frozenset):
        return kind, frozenset(map(value_key, value))
    if isinstance(value, bytearray):
        return kind, bytes(value)
    try:
        hash(value)
    except TypeError:
        return _Identity(value)
    if isinstance(value, Tensor | tuple):
        return _Identity(value)
    if kind.__eq__ is object.__eq__ or not hasattr(value, "__dict__"):
        return kind, value
    # Its own `==` may overlook a tensor, or take 1 for 1.0.
    return kind, value, *[value_key(x) if isinstance(x, Number | str) else _Identity(x) for x in vars(value).values()]


class _Identity:
    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value
