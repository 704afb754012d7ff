"""An elementwise update, written as a formula and kept as kernel calls that need only a little scratch memory."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple

Slot = str | int
"""An operand by its name, or a scratch array by its number."""

MINUS_ONE = "-1"


class Recipe(NamedTuple):
    """Calls of required kernels alone, since a decomposition would allocate. Each is a kernel, inputs and `out`."""

    calls: tuple[tuple[str, tuple[Slot, ...], Slot], ...]
    operands: tuple[str, ...]
    written: tuple[str, ...]
    scratch: int


class Term:
    """A value in a formula. One that has a name changes when that name is assigned to, as an array would."""

    def __init__(self, slot: Slot, calls: list[tuple[str, list[Term], Term]]) -> None:
        self.slot = slot
        self._calls = calls

    def __add__(self, other: Term) -> Term:
        return self._apply("add", other)

    def __sub__(self, other: Term) -> Term:
        return self._apply("subtract", other)

    def __mul__(self, other: Term) -> Term:
        return self._apply("multiply", other)

    def __truediv__(self, other: Term) -> Term:
        return self._apply("divide", other)

    def __neg__(self) -> Term:
        return self * Term(MINUS_ONE, self._calls)

    def maximum(self, other: Term) -> Term:
        return self._apply("maximum", other)

    def sqrt(self) -> Term:
        return self._apply("sqrt")

    def _apply(self, kernel: str, *others: Term) -> Term:
        out = Term(len(self._calls), self._calls)
        self._calls.append((kernel, [self, *others], out))
        return out


class Operands:
    """Reading an attribute names an operand, and assigning to one writes it in place."""

    _calls: list[tuple[str, list[Term], Term]]

    def __init__(self) -> None:
        vars(self)["_calls"] = []

    def __getattr__(self, name: str) -> Term:
        return Term(name, self._calls)

    def __setattr__(self, name: str, value: Term) -> None:
        if value.slot != len(self._calls) - 1:
            value = value._apply("copy")
        value.slot = name


def recipe(formula: Callable[..., None]) -> Callable[..., Recipe]:
    """Turn a function of `Operands` and some switches into one from the switches to a recipe."""

    @functools.cache
    def cached(**switches: bool) -> Recipe:
        operands = Operands()
        formula(operands, **switches)
        return _with_shared_scratch(operands._calls)

    return cached


def _with_shared_scratch(recorded: list[tuple[str, list[Term], Term]]) -> Recipe:
    last_use = {x.slot: at for at, (_, inputs, _) in enumerate(recorded) for x in inputs}
    places: dict[Slot, int] = {}
    free: list[int] = []
    calls, count = [], 0
    for at, (kernel, inputs, out) in enumerate(recorded):
        slots = tuple([places.get(x.slot, x.slot) for x in inputs])
        free += [places.pop(x.slot) for x in inputs if x.slot in places and last_use[x.slot] == at]
        if isinstance(out.slot, int):
            places[out.slot] = free.pop() if free else count
            count = max(count, places[out.slot] + 1)
        calls.append((kernel, slots, places.get(out.slot, out.slot)))
    written = dict.fromkeys(out for _, _, out in calls if isinstance(out, str))
    operands = dict.fromkeys(slot for slot in last_use if isinstance(slot, str)) | written
    return Recipe(tuple(calls), tuple(operands), tuple(written), count)
