"""Lay out each step as the words of its C struct."""

import functools
import math
import sys
from typing import NamedTuple, TypeAlias

import numpy as np

from samegrad.contract import Buffer, Call, DType, View, dtypes
from samegrad.contract.optional import WINDOW_KERNELS
from samegrad.kit.codegen.sweep_source import CFunction
from samegrad.kit.codegen.sweeps import Sweep
from samegrad.kit.views import temporary, transposed

from .libraries import Routine, hand_written
from .tiling import Method, Sides, tile
from .toolchain import Unit

# What is worth handing to another thread: a few microseconds of copying.
_TASK_BYTES = 1 << 16
_TASKS_PER_THREAD = 4

Field: TypeAlias = int | View | CFunction
"""A word, the `Address` of a view's first element, or the address of a function."""


class Step(NamedTuple):
    """`routine` is called for each task, with the fields. `in_place` pairs outputs with inputs they may overwrite."""

    routine: Routine
    tasks: int
    fields: list[Field]
    in_place: tuple[tuple[Buffer, Buffer], ...] = ()


@functools.cache
def runner_unit() -> Unit:
    return hand_written("pool.c", "runner.c", flags=("-D_GNU_SOURCE",))


@functools.cache
def _indexing_unit() -> Unit:
    return hand_written("indexing.c", flags=("-O1",))  # as fast as with more, and built in half the time


@functools.cache
def _matmul_unit(dtype: DType) -> Unit:
    # Only here may a product and a sum become one instruction: no eager kernel fixes a matmul's roundings.
    files = "vectors.h", "packing.c", "tiles.c", "few_rows.c", "matmul.c"
    return hand_written(*files, definitions=f"typedef f{8 * dtype.itemsize} real;", flags=("-ffp-contract=fast",))


def encode(step: Sweep | Call, threads: int) -> list[Step]:
    """The steps of the runner that do what was planned."""
    if isinstance(step, Sweep):
        return [_sweep(step)]
    if step.kernel == "matmul":
        return _matmul(step, threads)
    if step.kernel == "check_index":
        return [_check_index(step)]
    if step.kernel in WINDOW_KERNELS:
        from .windows import encode_windows  # which builds on this module

        return encode_windows(step, threads)
    return _rows(step, threads)


def as_word(value: np.generic) -> int:
    """The word that has the value at its lowest address."""
    return int.from_bytes(value.tobytes().ljust(8, b"\0"), sys.byteorder, signed=True)


def _sweep(sweep: Sweep) -> Step:
    fields: list[Field] = [sweep.function, len(sweep.shape), len(sweep.views), sweep.split, sweep.chunk, sweep.band]
    fields.append(len(sweep.staged))
    for n, (view, task_stride) in enumerate(zip(sweep.views, sweep.task_strides, strict=True)):
        fields += view, task_stride * view.buffer.dtype.itemsize, int(sweep.staged.get(n, 0))
    fields += sweep.shape
    for strides in zip(*map(_byte_strides, sweep.views), strict=True):
        fields += strides
    fields += map(as_word, sweep.scalars)
    pairs = [(sweep.views[out], sweep.views[x]) for out, x in sweep.in_place]
    in_place = tuple([(out.buffer, x.buffer) for out, x in pairs if out.layout == x.layout])
    return Step(Routine(runner_unit(), "sg_sweep"), sweep.tasks, fields, in_place)


def _check_index(call: Call) -> Step:
    (index,), (size, wrap) = call.inputs, call.parameters
    fields: list[Field] = [index, call.out, size, int(wrap)]
    axes, lines, words = _axes(index, 0, call.out, 0)
    return Step(Routine(_indexing_unit(), "sg_check_index"), 1, [*fields, axes, lines, *words])


