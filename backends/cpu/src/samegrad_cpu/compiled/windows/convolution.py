"""The steps of a convolution and of its gradients. All three are correlations of an image with a filter."""

import itertools
import math
from typing import NamedTuple

from samegrad.contract import Call, Layout, View
from samegrad.kit.views import filled_like, temporary, with_axis

from ..libraries import Routine
from ..steps import Field, Step
from .boxes import CACHE_LINE, Axis, axis_fields, box_count, shared_out, staged_volume, unit
from .tiling import Problem, best_tiling

_SPARE_ROWS = 6  # ROWS in vectors.h


class _Operand(NamedTuple):
    """A first element, and the strides from there in elements."""

    start: View
    group: int
    channel: int
    column: int


class _Phase(NamedTuple):
    """The taps that reach one place within a stride: their number, and where the first reads each operand."""

    taps: int
    shift: int
    filter: int


class _Line(NamedTuple):
    """The last axis of a result, whose elements belong to the phases in turn."""

    length: int
    stride: int
    phases: list[_Phase]


class _Correlation(NamedTuple):
    """In each group, a column of the result is the sum over the channels of the image's windows times the filter."""

    image: _Operand
    result: _Operand
    filter: _Operand
    axes: list[Axis]
    groups: int
    channels: int
    columns: int
    line: _Line | None = None


def forward(call: Call, threads: int) -> list[Step | Call]:
    return [_step(_correlation(call.inputs[0], call.inputs[1], call.out, call), threads)]


def backward_weight(call: Call, threads: int) -> list[Step | Call]:
    (grad, x), out = call.inputs, call.out
    problem = _problem(_correlation(x, out, grad, call), writes_filter=True)
    parts = best_tiling(problem, threads).parts
    if parts == 1:
        return [_step(_correlation(x, out, grad, call), threads, writes_filter=True)]
    sums = temporary(out.buffer.dtype, (parts, *out.layout.shape))
    first = View(sums.buffer, Layout.dense(out.layout.shape))
    step = _step(_correlation(x, first, grad, call), threads, writes_filter=True)
    return [step, Call("sum", (sums,), with_axis(out, 0, 1), ((0,),))]


def backward_input(call: Call, threads: int) -> list[Step | Call]:
    """The elements at one place within a stride are reached by the same taps, so they are a convolution of `grad`."""
    (grad, weight), out = call.inputs, call.out
    whole = _correlation(out, weight, grad, call)
    # A lone window may have any stride. With a long one no tap is multiplied by the zeros around that window.
    *outer, last = [a._replace(stride=max(a.size, a.reach)) if a.positions == 1 else a for a in whole.axes]
    by_axis = [[(place, phase) for place, phase in enumerate(_phases(axis)) if phase.taps] for axis in outer]
    steps: list[Step | Call] = []
    if any(len(phases) < min(axis.stride, axis.size) for phases, axis in zip(by_axis, outer, strict=True)):
        steps.append(Call("copy", (filled_like(out, 0.0),), out))
    phases = _phases(last)
    inner = _transposed(last, 0, phases)
    line = _Line(last.size, last.image, [each._replace(shift=each.shift - inner.origin) for each in phases])
    for chosen in itertools.product(*by_axis):
        axes, start, first_tap = [], 0, 0
        for axis, (place, phase) in zip(outer, chosen, strict=True):
            turned = _transposed(axis, place, [phase])
            axes.append(turned._replace(shift=phase.shift - turned.origin))
            start, first_tap = start + place * axis.image, first_tap + phase.filter
        result = _turned(whole.image, start)._replace(channel=0)
        operands = _turned(whole.result, 0), result, _turned(whole.filter, first_tap)
        part = _Correlation(*operands, [*axes, inner], whole.groups, whole.columns, whole.channels, line)
        steps.append(_step(part, threads))
    return steps


