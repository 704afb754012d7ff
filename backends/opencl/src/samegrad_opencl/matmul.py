"""Plan a matrix product."""

import math

from samegrad.contract import Buffer, Call, Layout, Program, View
from samegrad.kit.codegen.grid import GridTarget, Launch, ceil_divide, make_launch, merge_axes
from samegrad.kit.codegen.grid_plan import plan_launches
from samegrad.kit.codegen.grid_source import definitions

from .templates import arithmetic_types, template

# Beyond this, one running total loses accuracy.
_LONGEST_DEPTH = 4096
_SHORTEST_DEPTH = 256
_MOST_PARTIAL_PRODUCTS = 1 << 22
# With fewer outputs than this for each work-item that a GPU can run, the tiles leave much of it idle.
_OUTPUTS_PER_ITEM = 2
_SMALL_PRODUCT = 1 << 16
# A panel is 64 bytes wide, so this much of it stays in a CPU's first cache.
_PANEL_DEPTH = 256


def plan_matmul(call: Call, target: GridTarget) -> list[Launch]:
    """The launches that compute a `matmul` call."""
    x, y = call.inputs
    out = call.out
    depth, size = x.layout.shape[-1], out.layout.size
    if 1 in out.layout.shape[-2:] and size * depth >= _SMALL_PRODUCT:
        return _with_vector(x, y, out, target)
    parts = ceil_divide(depth, _LONGEST_DEPTH)
    if target.group_size > 1:
        parts = max(parts, min(depth // _SHORTEST_DEPTH, target.parallelism * _OUTPUTS_PER_ITEM // size))
    parts = min(parts, _MOST_PARTIAL_PRODUCTS // size)
    if parts <= 1:
        return [_product(x, y, out, depth, target)]
    span = ceil_divide(depth, parts)
    shape = (ceil_divide(depth, span), *out.layout.shape)
    partial = Buffer(out.buffer.dtype, math.prod(shape))
    total = Call("sum", (View(partial, Layout.dense(shape)),), _with_axis(out, 0, 1), ((0,),))
    product = _product(x, y, View(partial, Layout.dense(out.layout.shape)), span, target)
    return [product, *_fused((total,), target, general=True)]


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


def _product(x: View, y: View, out: View, span: int, target: GridTarget) -> Launch:
    """Multiply each `span` of the inner axis by itself. The products follow each other in `out`'s buffer."""
    *batch, rows, columns = out.layout.shape
    depth, dtype = x.layout.shape[-1], out.buffer.dtype
    shape, (x_strides, y_strides, out_strides) = merge_axes(batch, [v.layout.strides[:-2] for v in (x, y, out)])
    stored, number = arithmetic_types(dtype)
    number_bytes = max(dtype.itemsize, 4)
    if target.group_size == 1:
        group_size, band, width = 1, 192, 64 // number_bytes
        text = template("matmul_serial", stored=stored, number=number, width=width, depth=_PANEL_DEPTH)
    else:
        side = min(16 if max(rows, columns) > 32 else 8, 1 << (target.group_size.bit_length() - 1) // 2)
        group_size, band, width = side * side, 4 * side, 4 * side
        tile_depth = next(n for n in (16, 8, 4, 1) if 2 * n * (width + 1) * number_bytes <= target.local_bytes)
        text = template("matmul_tiled", stored=stored, number=number, side=side, depth=tile_depth)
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
        target, f"matmul_{stored}", text, (x, y, out), geometry, groups, needs=needs, group_size=group_size
    )
