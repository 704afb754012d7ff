"""The kernels that matrix products and convolutions share, and how their work is cut up."""

from collections.abc import Sequence
from typing import NamedTuple

from ...contract import Buffer, Call, DType, Layout, Program, View
from ..codegen.expressions import definitions
from ..codegen.grid import Geometry, GridTarget, Launch, ceil_divide, make_launch
from ..codegen.grid_plan import plan_launches
from ..views import merge_axes, permuted, temporary, with_axis
from .templates import arithmetic_types, template

# Beyond this, one running total loses accuracy.
_LONGEST_DEPTH = 4096
_SHORTEST_DEPTH = 256
_MOST_PARTIAL_PRODUCTS = 1 << 22
# With fewer outputs than this for each work-item that a GPU can run, the tiles leave much of it idle.
_OUTPUTS_PER_ITEM = 2
# In multiplications. Smaller products share one kernel, whatever their shapes and strides.
_LARGE_PRODUCT = 1 << 24
# A compute unit holds about an eighth of its work-items when each has 64 totals.
_CROWDING = 8

_SERIAL_BAND = 192
# A panel is 64 bytes wide, so this much of it stays in a CPU's first cache.
_PANEL_DEPTH = 256
_VECTOR_STEMS = {"f32": "float", "f64": "double", "u8": "uchar", "u16": "ushort", "u32": "uint", "u64": "ulong"}


class Product(NamedTuple):
    """A batch of products. `x_by_depth` and `y_by_depth` say which operands are denser along the inner axis."""

    dtype: DType
    batch: int
    rows: int
    depth: int
    columns: int
    x_by_depth: bool
    y_by_depth: bool


class _Kernel(NamedTuple):
    """A work-group computes `band` rows by `width` columns."""

    text: str
    group_size: int
    band: int
    width: int


