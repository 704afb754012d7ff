"""Make and rearrange the views of a program, as planners do."""

import math
from collections.abc import Sequence

from ..contract import Buffer, Call, DType, Layout, Role, Shape, View


def temporary(dtype: DType, shape: Shape) -> View:
    """A new dense one."""
    return View(Buffer(dtype, math.prod(shape)), Layout.dense(shape))


def filled_like(view: View, value: float) -> View:
    """A literal with the dtype and the shape of the view."""
    shape = view.layout.shape
    return View(Buffer(view.buffer.dtype, 1, Role.LITERAL, value), Layout(shape, (0,) * len(shape)))


def permuted(view: View, axes: Sequence[int]) -> View:
    """The view with its axes in that order."""
    shape, strides, offset = view.layout
    return View(view.buffer, Layout(tuple([shape[n] for n in axes]), tuple([strides[n] for n in axes]), offset))


def transposed(view: View) -> View:
    """The view with its last two axes exchanged."""
    (*batch, rows, columns), (*strides, down, across), offset = view.layout
    return View(view.buffer, Layout((*batch, columns, rows), (*strides, across, down), offset))


def with_axis(view: View, at: int, length: int) -> View:
    """The view repeated along a new axis."""
    shape, strides, offset = view.layout
    return View(view.buffer, Layout((*shape[:at], length, *shape[at:]), (*strides[:at], 0, *strides[at:]), offset))


def as_sum_of_products(matmul: Call) -> tuple[Call, Call]:
    """A `multiply` and a `sum` with the effect of the call. Fused, they never store the products."""
    (x, y), out = matmul.inputs, matmul.out
    *batch, rows, columns = out.layout.shape
    at = len(batch)
    x, y = with_axis(x, at + 2, columns), with_axis(y, at, rows)
    products = temporary(out.buffer.dtype, x.layout.shape)
    return Call("multiply", (x, y), products), Call("sum", (products,), with_axis(out, at + 1, 1), ((at + 1,),))


def merge_axes(shape: Sequence[int], strides: Sequence[Sequence[int]]) -> tuple[Shape, list[tuple[int, ...]]]:
    """Drop the axes of length 1, and merge neighbours that each set of strides runs through. The order is kept."""
    axes: list[tuple[int, list[int]]] = []
    for length, *column in zip(shape, *strides, strict=True):
        if length == 1:
            continue
        if axes and axes[-1][1] == [length * stride for stride in column]:
            length *= axes.pop()[0]
        axes.append((length, column))
    return tuple(length for length, _ in axes), [tuple(column[n] for _, column in axes) for n in range(len(strides))]
