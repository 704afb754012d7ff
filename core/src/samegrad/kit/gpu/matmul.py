"""Plan a matrix product."""

import math

from ...contract import Call
from ..codegen.grid import GridTarget, Launch
from ..views import as_sum_of_products
from .products import Product, launches_of, plan_parts, plan_tiles

_SMALL_PRODUCT = 1 << 16


def plan_matmul(call: Call, target: GridTarget) -> list[Launch]:
    """The launches that compute a `matmul` call."""
    x, y = call.inputs
    if has_long_vector(call):  # a tile would be nearly empty, and no value is used twice
        return launches_of(as_sum_of_products(call), target, general=False)
    *batch, rows, depth = x.layout.shape
    span, out, total = plan_parts(depth, call.out, target)
    (x_row, x_depth), (y_depth, y_column), (out_row, out_column) = [view.layout.strides[-2:] for view in (x, y, out)]
    by_depth = abs(x_depth) <= abs(x_row), abs(y_depth) < abs(y_column)
    product = Product(out.buffer.dtype, math.prod(batch), rows, depth, out.layout.shape[-1], *by_depth)
    places = {"x_row": x_row, "x_depth": x_depth, "y_depth": y_depth, "y_column": y_column}
    places |= {"out_row": out_row, "out_column": out_column}
    return [plan_tiles(product, (x, y, out), len(batch), span, places, target), *total]


def has_long_vector(call: Call) -> bool:
    """Whether the product has one row or one column, and is large enough to be run as a reduction."""
    out = call.out.layout
    return 1 in out.shape[-2:] and out.size * call.inputs[0].layout.shape[-1] >= _SMALL_PRODUCT
