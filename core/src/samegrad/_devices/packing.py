"""Turn a call with any strides into calls in which only `copy` has them, for a device that is not `strided`."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..contract import Buffer, Call, DType, Layout, Program, Role, View
from .hook_arguments import SCATTERS, among, first_output, hook_arguments, mapped


class Step(NamedTuple):
    """A hook and its arguments, with a `View` for each array."""

    kernel: str
    arguments: tuple[Any, ...]


def pack_program(program: Program) -> Program:
    """The same program with its packing spelt out, so that the memory for it is planned with the rest."""
    calls = []
    for call in program.calls:
        given = hook_arguments(call.kernel, call.inputs, call.parameters, [call.out])
        for kernel, arguments in packed_steps(call.kernel, given):
            *views, out = among(arguments, View)
            own = kernel == call.kernel
            calls.append(Call(kernel, tuple(views), out, call.parameters if own else (), call.origin if own else ""))
    return Program(program.passed, tuple(calls))


def packed_steps(kernel: str, arguments: tuple[Any, ...]) -> Iterator[Step]:
    """The steps that have the effect of one call. The buffers that they add are temporaries and literals."""
    if kernel == "copy":
        yield Step(kernel, arguments)
    elif kernel == "gather" and _reach_in(arguments[0], arguments[1], arguments[2]):
        yield from _by_positions(kernel, arguments[0], arguments[1], arguments[2])
    elif kernel in SCATTERS and _reach_in(arguments[2], arguments[1], arguments[0]):
        yield from _by_positions(kernel, arguments[2], arguments[1], arguments[0])
    else:
        yield from _through_copies(kernel, arguments)


def _through_copies(kernel: str, arguments: tuple[Any, ...]) -> Iterator[Step]:
    split = first_output(kernel)
    # Equal views share a copy, so that a call in place stays in place.
    dense = {x: _dense(x) if x.layout.is_dense else _new(x.buffer.dtype, x.layout) for x in among(arguments, View)}
    only_written = split == len(arguments) - 1 and kernel not in SCATTERS
    for x in dict.fromkeys(among(arguments[:split] if only_written else arguments, View)):
        if dense[x].buffer is not x.buffer:
            yield Step("copy", (x, dense[x]))
    yield Step(kernel, mapped(arguments, View, dense.__getitem__))
    for x in among(arguments[split:], View):
        if dense[x].buffer is not x.buffer and not x.layout.repeats:
            yield Step("copy", (dense[x], x))


def _reach_in(table: View, indices: tuple[View, ...], rows: View) -> bool:
    """Whether to index a table where it lies, since packing all of it would cost more than the rows that are used."""
    low, high = table.layout.extent
    countable = high - low <= np.iinfo(indices[0].buffer.dtype).max
    return not table.layout.is_dense and rows.layout.size < table.layout.size and countable


def _by_positions(kernel: str, table: View, indices: tuple[View, ...], rows: View) -> Iterator[Step]:
    """Index single elements of the flat memory that the table spans."""
    shape, strides, offset = table.layout
    low, high = table.layout.extent
    dtype, count, width = indices[0].buffer.dtype, rows.layout.shape[0], math.prod(shape[len(indices) :])

    def constant(value: int, length: int) -> View:
        return View(Buffer(dtype, 1, Role.LITERAL, value), Layout((length,), (0,)))

    # Where the elements of the first row lie: each pass repeats those known so far, further along one axis.
    columns = Buffer(dtype, width)
    yield Step("copy", (constant(offset - low, 1), _run(columns, 0, 1)))
    done = 1
    for length, stride in reversed(list(zip(shape, strides, strict=True))[len(indices) :]):
        block = done
        while done < length * block:
            more = min(done, length * block - done)
            shift = constant(done // block * stride, more)
            yield from _through_copies("add", (_run(columns, 0, more), shift, _run(columns, done, more)))
            done += more

    positions, starts = _new(dtype, Layout.dense((count, width))), _run(Buffer(dtype, count), 0, count)
    yield Step("copy", (View(columns, Layout((count, width), (0, 1))), positions))
    for index, length, stride in zip(indices, shape, strides, strict=False):
        if length > 1:
            yield from _through_copies("multiply", (index, constant(stride, count), starts))
            across = View(starts.buffer, Layout((count, width), (1, 0)))
            yield from _through_copies("add", (positions, across, positions))

    dense = rows if rows.layout.is_dense else _new(rows.buffer.dtype, rows.layout)
    memory, flat = _run(table.buffer, low, high - low), _run(dense.buffer, dense.layout.offset, count * width)
    where = (_run(positions.buffer, 0, count * width),)
    if kernel != "gather" and dense is not rows:
        yield Step("copy", (rows, dense))
    yield Step(kernel, (memory, where, flat) if kernel == "gather" else (flat, where, memory))
    if kernel == "gather" and dense is not rows:
        yield Step("copy", (dense, rows))


def _dense(x: View) -> View:
    """With the strides that row-major order gives also to its axes of length 1."""
    return View(x.buffer, Layout.dense(x.layout.shape, x.layout.offset))


def _new(dtype: DType, like: Layout) -> View:
    return View(Buffer(dtype, like.size), Layout.dense(like.shape))


def _run(buffer: Buffer, start: int, length: int) -> View:
    return View(buffer, Layout((length,), (1,), start))
