"""Schedule a program for a processor with a few fast cores: vectorized loops, each cut into tasks."""

import math
from collections.abc import Hashable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from ...contract import Buffer, Call, DType, Layout, Program, Role, Shape, View, dtypes
from ..views import as_sum_of_products
from .fusion import Group, fuse
from .loops import Kernel, Loop, Node, Operand, Reduction, Store, Stride, cost_of, lower
from .ordering import reorder
from .recomputing import recompute
from .rehoming import rehome
from .sweep_axes import Staging, arranged
from .sweep_source import CFunction, c_function, total_dtype

# In the units of `cost_of`, a few microseconds: less is not worth handing to another thread.
_TASK_COST = 1 << 16
_TASKS_PER_THREAD = 8
# So many cache lines stay cached even if they are a power of two apart.
_BAND = 64
# A row is summed in blocks, as in sweep_blocks.h. So many additions in a chain keep to the tolerance of float64.
_BLOCK, _LONGEST_CHAIN = 1024, 1024

_Places: TypeAlias = dict[Buffer, tuple[int, int]]  # the number of each buffer, and the offset of its first view


class Sweep(NamedTuple):
    """Calls of `function` on the last two axes of `views`, for each position on the other axes of `shape`, in order.

    Axis `split` is cut into pieces of length `chunk`, and these tasks may run at the same time.
    For task `t`, view `n` starts `t * task_strides[n]` elements further on. A call takes at most `band` columns.
    For the `staged` views, of 4 or 8 bytes an element, the function must be given a copy with contiguous rows.
    `cost` is about the time that all tasks take, where a vectorized addition of two elements takes 1.
    `in_place` pairs the numbers of an output and of an input that it may overwrite, if their layouts are equal.
    `calls` are those of the program that it serves. The sweeps of one reduction share that very tuple.
    """

    function: CFunction
    shape: Shape
    views: tuple[View, ...]
    scalars: tuple[np.generic, ...]
    split: int
    chunk: int
    task_strides: tuple[int, ...]
    band: int
    staged: Mapping[int, Staging]
    cost: int
    in_place: tuple[tuple[int, int], ...]
    calls: tuple[Call, ...] = ()

    @property
    def tasks(self) -> int:
        """The number of pieces."""
        return -(-self.shape[self.split] // self.chunk)


def plan_sweeps(program: Program, threads: int) -> list[Sweep | Call]:
    """The program as sweeps, and the calls that are left to the backend, in order.

    Those are `gather`, `scatter`, `scatter_add`, `check_index`, and `matmul` of floats.
    The sweeps use temporaries of their own. With the same `threads`, sums are taken in the same order.
    """
    steps: list[Sweep | Call] = []
    known: dict[Hashable, tuple[_Places, list[Sweep]]] = {}
    for step in reorder(fuse(rehome(recompute(program)), joins_strangers=False)):
        if isinstance(step, Group):
            pattern, places = _pattern(step)
            if pattern not in known:
                known[pattern] = places, _sweeps(lower(step), threads)
            steps += _moved(*known[pattern], places, tuple(step.calls))
        elif step.kernel == "matmul" and step.out.buffer.dtype.kind != "f":
            steps += [sweep._replace(calls=(step,)) for sweep in _sweeps(_product_loop(step), threads)]
        else:
            steps.append(step)
    return steps


def _pattern(group: Group) -> tuple[Hashable, _Places]:
    """What the groups of a loop's rounds or of a model's layers have in common, and where this one's buffers are."""
    places: _Places = {}
    pattern: list[Hashable] = [group.shape, group.axes]
    for call in group.calls:
        pattern.append(call.kernel)
        for buffer, (_, strides, offset) in (*call.inputs, call.out):
            if buffer not in places:
                places[buffer] = len(places), offset
                pattern.append(buffer if buffer.role is Role.LITERAL else (buffer.dtype, buffer in group.dead))
            number, start = places[buffer]
            pattern.append((number, offset - start, strides))
    return tuple(pattern), places


def _moved(old: _Places, sweeps: list[Sweep], new: _Places, calls: tuple[Call, ...]) -> list[Sweep]:
    """The sweeps of one group for another of the same pattern, with totals of their own."""
    moves = {a: (b, new[b][1] - old[a][1]) for a, b in zip(old, new, strict=True)}

    def move(view: View) -> View:
        if view.buffer not in moves:
            moves[view.buffer] = Buffer(view.buffer.dtype, view.buffer.size), 0
        buffer, shift = moves[view.buffer]
        return View(buffer, view.layout.shifted(shift) if shift else view.layout)

    return [sweep._replace(views=tuple(map(move, sweep.views)), calls=calls) for sweep in sweeps]


def _product_loop(call: Call) -> Loop:
    """A matmul as products that are summed as they are made."""
    (group,) = fuse(Program((), as_sum_of_products(call)))
    assert isinstance(group, Group)
    group.dead.discard(call.out.buffer)  # it is read after these two calls
    return lower(group)


def _sweeps(loop: Loop, threads: int) -> list[Sweep]:
    """A reduction that is not done row by row goes through dense totals: cleared, folded into, merged and cast."""
    if not loop.kernel.operands:
        return []
    loop, staged = arranged(loop)
    kernel, (split, chunk) = loop.kernel, _partition(loop, threads)
    if not kernel.reductions:
        return [_sweep(loop, split, chunk, staged)]
    shared = loop.reduced[split] and chunk < loop.shape[split]
    if loop.reduced[-1] and not any(loop.reduced[:-1]) and not shared and not staged and not _is_transposed(loop):
        return [_sweep(loop, split, chunk, {}, whole_rows=True)]
    kept = tuple(length for length, reduced in zip(loop.shape, loop.reduced, strict=True) if not reduced) or (1,)
    size = math.prod(kept)
    dense = iter(Layout.dense(kept).strides)
    layout = Layout(loop.shape, tuple(0 if reduced else next(dense) for reduced in loop.reduced))
    # Tasks that share outputs each have totals of their own, a cache line or more apart.
    parts = -(-loop.shape[split] // chunk) if loop.reduced[split] else 1
    pitch = size if parts == 1 else size + 16
    operands, views = list(kernel.operands), list(loop.views)
    before, after = [], []
    for op, operand, _ in kernel.reductions:
        out = loop.views[operand]
        dtype = total_dtype(op, out.buffer.dtype)
        totals = Buffer(dtype, parts * pitch)
        operands[operand] = Operand(dtype, Stride.ZERO if loop.reduced[-1] else Stride.ONE, True)
        views[operand] = View(totals, layout)
        before += _sweeps(_fill(totals, _identity(op, dtype)), threads)
        if parts > 1:
            after.append(_sweep(_merge(op, totals, parts, size, pitch), 0, parts, {}))
        strides = tuple(s for s, reduced in zip(out.layout.strides, loop.reduced, strict=True) if not reduced) or (1,)
        after += _sweeps(_cast(totals, View(out.buffer, Layout(kept, strides, out.layout.offset))), threads)
    loop = loop._replace(kernel=kernel._replace(operands=tuple(operands)), views=tuple(views))
    main = _sweep(loop, split, chunk, staged)
    if parts > 1:
        folded = {reduction.operand for reduction in kernel.reductions}
        main = main._replace(task_strides=tuple(pitch if n in folded else s for n, s in enumerate(main.task_strides)))
    return [*before, main, *after]


def _sweep(loop: Loop, split: int, chunk: int, staged: Mapping[int, Staging], whole_rows: bool = False) -> Sweep:
    shape, views = loop.shape, loop.views
    if len(shape) == 1:
        shape, split = (1, *shape), 1
        views = tuple(View(buffer, Layout(shape, (0, *layout.strides), layout.offset)) for buffer, layout in views)
    task_strides = tuple(chunk * view.layout.strides[split] for view in views)
    band = _BAND if staged or _is_transposed(loop) else shape[-1]
    function, cost = c_function(loop.kernel, whole_rows), _cost(loop)
    return Sweep(function, shape, views, loop.scalars, split, chunk, task_strides, band, staged, cost, _in_place(loop))


def _is_transposed(loop: Loop) -> bool:
    """Whether an operand comes back to its cache lines in the next row."""
    return len(loop.shape) > 1 and any(
        0 < abs(view.layout.strides[-2]) < abs(view.layout.strides[-1]) for view in loop.views
    )


def _in_place(loop: Loop) -> tuple[tuple[int, int], ...]:
    buffers = [view.buffer for view in loop.views]
    alone = {n: x.buffer.dtype.itemsize for n, x in enumerate(loop.views) if buffers.count(x.buffer) == 1}
    inputs = [n for n in alone if not loop.kernel.operands[n].written]
    return tuple((out, n) for out, _ in loop.kernel.stores for n in inputs if alone[n] == alone.get(out))


def _cost(loop: Loop) -> int:
    kernel = loop.kernel
    each = sum(cost_of(node.op) for node in kernel.nodes) + len(kernel.stores) + 2 * len(kernel.reductions)
    # A short row takes as long as a whole vector.
    return math.prod(loop.shape[:-1]) * max(loop.shape[-1], 16) * each


def _partition(loop: Loop, threads: int) -> tuple[int, int]:
    """The axis to cut, and the length of the pieces."""
    shape = loop.shape
    wanted = min(_cost(loop) // _TASK_COST, _TASKS_PER_THREAD * threads)
    terms = math.prod(length for length, reduced in zip(shape, loop.reduced, strict=True) if reduced)
    if any(op == "sum" and loop.kernel.nodes[node].dtype == dtypes.float64 for op, _, node in loop.kernel.reductions):
        # No wider type hides the rounding of these, so a long chain of additions is cut in two levels.
        chain = terms // min(shape[-1], _BLOCK) if loop.reduced[-1] else terms
        if chain > _LONGEST_CHAIN:
            split = max(range(len(shape)), key=lambda axis: loop.reduced[axis] * shape[axis])
            return split, -(-shape[split] // math.isqrt(chain))
    if threads == 1 or wanted < 2:
        return 0, shape[0]

    def chunk(axis: int) -> int:
        # Each piece of a reduced axis costs a set of totals, and no two tasks share a vector or a cache line.
        pieces = max(1, min(wanted, terms // 16)) if loop.reduced[axis] else wanted
        unit = 64 if axis >= len(shape) - (2 if _is_transposed(loop) else 1) else 1
        return -(-shape[axis] // (pieces * unit)) * unit

    # The outermost axis that keeps the threads busy, or else the one that comes closest.
    split = max(range(len(shape)), key=lambda axis: min(shape[axis] / chunk(axis), wanted / 2))
    return split, chunk(split)


def _identity(op: str, dtype: DType) -> np.generic:
    lowest = 0 if op == "sum" or dtype.kind == "b" else -math.inf if dtype.kind == "f" else np.iinfo(dtype).min
    value: np.generic = dtype.type(lowest)
    return value


def _fill(totals: Buffer, value: np.generic) -> Loop:
    dtype, shape = totals.dtype, (totals.size,)
    kernel = Kernel((Operand(dtype, Stride.ONE, True),), (dtype,), (Node("scalar", dtype, (0,)),), (Store(0, 0),), ())
    return Loop(kernel, shape, (False,), (View(totals, Layout.dense(shape)),), (value,))


def _merge(op: str, totals: Buffer, parts: int, size: int, pitch: int) -> Loop:
    dtype, shape = totals.dtype, (parts - 1, size)
    operands = (Operand(dtype, Stride.ONE, False), Operand(dtype, Stride.ONE, True))
    kernel = Kernel(operands, (), (Node("load", dtype, (0,)),), (), (Reduction(op, 1, 0),))
    views = (View(totals, Layout(shape, (pitch, 1), pitch)), View(totals, Layout(shape, (0, 1))))
    return Loop(kernel, shape, (True, False), views, ())


def _cast(totals: Buffer, out: View) -> Loop:
    shape = out.layout.shape
    return lower(Group(shape, [Call("copy", (View(totals, Layout.dense(shape)),), out)]))
