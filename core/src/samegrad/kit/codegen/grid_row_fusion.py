"""Find neighbouring groups that work on the same rows, as those of a softmax or a normalization do.

A *wide* value has an element for each column, and a *narrow* one has one for the row. Rows must not depend on each
other, so all uses of a buffer that is written have to be through one view.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from ...contract import Buffer, Call, Layout, Role, Shape, View
from ..views import merge_axes
from .fusion import MAX_OPERANDS, REDUCTIONS, Group
from .loops import Loop, lower

MOST_GROUPS = 8
MOST_CALLS = 64
# A wide value that needs one of these is stored for its later uses. Any other is computed again.
_COSTLY = frozenset({"exp", "expm1", "log", "log1p", "tanh", "sin", "cos", "tan", "pow", "atan2", "remainder"})


class RowView(NamedTuple):
    """Where a value lies: the rows' axes, merged as far as they can be, and the stride along a row, 0 if narrow."""

    buffer: Buffer
    rows: Layout
    stride: int


class RowProgram(NamedTuple):
    """Loops that run one after the other on each row. A loop has the length of a row, or 1 if it is all narrow.

    The loops' buffers stand for `values`. Of those, `loaded` are only read and `stored` go to memory.
    """

    shape: Shape
    columns: int
    loops: list[Loop]
    values: dict[Buffer, RowView]
    loaded: list[Buffer]
    stored: list[Buffer]

    def view(self, value: Buffer) -> View:
        """The first column of a value, with the rows in `shape`."""
        buffer, rows, _ = self.values[value]
        axes = list(zip(_spans(rows.shape), rows.strides, strict=True))
        strides = [next(step * (span // own) for own, step in axes if own <= span) for span in _spans(self.shape)]
        return View(buffer, Layout(self.shape, tuple(strides), rows.offset))


_Values: TypeAlias = dict[RowView, Buffer]


def row_length(group: Group) -> int | None:
    """How many elements each result of the group's reductions covers, if they are floats and the last axes."""
    kept = len(group.shape) - len(group.axes)
    floats = all(call.out.buffer.dtype.kind == "f" for call in group.calls if call.kernel in REDUCTIONS)
    return math.prod(group.shape[kept:]) if group.axes and group.axes[0] == kept and floats else None


def join_rows(groups: Sequence[Group], rows: int, columns: int) -> RowProgram | None:
    """The groups as one program over rows, unless that would be wrong, too large, or against the grain of memory."""
    values: _Values = {}
    phases = []
    for group in groups:
        calls = _on_one_row(group, rows, columns, values)
        if calls is None:
            return None
        phases.append(calls)
    places = {value: place for place, value in values.items()}
    written = {call.out.buffer for calls in phases for call in calls}
    changed = [places[value].buffer for value in written]
    shape = _common_shape([place.rows.shape for place in values], rows)
    if shape is None or sum(place.buffer in changed for place in values) > len(set(changed)):
        return None
    overwritten = _overwritten(phases, places)
    if overwritten is None:
        return None

    dead = set[Buffer]().union(*[group.dead for group in groups])
    stored = {value for value in written if places[value].buffer not in dead}
    for at, calls in enumerate(phases):
        if any(call.kernel in _COSTLY for call in calls):
            later = {x.buffer for each in phases[at + 1 :] for call in each for x in call.inputs}
            stored |= {call.out.buffer for call in calls if call.out.buffer in later and places[call.out.buffer].stride}
    stored |= overwritten
    passing = {value for value in written - stored if places[value].stride}
    recomputed = [_recomputed(phases, at, passing) for at in range(len(phases))]
    loaded = [value for value in places if value not in written]
    if len(loaded) + len(stored) > MAX_OPERANDS or sum(map(len, recomputed)) > 2 * MOST_CALLS:
        return None
    loops = [lower(_group(calls, passing)) for calls in recomputed if calls]
    if sum(len(loop.kernel.reductions) for loop in loops) > MAX_OPERANDS:
        return None
    return RowProgram(shape, columns, loops, places, loaded, [value for value in places if value in stored])


def _on_one_row(group: Group, rows: int, columns: int, values: _Values) -> list[Call] | None:
    """The group's calls on stand-ins, which are one row long."""
    size = math.prod(group.shape)
    if size not in (rows, rows * columns) or (group.axes and (size == rows or row_length(group) != columns)):
        return None
    length, calls = size // rows, []
    for call in group.calls:
        views = []
        for buffer, layout in (*call.inputs, call.out):
            if buffer.role is Role.LITERAL:
                views.append(View(buffer, Layout((length,), (0,))))
                continue
            if (split := _split(layout.shape, layout.strides, length)) is None:
                return None
            place = RowView(buffer, split[0].shifted(layout.offset), split[1])
            if place not in values:
                values[place] = Buffer(buffer.dtype, length)
            views.append(View(values[place], Layout((length,), (place.stride,))))
        calls.append(Call(call.kernel, tuple(views[:-1]), views[-1]))
    return calls


@functools.lru_cache(maxsize=1024)
def _split(shape: Shape, strides: tuple[int, ...], length: int) -> tuple[Layout, int] | None:
    """The layout of the rows, and the stride along one, if that is 0 or 1."""
    shape, (strides,) = merge_axes(shape, [strides])
    if length == 1:
        return Layout(shape, strides), 0
    if shape[-1] % length or strides[-1] not in (0, 1):
        return None
    outer, (steps,) = merge_axes((*shape[:-1], shape[-1] // length), [(*strides[:-1], strides[-1] * length)])
    return Layout(outer, steps), strides[-1]


def _spans(shape: Shape) -> list[int]:
    """How many rows one step along each axis passes."""
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _common_shape(shapes: list[Shape], rows: int) -> Shape | None:
    """The shape with the fewest axes that each of the others is a merging of."""
    spans = sorted({rows}.union(*map(_spans, shapes)), reverse=True)
    pairs = list(itertools.pairwise(spans))
    return None if any(outer % inner for outer, inner in pairs) else tuple(outer // inner for outer, inner in pairs)


def _overwritten(phases: list[list[Call]], places: dict[Buffer, RowView]) -> set[Buffer] | None:
    """The wide values that come from memory and that the last phase changes. None if any other value changes."""
    read, written, overwritten = set[Buffer](), set[Buffer](), set[Buffer]()
    for calls in phases:
        for call in calls:
            read.update(x.buffer for x in call.inputs)
            out = call.out.buffer
            if out in written or (out in read and not (calls is phases[-1] and places[out].stride)):
                return None
            written.add(out)
            overwritten |= read & {out}
    return overwritten


def _recomputed(phases: list[list[Call]], at: int, passing: set[Buffer]) -> list[Call]:
    """The calls that give the results of a phase, with those of earlier ones whose values are kept nowhere."""
    needed, calls = set[Buffer](), []
    for phase in range(at, -1, -1):
        for call in reversed(phases[phase]):
            out = call.out.buffer
            if out in needed if out in passing else phase == at:
                calls.append(call)
                needed.update(x.buffer for x in call.inputs)
    return calls[::-1]


def _group(calls: list[Call], passing: set[Buffer]) -> Group:
    shape = calls[-1].out.layout.shape
    return Group(shape, calls, (0,) if any(call.kernel in REDUCTIONS for call in calls) else (), passing)
