"""Decide which calls of a program share a loop."""

import enum
import math
from collections import Counter
from dataclasses import dataclass, field

from ...contract import Buffer, Call, Layout, Program, Role, Shape, View
from ...contract.optional import WINDOW_KERNELS
from ..reshaping import reshape

REDUCTIONS = frozenset({"sum", "max"})
LONE_KERNELS = frozenset({"matmul", "gather", "scatter", "scatter_add", "check_index", *WINDOW_KERNELS})

# A compiler's time grows faster than a loop's length, and each operand costs a register or a kernel argument.
MAX_CALLS = 40
MAX_OPERANDS = 16
# How many of the next steps a call may join without feeding them. The bound keeps planning linear.
_WINDOW = 6


class _Access(enum.IntEnum):
    READ = 0
    WRITE = 1
    REDUCE = 2


@dataclass(eq=False, slots=True)
class Group:
    """Calls that may run as one loop over `shape`, which has no axis of length 1.

    Every view has that shape: the `out` of a reduction has stride 0 along `axes`, which all reductions share.
    Two views that may overlap, if one is written, are identical. Nothing after the group reads the buffers in `dead`.
    """

    shape: Shape
    calls: list[Call] = field(default_factory=list)
    axes: tuple[int, ...] = ()
    dead: set[Buffer] = field(default_factory=set)


def fuse(program: Program, joins_strangers: bool = True) -> list[Group | Call]:
    """The program's steps in order: groups, and the calls of `LONE_KERNELS` as they are.

    Calls are placed from the last to the first, so a producer sinks into the group of its earliest consumer.
    With `joins_strangers`, calls that no chain of operands connects may share a loop too, which spares a launch.
    """
    touches = Counter(view.buffer for call in program.calls for view in (*call.inputs, call.out))
    steps: list[_OpenGroup | Call] = []  # backwards: the higher the place, the earlier the step runs
    next_write: dict[Buffer, int] = {}
    next_touch: dict[Buffer, int] = {}
    last_touch: dict[Buffer, int] = {}
    next_check = -1
    families = [0] * len(program.calls) if joins_strangers else _families(program.calls)
    for call, family in zip(reversed(program.calls), reversed(families), strict=True):
        if call.kernel in LONE_KERNELS:
            place = len(steps)
            steps.append(call)
            if call.kernel == "check_index":
                next_check = place
        else:
            limit = max(next_touch.get(call.out.buffer, -1), *[next_write.get(x.buffer, -1) for x in call.inputs])
            if call.out.buffer.role is Role.ARGUMENT:  # a failed check must find the earlier writes done
                limit = max(limit, next_check)
            place = _place(_as_loop(call), steps, limit, touches, family)
        next_write[call.out.buffer] = place
        for buffer, _ in (*call.inputs, call.out):
            next_touch[buffer] = max(next_touch.get(buffer, place), place)
            last_touch[buffer] = min(last_touch.get(buffer, place), place)
    for buffer, place in last_touch.items():
        step = steps[place]
        if buffer.role is Role.TEMPORARY and isinstance(step, _OpenGroup):
            step.group.dead.add(buffer)
    return [step.close() if isinstance(step, _OpenGroup) else step for step in reversed(steps)]


def _families(calls: tuple[Call, ...]) -> list[int]:
    """A number for each call. Loops that share an operand which neither broadcasts nor reduces into have the same."""
    parents = list(range(len(calls)))

    def root(at: int) -> int:
        while parents[at] != at:
            parents[at] = at = parents[parents[at]]
        return at

    first: dict[Buffer, int] = {}
    for at, call in enumerate(calls):
        if call.kernel not in LONE_KERNELS:
            size = call.inputs[0].layout.size
            for buffer, _ in (*call.inputs, call.out):
                if buffer.size >= size and buffer.role is not Role.LITERAL:
                    parents[root(at)] = root(first.setdefault(buffer, at))
    return list(map(root, range(len(calls))))


