"""Choose the two axes that a processor's loop runs over, so that its vectors are full and its cache lines used up."""

import enum

from ..views import permuted
from .loops import Loop, Stride, cost_of, stride_class

# The runner has room to transpose a tile of so many operands.
_MOST_STAGED = 4
_SHORT_ROW, _VECTOR = 32, 8


class Staging(enum.IntFlag):
    """How a tile of an operand is transposed between its memory and the copy that a kernel is given."""

    BEFORE = 1
    AFTER = 2


def arranged(loop: Loop) -> tuple[Loop, dict[int, Staging]]:
    """The loop with its axes in the best order, and the operands that its kernel expects to be *staged*.

    Those are contiguous across the rows. The kernel gets a copy of each tile of them, with contiguous rows.
    """
    axes = list(range(len(loop.shape)))
    if len(axes) == 1:
        return loop, {}
    if loop.shape[-1] < _SHORT_ROW and loop.shape[-2] >= 4 * loop.shape[-1] and _faster_down_the_columns(loop):
        axes[-2:] = axes[-1], axes[-2]
    else:
        strided = [view.layout.strides for view in loop.views if view.layout.strides[-1] not in (0, 1)]
        dense = [strides.index(1) for strides in strided if 1 in strides]
        if not dense:
            return loop, {}
        axes.insert(-1, axes.pop(dense[0]))

    shape = tuple(loop.shape[axis] for axis in axes)
    views = tuple(permuted(view, axes) for view in loop.views)
    loaded = {node.arguments[0] for node in loop.kernel.nodes if node.op == "load"}
    stored = {store.operand for store in loop.kernel.stores}
    operands, staged = [], dict[int, Staging]()
    for n, (operand, (buffer, layout)) in enumerate(zip(loop.kernel.operands, views, strict=True)):
        inner = stride_class(layout.strides[-1])
        across = inner is Stride.ANY and layout.strides[-2] == 1 and (n in loaded or n in stored)
        if across and buffer.dtype.itemsize >= 4 and min(shape[-2:]) >= 4 and len(staged) < _MOST_STAGED:
            inner, staged[n] = Stride.ONE, Staging(Staging.BEFORE * (n in loaded) + Staging.AFTER * (n in stored))
        operands.append(operand._replace(inner=inner))
    kernel = loop.kernel._replace(operands=tuple(operands))
    return Loop(kernel, shape, tuple(loop.reduced[axis] for axis in axes), views, loop.scalars), staged


def _faster_down_the_columns(loop: Loop) -> bool:
    """In half cycles for one row: transposing it; against starting it, and what is left over after whole vectors."""
    kernel, length = loop.kernel, loop.shape[-1]
    work = sum(cost_of(node.op) for node in kernel.nodes) + len(kernel.stores) + 2 * len(kernel.reductions)
    leftovers = length % _VECTOR // 4 + length % 4
    folds = 40 * len(kernel.reductions) * loop.reduced[-1]
    moved = sum(view.layout.strides[-2] not in (0, 1) for view in loop.views)
    return length * (1.5 * moved + len(kernel.reductions)) < 16 + 2 * leftovers * work + folds
