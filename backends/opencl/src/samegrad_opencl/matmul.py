"""Plan a matrix product."""

import math

from samegrad.contract import Buffer, Call, Layout, Program, View
from samegrad.kit.codegen.grid import GridTarget, Launch, ceil_divide, make_launch, merge_axes
from samegrad.kit.codegen.grid_plan import plan_launches
from samegrad.kit.codegen.grid_source import definitions

from .templates import arithmetic_types, template

# Beyond this, one running total loses accuracy, and a small result would leave most of the device idle.
_LONGEST_DEPTH = 4096
_MOST_PARTIAL_PRODUCTS = 1 << 22


def plan_matmul(call: Call, target: GridTarget) -> list[Launch]:
    """The launch that computes a `matmul` call, and those of a sum if its inner axis is cut into parts."""
    x, y = call.inputs
    out = call.out
    depth, size = x.layout.shape[-1], out.layout.size
    parts = min(ceil_divide(depth, _LONGEST_DEPTH), _MOST_PARTIAL_PRODUCTS // size)
    if parts <= 1:
        return [_product(x, y, out, depth, target)]
    span = ceil_divide(depth, parts)
    shape = (ceil_divide(depth, span), *out.layout.shape)
    partial = Buffer(out.buffer.dtype, math.prod(shape))
    kept = Layout((1, *out.layout.shape), (0, *out.layout.strides), out.layout.offset)
    total = Call("sum", (View(partial, Layout.dense(shape)),), View(out.buffer, kept), ((0,),))
    summing = plan_launches(Program((), (total,)), target, general=True)
    product = _product(x, y, View(partial, Layout.dense(out.layout.shape)), span, target)
    return [product, *[step for step in summing if isinstance(step, Launch)]]


def _product(x: View, y: View, out: View, span: int, target: GridTarget) -> Launch:
    """Multiply each `span` of the inner axis by itself. The products follow each other in `out`'s buffer."""
    *batch, rows, columns = out.layout.shape
    depth, dtype = x.layout.shape[-1], out.buffer.dtype
    shape, (x_strides, y_strides, out_strides) = merge_axes(batch, [v.layout.strides[:-2] for v in (x, y, out)])
    stored, number = arithmetic_types(dtype)
    number_bytes = max(dtype.itemsize, 4)
    if target.group_size == 1:
        group_size, band, width = 1, 192, 64 // number_bytes
        panel_depth = min(256, target.local_bytes // 64)
        text = template("matmul_serial", stored=stored, number=number, width=width, depth=panel_depth)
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