def _rows(call: Call, threads: int) -> list[Step]:
    first, *indices = call.inputs
    indexed, listed = (first, call.out) if call.kernel == "gather" else (call.out, first)
    count, item_size = listed.layout.shape[0], listed.buffer.dtype.itemsize
    work = listed.layout.size * item_size + 32 * count  # finding a row costs about as much as copying 32 bytes
    chunk = count if call.kernel == "scatter" else -(-count // task_count(work // _TASK_BYTES, threads))
    links, table_bits = listed, 0
    if call.kernel == "scatter_add":
        distinct = min(count, math.prod(indexed.layout.shape[: len(indices)]))
        table_bits = (3 * distinct).bit_length()
        links = temporary(dtypes.int64, (2 * count + (1 << table_bits),))
    axes, lines, words = _axes(indexed, len(indices), listed, 1)
    fields: list[Field] = [indexed, listed, count, chunk, _byte_strides(listed)[0], item_size, links, table_bits]
    fields += len(indices), axes, lines
    for index, indexed_stride in zip(indices, _byte_strides(indexed), strict=False):
        fields += index, _byte_strides(index)[0], indexed_stride
    fields += words
    step = Step(Routine(_indexing_unit(), f"sg_{call.kernel}"), -(-count // chunk), fields)
    return [Step(Routine(_indexing_unit(), "sg_link_repeats"), 1, fields), step] if table_bits else [step]


def _axes(x: View, x_from: int, y: View, y_from: int) -> tuple[int, int, list[int]]:
    """Walk the trailing axes of two views: the number of axes, the number of lines, and each `Axis`."""
    found = zip(x.layout.shape[x_from:], _byte_strides(x)[x_from:], _byte_strides(y)[y_from:], strict=True)
    axes: list[tuple[int, int, int]] = []
    for length, x_stride, y_stride in sorted(found, key=lambda axis: abs(axis[1]) + abs(axis[2]), reverse=True):
        if length > 1:
            merges = axes and axes[-1][1:] == (length * x_stride, length * y_stride)
            axes.append((length * axes.pop()[0] if merges else length, x_stride, y_stride))
    axes = axes or [(1, x.buffer.dtype.itemsize, y.buffer.dtype.itemsize)]
    return len(axes), math.prod(axis[0] for axis in axes[:-1]), [word for axis in axes for word in axis]


def _matmul(call: Call, threads: int) -> list[Step]:
    (x, y), out = call.inputs, call.out
    dtype = out.buffer.dtype
    *batch, rows, depth = x.layout.shape
    matrices, sides = math.prod(batch), Sides(rows, depth, y.layout.shape[-1])
    plan = tile(matrices, sides, tuple([view.layout.strides[-2:] for view in (x, y, out)]), dtype.itemsize, threads)
    if plan.transposed:
        x, y, out, sides = transposed(y), transposed(x), transposed(out), Sides(*sides[::-1])
    pieces = matrices * math.prod(plan.counts)
    tasks = -(-pieces // plan.chunk)
    scratch = plan.y_scratch + plan.other_scratch  # whole cache lines
    # Tiles that come back to a scattered output again and again are better off with a dense one.
    returns = plan.method < Method.BY_COLUMNS and sides.depth > 4 * plan.block_depth
    in_parts = plan.counts.depth > 1 or (returns and out.layout.strides[-1] != 1)
    parts_size = plan.counts.depth * out.layout.size if in_parts else 1

    fields: list[Field] = []
    for view in (x, y, out):
        fields += view, *view.layout.strides[-2:]
    fields += *sides, plan.method, plan.block_depth, plan.block_columns, *plan.piece, *plan.counts
    fields += pieces, plan.chunk
    memory = temporary(dtype, (max(1, scratch * min(tasks, threads)),))
    fields += memory, scratch * dtype.itemsize, plan.y_scratch
    fields += in_parts, temporary(dtype, (parts_size,)) if in_parts else memory, len(batch)
    for axis, length in enumerate(batch):
        fields += length, x.layout.strides[axis], y.layout.strides[axis], out.layout.strides[axis]
    steps = [Step(Routine(_matmul_unit(dtype), "sg_matmul"), tasks, fields)]
    if in_parts:
        adders = min(threads, task_count(parts_size * dtype.itemsize // _TASK_BYTES, threads))
        steps.append(Step(Routine(_matmul_unit(dtype), "sg_add_parts"), adders, fields))
    return steps


def task_count(worthwhile: int, threads: int) -> int:
    """How many tasks to make of work that would repay so many."""
    return 1 if threads == 1 else max(1, min(worthwhile, _TASKS_PER_THREAD * threads))


def _byte_strides(view: View) -> list[int]:
    size = view.buffer.dtype.itemsize
    return [stride * size for stride in view.layout.strides]
