"""Note the kernel calls of a function while it runs, so that some of their results can be dropped and made again."""

import weakref
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from .._arrays import dispatch, operations
from .._arrays.array import Array, Spec
from .._arrays.interception import fence
from .._arrays.monitors import Launch, logged_by
from .._arrays.writes import before_write, snapshot
from ..contract import Layout


class _Made(NamedTuple):
    """A view of the storage of that number, which the calls themselves fill."""

    number: int
    spec: Spec
    layout: Layout


_Operand = _Made | int | Array
"""Besides what is made: the number of an array that is kept, or a literal."""


class _Step(NamedTuple):
    kernel: str
    inputs: list[_Operand]
    parameters: tuple[Any, ...]
    outs: list[_Operand]


class Recipe:
    """How to compute some arrays again. It holds none itself: `kept` lists the numbers of those that it needs."""

    def __init__(self, steps: list[_Step], results: list[_Operand]) -> None:
        self._results = results
        self._steps: list[tuple[_Step, set[int]]] = []  # each with the storages that it is the last to need
        needed = _storages(results)
        for step in reversed(steps):
            if not needed.isdisjoint(_storages(step.outs)):
                self._steps.append((step, _storages(step.inputs + step.outs) - needed))
                needed |= self._steps[-1][1]
        self._steps.reverse()
        operands = [*results, *[x for step, _ in self._steps for x in step.inputs + step.outs]]
        self.kept = sorted({x for x in operands if isinstance(x, int)})

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        """The results, from one array for each of `kept`. Nothing that existed before is written."""
        kept = dict(zip(self.kept, arrays, strict=True))
        storages: dict[int, Array] = {}

        def array(x: _Operand) -> Array:
            if not isinstance(x, _Made):
                return kept[x] if isinstance(x, int) else x
            if x.number not in storages:
                storages[x.number] = dispatch.allocate(x.spec)
            return storages[x.number] if x.layout == x.spec.dense else dispatch.view(storages[x.number], x.layout)

        fence()
        for (kernel, inputs, parameters, outs), last_needed in self._steps:
            targets = [array(x) if isinstance(x, _Made) else operations.copy(array(x)) for x in outs]
            dispatch.repeat(Launch(kernel, tuple(map(array, inputs)), parameters, tuple(targets)))
            for number in last_needed:
                del storages[number]
        return list(map(array, self._results))


class KernelLog:
    """A `Log`. What the calls read of memory from outside, it keeps as snapshots; what they write there, it ignores.

    `read_by_host` says whether any values have left for the host.
    """

    def __init__(self) -> None:
        self.read_by_host = False
        self._steps: list[_Step] = []
        self._made: weakref.WeakKeyDictionary[Array, int] = weakref.WeakKeyDictionary()
        self._count = 0
        self._kept: list[Array] = []
        self._numbers: defaultdict[Array, dict[Array, int]] = defaultdict(dict)  # of the snapshots on each storage

    def has_made(self, x: Array) -> bool:
        """Whether the calls alone account for the values of `x`."""
        storage = x.storage
        return storage in self._made and not (storage.notes is not None and storage.notes.borrowed)

    def recipe(self, results: Sequence[Array]) -> tuple[Recipe, list[Array]]:
        """The recipe for what these arrays hold now, and what to run it on."""
        recipe = Recipe(self._steps, list(map(self._operand, results)))
        return recipe, [self._kept[number] for number in recipe.kept]

    def allocated(self, storage: Array) -> None:
        self._made[storage] = self._count
        self._count += 1

    def downloaded(self) -> None:
        self.read_by_host = True

    def before(self, launch: Launch) -> _Step | None:
        kernel, inputs, parameters, outs = launch
        foreign = [out.storage for out in outs if not self.has_made(out)]
        step = None
        if len(foreign) < len(outs):
            step = _Step(kernel, list(map(self._operand, inputs)), parameters, list(map(self._operand, outs)))
        for storage in foreign:
            self._protect(storage)
        return step

    def after(self, note: _Step | None) -> None:
        if note is not None:
            self._steps.append(note)

    def _operand(self, x: Array) -> _Operand:
        storage = x.storage
        if self.has_made(x):
            return _Made(self._made[storage], storage.spec, x.layout)
        if storage.notes is not None and storage.notes.literal is not None:
            return x
        with logged_by():
            kept = snapshot(x)
        number = self._numbers[storage].setdefault(kept, len(self._kept))
        if number == len(self._kept):
            self._kept.append(kept)
        return number

    def _protect(self, storage: Array) -> None:
        """The writer has called `before_write`, but it may have read the storage since, as to copy an operand."""
        numbers = self._numbers.pop(storage, {})
        if numbers:
            with logged_by():
                for kept, number in numbers.items():
                    self._kept[number] = snapshot(kept)
                before_write(storage)


def _storages(operands: list[_Operand]) -> set[int]:
    return {x.number for x in operands if isinstance(x, _Made)}