class _OpenGroup:
    """A group that still takes calls, each in front of those it has."""

    __slots__ = ("accesses", "family", "group", "operands", "size", "touches")

    def __init__(self, shape: Shape, family: int) -> None:
        self.group, self.family = Group(shape), family
        self.size = math.prod(shape)
        self.accesses: dict[Buffer, dict[Layout, _Access]] = {}
        self.touches: dict[Buffer, int] = {}
        self.operands: set[View] = set()

    def take(self, call: Call, touches: Counter[Buffer]) -> bool:
        """Put the call in front if that is safe and within bounds. `touches` counts each buffer's uses overall."""
        group = self.group
        if len(group.calls) == MAX_CALLS:
            return False
        if call.out.layout.shape != group.shape:
            reshaped = _reshaped_call(call, group.shape) if call.out.layout.size == self.size else None
            if reshaped is None:
                return False
            call = reshaped
        axes = group.axes
        access = _Access.WRITE
        if call.kernel in REDUCTIONS:
            access = _Access.REDUCE
            axes = tuple(axis for axis, stride in enumerate(call.out.layout.strides) if stride == 0)
            if group.axes and group.axes != axes:
                return False
        uses = [(x, _Access.READ) for x in call.inputs if x.buffer.role is not Role.LITERAL] + [(call.out, access)]
        if any(self._conflicts(*use) for use in uses):
            return False
        operands = self.operands.union([view for view, _ in uses])
        out = call.out.buffer
        if out.role is Role.TEMPORARY and self.touches.get(out, 0) + 1 == touches[out]:
            operands.remove(call.out)  # it lives in a register
        if len(operands) > MAX_OPERANDS:
            return False
        for (buffer, layout), how in uses:
            known = self.accesses.setdefault(buffer, {})
            known[layout] = max(known.get(layout, how), how)
            self.touches[buffer] = self.touches.get(buffer, 0) + 1
        self.operands, group.axes = operands, axes
        group.calls.append(call)
        return True

    def close(self) -> Group:
        self.group.calls.reverse()
        return self.group

    def _conflicts(self, view: View, access: _Access) -> bool:
        for layout, other in self.accesses.get(view.buffer, {}).items():
            strongest = max(access, other)
            if strongest is _Access.READ or (strongest is _Access.WRITE and layout == view.layout):
                continue
            (low, high), (other_low, other_high) = view.layout.extent, layout.extent
            if low < other_high and other_low < high:
                return True
        return False


def _place(call: Call, steps: list[_OpenGroup | Call], limit: int, touches: Counter[Buffer], family: int) -> int:
    """Add the call to a group that runs no later than `steps[limit]`, and return that group's place."""
    nearest = range(len(steps) - 1, max(limit, len(steps) - 1 - _WINDOW), -1)
    for place in (limit, *nearest) if limit >= 0 else nearest:
        step = steps[place]
        if isinstance(step, _OpenGroup) and step.family == family and step.take(call, touches):
            return place
    fresh = _OpenGroup(call.out.layout.shape, family)
    fresh.take(call, touches)
    steps.append(fresh)
    return len(steps) - 1


def _as_loop(call: Call) -> Call:
    """The call without axes of length 1, and with a reduction's `out` spread over the shape of its input."""
    kernel, out = call.kernel, call.out
    shape = call.inputs[0].layout.shape
    if kernel in REDUCTIONS:
        if out.layout.shape == shape:
            kernel = "copy"
        strides = tuple(0 if n == 1 else s for n, s in zip(out.layout.shape, out.layout.strides, strict=True))
        out = View(out.buffer, Layout(shape, strides, out.layout.offset))
    if 1 not in shape:
        return Call(kernel, call.inputs, out, origin=call.origin)
    axes = [axis for axis, length in enumerate(shape) if length != 1]
    shape = tuple(shape[axis] for axis in axes)
    views = [
        View(buffer, Layout(shape, tuple(layout.strides[axis] for axis in axes), layout.offset))
        for buffer, layout in (*call.inputs, out)
    ]
    return Call(kernel, tuple(views[:-1]), views[-1], origin=call.origin)


def _reshaped_call(call: Call, shape: Shape) -> Call | None:
    views = []
    for buffer, layout in (*call.inputs, call.out):
        reshaped = reshape(layout, shape)
        if reshaped is None:
            return None
        views.append(View(buffer, reshaped))
    return Call(call.kernel, tuple(views[:-1]), views[-1], origin=call.origin)
