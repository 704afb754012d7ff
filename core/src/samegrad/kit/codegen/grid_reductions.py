"""Run a loop with reductions on a grid.

A launch reduces one axis, its *depth*. If that is cut into parts, or other axes are to be reduced too, the launch
leaves partial results for further ones. The order of the additions depends only on the geometry and the target.
"""

import math
from typing import Any, NamedTuple

from ...contract import Buffer, Layout, Shape, View
from ..views import merge_axes, transposed
from . import grid_source as source
from .grid import GridTarget, Launch, ceil_divide, is_hot, make_launch, power_of_two_above
from .grid_reduction_source import SERIAL_LANES, WARP, accumulator, reduction_template
from .loops import Kernel, Loop, Node, Operand, Reduction, Stride, stride_class

# The error of a compensated sum grows with the square of its length; at this one it is below a float32's rounding.
LONGEST_RUN = 4096
# Work-items that take this many adjacent elements use whole memory transactions.
_COALESCED = 32
# On a CPU, rows shorter than this are reduced side by side, one to a lane.
SHORT_ROW = 32
# The least work that is worth a work-item of its own, on a CPU and on a GPU.
_SERIAL_GRAIN = 1 << 15
_GROUP_GRAIN = 16


class _Schedule(NamedTuple):
    parts: int
    groups: int
    geometry: dict[str, int]


def plan_reductions(loop: Loop, target: GridTarget, *, general: bool) -> list[Launch]:
    """The launches of the loop. `general` is as for `plan_elementwise`."""
    if target.group_size == 1 and loop.reduced[-2:] == (False, True) and loop.shape[-1] < SHORT_ROW <= loop.shape[-2]:
        loop = _transposed(loop)
    kernel, shape = loop.kernel, loop.shape
    reduced = [axis for axis, flag in enumerate(loop.reduced) if flag]
    innermost = len(shape) - 1
    if loop.reduced[innermost] and shape[innermost] >= _COALESCED:
        depth_axis = innermost
    else:
        depth_axis = max(reduced, key=shape.__getitem__)
    across = depth_axis == innermost
    others = [axis for axis in range(len(shape)) if axis != depth_axis]
    serial = target.group_size == 1
    # The lanes of a serial kernel lie along the innermost axis, whether or not it is reduced.
    outer = others[:-1] if serial and not across else others
    rows, depth = math.prod(shape[axis] for axis in outer), shape[depth_axis]
    packed = across and not general and target.syntax.packs_header is not None and depth >= source.PACK * _COALESCED
    if serial:
        schedule = _serial_schedule(rows, 1 if across else shape[innermost], depth, across, target)
    else:
        schedule = _group_schedule(rows, depth, across, source.PACK if packed else 1, target)

    # An output's stride along the depth is the one from part to part.
    views, operands, later = list(loop.views), list(kernel.operands), []
    if schedule.parts > 1 or len(reduced) > 1:
        partial_shape = (*shape[:depth_axis], schedule.parts, *shape[depth_axis + 1 :])
        for op, operand, node in kernel.reductions:
            partial = Buffer(accumulator(kernel.nodes[node].dtype), math.prod(partial_shape))
            layout, finish = _finish(op, partial, partial_shape, loop.reduced, views[operand])
            later += plan_reductions(finish, target, general=True)
            views[operand], operands[operand] = View(partial, layout), Operand(partial.dtype, Stride.ANY, True)
        kernel = kernel._replace(operands=tuple(operands))

    strides = [view.layout.strides for view in views]
    geometry = {
        **schedule.geometry,
        "depth": depth,
        "parts": schedule.parts,
        "across": int(across),
        **source.outer_geometry([shape[axis] for axis in outer], [[each[axis] for axis in outer] for each in strides]),
        **{f"deep{n}": each[depth_axis] for n, each in enumerate(strides)},
        **{f"inner{n}": each[innermost] for n, each in enumerate(strides) if serial},
        **source.scalar_geometry(loop.scalars),
    }
    rank = None if general else len(outer)
    hot = general or is_hot(shape, target)
    text, needs = reduction_template(kernel, target.syntax, target.group_size, rank, across, packed, hot)
    stem = source.stem(kernel)
    return [make_launch(target, stem, text, views, geometry, schedule.groups, needs=needs, any_rank=general), *later]


