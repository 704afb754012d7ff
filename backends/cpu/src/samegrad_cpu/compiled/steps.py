"""Lay out each step as the words of its C struct."""

import functools
import math
import sys
from typing import NamedTuple, TypeAlias

import numpy as np

from samegrad.contract import Buffer, Call, DType, Layout, View, dtypes
from samegrad.kit.codegen.sweep_source import CFunction
from samegrad.kit.codegen.sweeps import Sweep

from .libraries import Routine, hand_written
from .toolchain import Unit

# What is worth handing to another thread: a few microseconds of each.
_TASK_BYTES = 1 << 16
_TASK_PRODUCTS = 1 << 18
_TASKS_PER_THREAD = 4

# The tiles of a matmul are multiples of the rows and the bytes that matmul.c holds in registers, on every target.
_PANEL_ROWS, _PANEL_BYTES = 6, 256
# The packed part of y, and the next part on its way in, fit the second cache of a recent processor.
_TILE_DEPTH, _BLOCK_BYTES = 256, 1 << 18

Field: TypeAlias = int | View | CFunction
"""A word, the `Address` of a view's first element, or the address of a function."""


class Step(NamedTuple):
    """`routine` is called for each task, with the fields."""

    routine: Routine
    tasks: int
    fields: list[Field]


@functools.cache
def runner_unit() -> Unit:
    return hand_written("pool.c", "runner.c")


@functools.cache
def _indexing_unit() -> Unit:
    return hand_written("indexing.c")


@functools.cache
def _matmul_unit(dtype: DType) -> Unit:
    # Only here may a product and a sum become one instruction: no eager kernel fixes a matmul's roundings.
    return hand_written("matmul.c", definitions=f"typedef f{8 * dtype.itemsize} real;", flags=("-ffp-contract=fast",))


def encode(step: Sweep | Call, threads: int) -> list[Step]:
    """The steps of the runner that do what was planned."""
    if isinstance(step, Sweep):
        return [_sweep(step)]
    if step.kernel == "matmul":
        return [_matmul(step, threads)]
    if step.kernel == "check_index":
        return [_check_index(step)]
    return _rows(step, threads)


def as_word(value: np.generic) -> int:
    """The word that has the value at its lowest address."""
    return int.from_bytes(value.tobytes().ljust(8, b"\0"), sys.byteorder, signed=True)


def _sweep(sweep: Sweep) -> Step:
    fields: list[Field] = [sweep.function, len(sweep.shape), len(sweep.views), sweep.split, sweep.chunk, sweep.band]
    for view, task_stride in zip(sweep.views, sweep.task_strides, strict=True):
        fields += view, task_stride * view.buffer.dtype.itemsize
    fields += sweep.shape
    for strides in zip(*map(_byte_strides, sweep.views), strict=True):
        fields += strides
    fields += map(as_word, sweep.scalars)
    return Step(Routine(runner_unit(), "sg_sweep"), sweep.tasks, fields)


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
    chunk = count if call.kernel == "scatter" else -(-count // _task_count(work // _TASK_BYTES, threads))
    links, table_bits = listed, 0
    if call.kernel == "scatter_add":
        distinct = min(count, math.prod(indexed.layout.shape[: len(indices)]))
        table_bits = (3 * distinct).bit_length()
        links = _scratch(dtypes.int64, 2 * count + (1 << table_bits))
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


def _matmul(call: Call, threads: int) -> Step:
    (x, y), out = call.inputs, call.out
    if abs(out.layout.strides[-2]) < abs(out.layout.strides[-1]):  # vectors run along the rows of the output
        x, y, out = _transposed(y), _transposed(x), _transposed(out)
    dtype = out.buffer.dtype
    *batch, rows, depth = x.layout.shape
    columns, matrices = y.layout.shape[-1], math.prod(batch)
    tasks = _task_count(matrices * rows * depth * max(columns, 16) // _TASK_PRODUCTS, threads)
    tile_depth = _piece(depth, -(-depth // _TILE_DEPTH), 16)
    tile_rows, tile_columns = _tile(rows, columns, tile_depth, dtype, -(-tasks // matrices))
    tiles = matrices * -(-rows // tile_rows) * -(-columns // tile_columns)
    chunk = max(1, tiles // tasks) if tasks > 1 else tiles
    tasks = -(-tiles // chunk)
    scratch = tile_depth * (tile_columns + _PANEL_ROWS)  # whole cache lines, as the depth is a multiple of 16

    fields: list[Field] = []
    for view in (x, y, out):
        fields += view, *view.layout.strides[-2:]
    fields += rows, depth, columns, tile_rows, tile_depth, tile_columns, tiles, chunk
    fields += _scratch(dtype, scratch * min(tasks, threads)), scratch * dtype.itemsize, len(batch)
    for axis, length in enumerate(batch):
        fields += length, x.layout.strides[axis], y.layout.strides[axis], out.layout.strides[axis]
    return Step(Routine(_matmul_unit(dtype), "sg_matmul"), tasks, fields)


def _tile(rows: int, columns: int, depth: int, dtype: DType, wanted: int) -> tuple[int, int]:
    """The sides of about `wanted` tiles, or of more if the packed part of y would be too large."""
    panel = _PANEL_BYTES // dtype.itemsize
    down, across = 1, -(-columns // max(panel, _BLOCK_BYTES // (depth * _PANEL_BYTES) * panel))
    while down * across < wanted:
        # Each tile packs its part of y but mostly just reads its part of x, so tall tiles cost less than wide ones.
        if columns >= 2 * panel * across and 2 * columns * down >= rows * across:
            across *= 2
        elif rows >= 4 * _PANEL_ROWS * down:
            down *= 2
        else:
            break
    return _piece(rows, down, _PANEL_ROWS), _piece(columns, across, panel)


def _task_count(worthwhile: int, threads: int) -> int:
    return 1 if threads == 1 else max(1, min(worthwhile, _TASKS_PER_THREAD * threads))


def _piece(length: int, pieces: int, unit: int) -> int:
    """The least multiple of `unit` of which that many pieces cover the length."""
    return -(-length // (pieces * unit)) * unit


def _transposed(view: View) -> View:
    (*batch, rows, columns), (*strides, row, column), offset = view.layout
    return View(view.buffer, Layout((*batch, columns, rows), (*strides, column, row), offset))


def _scratch(dtype: DType, size: int) -> View:
    return View(Buffer(dtype, size), Layout.dense((size,)))


def _byte_strides(view: View) -> list[int]:
    size = view.buffer.dtype.itemsize
    return [stride * size for stride in view.layout.strides]
