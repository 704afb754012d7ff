"""Plan max pooling and its gradient."""

import itertools
import math
import operator

from ...contract import Call, Layout, Shape, View
from ..codegen.expressions import definitions
from ..codegen.grid import GridTarget, Launch, ceil_divide, make_launch, tile
from ..codegen.grid_plan import plan_zeros
from .templates import arithmetic_types, template
from .windows import Line, Windows, plan_table, times

# One work-item walks a whole window. Larger ones are better shared out, as a reduction does.
_MOST_TAPS = 256
_MOST_ROUNDS = 27


def can_pool(call: Call) -> bool:
    """Whether `plan_pooling` can compute the call, and does better than its decomposition."""
    windows = _windows(call)
    if math.prod(windows.taps) > _MOST_TAPS:
        return False
    if call.kernel == "max_pool":
        return windows.fit_a_word
    return math.prod(_apart(windows)) <= _MOST_ROUNDS and all(some.fit_a_word for some, _ in _rounds(call))


def plan_pooling(call: Call, target: GridTarget) -> list[Launch]:
    """The launches that compute a `max_pool` or a `max_pool_backward` call."""
    if call.kernel == "max_pool":
        return _plan(call, _windows(call), call.out, target)
    rounds = [launch for windows, grad in _rounds(call) for launch in _plan(call, windows, grad, target)]
    return [plan_zeros(call.out, target), *rounds]


def _windows(call: Call) -> Windows:
    taps, stride, dilation, padding = call.parameters
    pooled = call.out if call.kernel == "max_pool" else call.inputs[0]
    start = tuple(-before for before in padding)
    return Windows(call.inputs[-1].layout.shape[2:], taps, pooled.layout.shape[2:], start, stride, dilation)


def _apart(windows: Windows) -> Shape:
    """How many positions apart two windows must be so as not to overlap."""
    axes = zip(windows.taps, windows.dilation, windows.stride, windows.positions, strict=True)
    return tuple(min((taps - 1) * gap // stride + 1, positions) for taps, gap, stride, positions in axes)


def _rounds(call: Call) -> list[tuple[Windows, View]]:
    """Sets of windows that do not overlap, with their parts of the gradient. No two then add to one element at once."""
    windows, (buffer, (shape, strides, offset)) = _windows(call), call.inputs[0]
    apart, rounds = _apart(windows), []
    for first in itertools.product(*map(range, apart)):
        positions = tuple(map(ceil_divide, map(operator.sub, windows.positions, first), apart))
        start = tuple(map(operator.add, windows.start, times(windows.stride, first)))
        some = windows._replace(positions=positions, start=start, stride=times(windows.stride, apart))
        layout = Layout((*shape[:2], *positions), (*strides[:2], *times(strides[2:], apart)), offset)
        rounds.append((some, View(buffer, layout.shifted(sum(times(strides[2:], first))))))
    return rounds


def _plan(call: Call, windows: Windows, pooled: View, target: GridTarget) -> list[Launch]:
    """`pooled` has an element for each window: it is the output, or part of the gradient."""
    x, out, backward = call.inputs[-1], call.out, call.kernel == "max_pool_backward"
    in_pooled = Line(0, (0,) * (1 + len(windows.taps)), (0, *pooled.layout.strides[2:]))
    lines = [windows.line(x.layout.strides[2:]), in_pooled, *[windows.line(out.layout.strides[2:])] * backward]
    table = plan_table(windows, 1, 1, lines, target)
    images, channels = x.layout.shape[:2]
    tiling, groups = tile(target, images * channels, math.prod(windows.positions))
    geometry = {**tiling, **table.geometry, "depth": math.prod(windows.taps), "channels": channels}
    geometry["backward"] = int(backward)
    for name, view in (("x", x), ("pooled", pooled), ("out", out)):
        geometry[f"{name}_image"], geometry[f"{name}_channel"] = view.layout.strides[:2]
    number, needs = arithmetic_types(out.buffer.dtype)[1], definitions(target.syntax.dialect, [out.buffer.dtype])
    text = template("max_pool", target.syntax, number=number, entries=template("window_entries", target.syntax))
    operands = (x, pooled if backward else x, table.buffer, out)
    return [table.launch, make_launch(target, f"max_pool_{number}", text, operands, geometry, groups, needs=needs)]