def _transposed(loop: Loop) -> Loop:
    """The loop with its last two axes swapped."""

    def swapped(values: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*values[:-2], values[-1], values[-2])

    shape, views = swapped(loop.shape), tuple(map(transposed, loop.views))
    operands = tuple(
        operand._replace(inner=stride_class(view.layout.strides[-1]))
        for operand, view in zip(loop.kernel.operands, views, strict=True)
    )
    return Loop(loop.kernel._replace(operands=operands), shape, swapped(loop.reduced), views, loop.scalars)


def _serial_schedule(rows: int, columns: int, depth: int, across: bool, target: GridTarget) -> _Schedule:
    """A work-item has running totals in lanes: of one output if `across`, and else of adjacent ones."""
    width = 1 if across else SERIAL_LANES
    step = 1 if not across else SERIAL_LANES if depth >= 16 * SERIAL_LANES else 16
    blocks = ceil_divide(columns, width)
    wanted = min(target.parallelism // (rows * blocks), depth * min(columns, width) // _SERIAL_GRAIN)
    span = _span(depth, step, wanted)
    parts = ceil_divide(depth, span)
    geometry = {"span": span, "step": step, "columns": columns, "width": width, "blocks": blocks}
    return _Schedule(parts, rows * blocks * parts, geometry)


def _group_schedule(rows: int, depth: int, across: bool, turn: int, target: GridTarget) -> _Schedule:
    """A work-group computes `width` outputs. Along each, `step` work-items take `turn` elements at a time."""
    size = target.group_size
    most = size if across else max(1, size // min(_COALESCED, power_of_two_above(rows)))
    if across and target.syntax.shuffle_down and rows * WARP >= target.parallelism:
        most = min(most, WARP)  # which needs no barrier
    step = min(most, power_of_two_above(ceil_divide(depth, turn if across else _GROUP_GRAIN)))
    width = size // step
    blocks = ceil_divide(rows, width)
    wanted = min(target.parallelism // (blocks * size), depth // (step * _GROUP_GRAIN))
    span = _span(depth, step, wanted)
    span += -span % (step * turn)
    parts = ceil_divide(depth, span)
    return _Schedule(
        parts, blocks * parts, {"span": span, "step": step, "rows": rows, "width": width, "blocks": blocks}
    )


def _span(depth: int, step: int, parts: int) -> int:
    """The length of a part, in whole steps, if there are to be about so many."""
    return step * min(LONGEST_RUN, ceil_divide(depth, step * max(parts, 1)))


def _finish(op: str, partial: Buffer, shape: Shape, reduced: tuple[bool, ...], out: View) -> tuple[Layout, Loop]:
    """A layout of partial results in which all the reduced axes form one, and the loop that reduces that."""
    kept = [axis for axis, flag in enumerate(reduced) if not flag]
    order = [axis for axis, flag in enumerate(reduced) if flag] + kept
    dense = Layout.dense(tuple(shape[axis] for axis in order)).strides
    layout = Layout(shape, tuple(dense[order.index(axis)] for axis in range(len(shape))))

    lengths, (from_partial, to_out) = merge_axes(
        [shape[axis] for axis in kept], [[each.strides[axis] for axis in kept] for each in (layout, out.layout)]
    )
    outputs = math.prod(lengths)
    lengths = (partial.size // outputs, *lengths)
    views = (
        View(partial, Layout(lengths, (outputs, *from_partial))),
        View(out.buffer, Layout(lengths, (0, *to_out), out.layout.offset)),
    )
    operands = (Operand(partial.dtype, Stride.ANY, False), Operand(out.buffer.dtype, Stride.ANY, True))
    kernel = Kernel(operands, (), (Node("load", partial.dtype, (0,)),), (), (Reduction(op, 1, 0),))
    return layout, Loop(kernel, lengths, (True, *[False] * (len(lengths) - 1)), views, ())