def _correlation(x: View, weight: View, y: View, call: Call) -> _Correlation:
    stride, dilation, padding, groups = call.parameters
    (outputs, channels, *kernel), (by_output, by_channel, *by_tap), _ = weight.layout
    (batch, _, *size), (x_sample, x_channel, *x_strides), _ = x.layout
    (_, _, *positions), (y_sample, y_channel, *y_strides), _ = y.layout
    columns, origins, steps = outputs // groups, [-before for before in padding], [1] * len(size)
    found = zip(positions, size, kernel, stride, dilation, origins, steps, x_strides, y_strides, by_tap, strict=True)
    return _Correlation(
        _Operand(x, channels * x_channel, x_channel, 0),
        _Operand(y, columns * y_channel, 0, y_channel),
        _Operand(weight, columns * by_output, by_channel, by_output),
        [Axis(batch, batch, image=x_sample, result=y_sample), *[Axis(*axis).tamed() for axis in found]],
        groups,
        channels,
        columns,
    )


def _phases(axis: Axis) -> list[_Phase]:
    """One for each place within a stride. Its `shift` is the position whose window reaches the first such element."""
    period = axis.stride // math.gcd(axis.stride, axis.dilation)
    phases = [_Phase(0, 0, 0)] * min(axis.stride, axis.size)
    for first in range(min(period, axis.taps)):
        moves, place = divmod(axis.origin + first * axis.dilation, axis.stride)
        if place < axis.size:
            phases[place] = _Phase(len(range(first, axis.taps, period)), -moves, first * axis.filter)
    return phases


def _transposed(axis: Axis, place: int, phases: list[_Phase]) -> Axis:
    """The axis along which these phases, of which the first is at that place, read the gradient."""
    common = math.gcd(axis.stride, axis.dilation)
    dilation = axis.dilation // common
    reached = [phase.shift - tap * dilation for phase in phases for tap in range(phase.taps)] or [0]
    return Axis(
        positions=len(range(place, axis.size, axis.stride)),
        size=axis.positions,
        taps=max(1, *[phase.taps for phase in phases]),
        dilation=-dilation,
        origin=min(reached),
        image=axis.result,
        result=axis.stride * axis.image,
        filter=axis.stride // common * axis.filter,
        tail=max(reached) - min(reached),
    )


def _turned(x: _Operand, offset: int) -> _Operand:
    """With the channels as its columns, and from further on."""
    return _Operand(View(x.start.buffer, x.start.layout.shifted(offset)), x.group, x.column, x.channel)


def _problem(c: _Correlation, writes_filter: bool) -> Problem:
    axes = c.axes if c.line else [axis.thinned() for axis in c.axes]
    itemsize, phases = c.image.start.buffer.dtype.itemsize, len(c.line.phases) if c.line else 1
    return Problem(tuple(axes), c.groups, c.channels, c.columns, writes_filter, itemsize, phases).arranged()


def _step(c: _Correlation, threads: int, writes_filter: bool = False) -> Step:
    problem, last = _problem(c, writes_filter), c.axes[-1]
    tiling, dtype = best_tiling(problem, threads), c.image.start.buffer.dtype
    line = c.line or _Line(last.positions, last.result, [_Phase(last.taps, 0, 0)])
    fields: list[Field] = []
    for start, group, channel, column in (c.image, c.result, c.filter):
        fields += (start, column, channel, group) if problem.in_lanes else (start, group, channel, column)
    fields += axis_fields(tiling.axes)
    fields += int(writes_filter), int(problem.in_lanes), problem.channels, problem.columns, box_count(tiling.axes)
    fields += tiling.channels, tiling.columns, tiling.parts, c.filter.start.layout.size

    positions = math.prod([axis.box for axis in tiling.axes])
    taps = tiling.channels * math.prod([axis.taps for axis in tiling.axes])
    rows, depth = (taps, positions) if writes_filter else (positions, taps)
    volume, spare = staged_volume(tiling.axes), 2 * CACHE_LINE  # a channel takes an odd number of lines
    staged = tiling.channels * (volume * problem.panel_bytes if problem.in_lanes else volume * dtype.itemsize + spare)
    sums = (rows + _SPARE_ROWS) * problem.phases * tiling.columns * dtype.itemsize
    tasks, rest = shared_out(tiling.tiles, threads, staged, depth * problem.panel_bytes, sums, 8 * positions, 8 * taps)
    fields += *rest, line.length, line.stride, problem.phases, *itertools.chain(*line.phases)
    return Step(Routine(unit(dtype), "sg_convolution"), tasks, fields)