def part_depth(depth: int, outputs: int, wanted: int = 1) -> int:
    """How much of the inner axis to multiply at a time, for `wanted` parts or as many as accuracy needs."""
    parts = min(max(wanted, ceil_divide(depth, _LONGEST_DEPTH)), _MOST_PARTIAL_PRODUCTS // outputs)
    return ceil_divide(depth, max(parts, 1))


def plan_parts(depth: int, out: View, target: GridTarget) -> tuple[int, View, list[Launch]]:
    """The length of a part of the inner axis, where the first part's product goes, and what then fills `out`."""
    size = out.layout.size
    busy = min(depth // _SHORTEST_DEPTH, target.parallelism * _OUTPUTS_PER_ITEM // size) if target.group_size > 1 else 1
    span = part_depth(depth, size, busy)
    if span == depth:
        return span, out, []
    # The partial products lie in the order of `out`, so that their sum runs through memory.
    shape, strides, _ = out.layout
    order = sorted(range(len(shape)), key=lambda axis: -abs(strides[axis]))
    ordered = permuted(out, order)
    partial, total = plan_total(ceil_divide(depth, span), ordered, target)
    dense = Layout.dense(ordered.layout.shape).strides
    return span, View(partial, Layout(shape, tuple(dense[order.index(axis)] for axis in range(len(shape))))), total


def plan_total(parts: int, out: View, target: GridTarget) -> tuple[Buffer, list[Launch]]:
    """A buffer for so many dense partial products, one after the other, and the launches that sum them into `out`."""
    partial = temporary(out.buffer.dtype, (parts, *out.layout.shape))
    total = Call("sum", (partial,), with_axis(out, 0, 1), ((0,),))
    return partial.buffer, launches_of((total,), target, general=True)


def launches_of(calls: tuple[Call, ...], target: GridTarget, *, general: bool) -> list[Launch]:
    """Those of elementwise and reducing calls, fused."""
    return [step for step in plan_launches(Program((), calls), target, general=general) if isinstance(step, Launch)]


def plan_tiles(
    product: Product,
    views: Sequence[View],
    leading: int,
    span: int,
    places: Geometry,
    target: GridTarget,
    table: Buffer | None = None,
) -> Launch:
    """Multiply each `span` of the inner axis by itself. The products follow each other in the output's buffer.

    `views` are the two operands and the output, whose first so many axes are the batch. `places` has `x_row`,
    `out_row` and what `operands_strided.c` reads or, with a `table`, what `operands_windowed.c` reads.
    """
    x, y, out = views
    shape, strides = merge_axes(out.layout.shape[:leading], [view.layout.strides[:leading] for view in views])
    parts = ceil_divide(product.depth, span)
    macros = ("window_entries", "operands_windowed") if table else ("operands_strided",)
    operands = {
        "operands": "".join(template(name, target.syntax) for name in macros),
        "table": f"{target.syntax.in_global}const i64 *{target.syntax.restrict}table, " if table else "",
    }
    if target.group_size == 1:
        kernel = _serial_kernel(product.dtype, target, operands)
    else:
        kernel = _tiled_kernel(product, parts, target, operands)
    row_blocks, column_blocks = ceil_divide(product.rows, kernel.band), ceil_divide(product.columns, kernel.width)
    geometry = {
        "rows": product.rows,
        "columns": product.columns,
        "depth": product.depth,
        "band": kernel.band,
        "span": span,
        "parts": parts,
        "row_blocks": row_blocks,
        "column_blocks": column_blocks,
        "x_by_depth": int(product.x_by_depth),
        "y_by_depth": int(product.y_by_depth),
        **places,
        "out_part": out.layout.size,
        "rank": len(shape),
        "shape": shape,
        **dict(zip(("x_strides", "y_strides", "out_strides"), strides, strict=True)),
    }
    return make_launch(
        target,
        f"{'convolution' if table else 'matmul'}_{arithmetic_types(product.dtype)[0]}",
        kernel.text,
        (x, y, table, out) if table else views,
        geometry,
        product.batch * parts * row_blocks * column_blocks,
        needs=definitions(target.syntax.dialect, [product.dtype]),
        group_size=kernel.group_size,
        residents=2,  # so that one works while the other waits at a barrier
    )


def _serial_kernel(dtype: DType, target: GridTarget, operands: dict[str, str]) -> _Kernel:
    stored, number = arithmetic_types(dtype)
    width = 64 // max(dtype.itemsize, 4)
    sizes = {"width": width, "depth": _PANEL_DEPTH}
    vectors = {"vector": f"{_VECTOR_STEMS[number]}{width}", "stored_vector": f"{_VECTOR_STEMS[stored]}{width}"}
    text = template("product_serial", target.syntax, stored=stored, number=number, **vectors, **sizes, **operands)
    return _Kernel(text, 1, _SERIAL_BAND, width)


def _tiled_kernel(product: Product, parts: int, target: GridTarget, operands: dict[str, str]) -> _Kernel:
    stored, number = arithmetic_types(product.dtype)
    word = max(product.dtype.itemsize, 4)
    side = min(16 if max(product.rows, product.columns) > 32 else 8, 1 << (target.group_size.bit_length() - 1) // 2)
    rows = columns = 4
    directions: list[str | int] = ["g.x_by_depth", "g.y_by_depth"]
    large = product.batch * product.rows * product.depth * product.columns >= _LARGE_PRODUCT
    if large:
        directions = [int(product.x_by_depth), int(product.y_by_depth)]
        rows = 2 if product.rows <= 2 * side else 4
        # More totals in a work-item need fewer reads of local memory for each, but make fewer work-items.
        tall, wide = (8 if product.rows > 4 * side else rows), (8 if product.columns > 4 * side else columns)
        tiles = (
            product.batch * parts * ceil_divide(product.rows, tall * side) * ceil_divide(product.columns, wide * side)
        )
        if word == 4 and tiles * side * side * _CROWDING >= target.parallelism:
            rows, columns = tall, wide
    deepest = min(2 * side, 8 if rows * columns > 16 else 16)
    depth = next(
        n for n in (16, 8, 4, 2, 1) if n <= deepest and n * ((rows + columns) * side + 8) * word <= target.local_bytes
    )
    text = template(
        "product_tiled",
        target.syntax,
        stored=stored,
        number=number,
        side=side,
        rows=rows,
        columns=columns,
        depth=depth,
        x_by_depth=directions[0],
        y_by_depth=directions[1],
        unroll="#pragma unroll" if large else "#pragma unroll 1",
        multiply_add=f"sg_multiply_add_{number}(a, b, c)" if product.dtype.kind == "f" else "((a) * (b) + (c))",
        **operands,
    )
    return _Kernel(text, side * side, rows * side, columns * side)
