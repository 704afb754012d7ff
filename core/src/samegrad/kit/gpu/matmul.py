"""Plan a matrix product."""

import math
from typing import NamedTuple

from ...contract import Buffer, Call, Layout, Program, View
from ..codegen.grid import GridTarget, Launch, ceil_divide, make_launch, merge_axes
from ..codegen.grid_plan import plan_launches
from ..codegen.grid_source import definitions
from .templates import arithmetic_types, template

# Beyond this, one running total loses accuracy.
_LONGEST_DEPTH = 4096
_SHORTEST_DEPTH = 256
_MOST_PARTIAL_PRODUCTS = 1 << 22
# With fewer outputs than this for each work-item that a GPU can run, the tiles leave much of it idle.
_OUTPUTS_PER_ITEM = 2
_SMALL_PRODUCT = 1 << 16


class ProductKernel(NamedTuple):
    """A template that takes the geometry of `_product`. A work-group computes `band` rows by `width` columns."""

    text: str
    group_size: int
    band: int
    width: int


def tiled_kernel(out: View, target: GridTarget) -> ProductKernel:
    """The kernel for GPUs, with tiles that suit a product like `out`."""
    dtype = out.buffer.dtype
    stored, number = arithmetic_types(dtype)
    side = min(16 if max(out.layout.shape[-2:]) > 32 else 8, 1 << (target.group_size.bit_length() - 1) // 2)
    depth = next(n for n in (16, 8, 4, 1) if 2 * n * (4 * side + 1) * max(dtype.itemsize, 4) <= target.local_bytes)
    multiply_add = f"sg_multiply_add_{number}(a, b, c)" if dtype.kind == "f" else "((a) * (b) + (c))"
    text = template(
        "matmul_tiled", target.syntax, stored=stored, number=number, side=side, depth=depth, multiply_add=multiply_add
    )
    return ProductKernel(text, side * side, 4 * side, 4 * side)


def plan_matmul(call: Call, target: GridTarget, kernel: ProductKernel) -> list[Launch]:
    """The launches that compute a `matmul` call."""
    x, y = call.inputs
    out = call.out
    if has_long_vector(call):
        return _with_vector(x, y, out, target)
    depth, size = x.layout.shape[-1], out.layout.size
    busy = min(depth // _SHORTEST_DEPTH, target.parallelism * _OUTPUTS_PER_ITEM // size) if target.group_size > 1 else 1
    span = part_depth(call, busy)
    if span == depth:
        return [_product(x, y, out, depth, target, kernel)]
    partial, total = plan_total(ceil_divide(depth, span), out, target)
    return [_product(x, y, View(partial, Layout.dense(out.layout.shape)), span, target, kernel), *total]


def has_long_vector(call: Call) -> bool:
    """Whether the product has one row or one column, and is large enough to be run as a reduction."""
    out = call.out.layout
    return 1 in out.shape[-2:] and out.size * call.inputs[0].layout.shape[-1] >= _SMALL_PRODUCT


def part_depth(call: Call, wanted: int = 1) -> int:
    """How much of the inner axis to multiply at a time, for `wanted` parts or as many as accuracy needs."""
    depth = call.inputs[0].layout.shape[-1]
    parts = min(max(wanted, ceil_divide(depth, _LONGEST_DEPTH)), _MOST_PARTIAL_PRODUCTS // call.out.layout.size)
    return ceil_divide(depth, max(parts, 1))


def plan_total(parts: int, out: View, target: GridTarget) -> tuple[Buffer, list[Launch]]:
    """A buffer for so many dense partial products, one after the other, and the launches that sum them into `out`."""
    shape = (parts, *out.layout.shape)
    partial = Buffer(out.buffer.dtype, math.prod(shape))
    total = Call("sum", (View(partial, Layout.dense(shape)),), _with_axis(out, 0, 1), ((0,),))
    return partial, _fused((total,), target, general=True)


def _with_vector(x: View, y: View, out: View, target: GridTarget) -> list[Launch]:
    """A tile would be nearly empty and no value is used twice, so this is a fused sum of products."""
    *batch, rows, columns = out.layout.shape
    at = len(batch)
    x, y = _with_axis(x, at + 2, columns), _with_axis(y, at, rows)
    terms = View(Buffer(out.buffer.dtype, x.layout.size), Layout.dense(x.layout.shape))
    calls = (Call("multiply", (x, y), terms), Call("sum", (terms,), _with_axis(out, at + 1, 1), ((at + 1,),)))
    return _fused(calls, target, general=False)


def _with_axis(view: View, at: int, length: int) -> View:
    """The view repeated along a new axis."""
    shape, strides, offset = view.layout
    return View(view.buffer, Layout((*shape[:at], length, *shape[at:]), (*strides[:at], 0, *strides[at:]), offset))


def _fused(calls: tuple[Call, ...], target: GridTarget, *, general: bool) -> list[Launch]:
    return [step for step in plan_launches(Program((), calls), target, general=general) if isinstance(step, Launch)]


def _product(x: View, y: View, out: View, span: int, target: GridTarget, kernel: ProductKernel) -> Launch:
    """Multiply each `span` of the inner axis by itself. The products follow each other in `out`'s buffer."""
    *batch, rows, columns = out.layout.shape
    depth, dtype = x.layout.shape[-1], out.buffer.dtype
    shape, (x_strides, y_strides, out_strides) = merge_axes(batch, [v.layout.strides[:-2] for v in (x, y, out)])
    text, group_size, band, width = kernel
    parts, row_blocks, column_blocks = ceil_divide(depth, span), ceil_divide(rows, band), ceil_divide(columns, width)
    geometry: dict[str, int | tuple[int, ...]] = {
        "rows": rows,
        "columns": columns,
        "depth": depth,
        "band": band,
        "span": span,
        "parts": parts,
        "row_blocks": row_blocks,
        "column_blocks": column_blocks,
        "x_row": x.layout.strides[-2],
        "x_depth": x.layout.strides[-1],
        "y_depth": y.layout.strides[-2],
        "y_column": y.layout.strides[-1],
        "out_row": out.layout.strides[-2],
        "out_column": out.layout.strides[-1],
        "out_part": out.layout.size,
        "rank": len(shape),
        "shape": shape,
        "x_strides": x_strides,
        "y_strides": y_strides,
        "out_strides": out_strides,
    }
    needs = definitions(target.syntax, [dtype])
    groups = math.prod(shape) * parts * row_blocks * column_blocks
    return make_launch(
        target,
        f"matmul_{arithmetic_types(dtype)[0]}",
        text,
        (x, y, out),
        geometry,
        groups,
        needs=needs,
        group_size=group_size,
    )
