"""Plan gathers and scatters, and the checks of their indices.

A gather or a scatter moves slices between a *list*, whose first axis follows the indices, and a *table*, whose
leading axes they index. The indices become one *key* per slice, which times a scale is its offset in the table.
A scatter sorts the keys, so that one work-item owns each element that is written.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...contract import Buffer, Call, DType, Layout, Role, Shape, View, dtypes
from ..codegen.expressions import definitions
from ..codegen.grid import GridTarget, Launch, make_launch, power_of_two_above, tile
from ..codegen.grid_reduction_source import accumulator, compensated_sum
from ..views import merge_axes
from .sorting import plan_sort
from .templates import arithmetic_types, bits_type, template

FAULT = Buffer(dtypes.int64, 3, Role.RESULT, 0)
"""Stands for the memory in which a `check_index` kernel reports: a flag, the number of the check, and the index."""

_SMALLEST_BLOCK = 256


class _Keys(NamedTuple):
    view: View
    scale: int
    launches: list[Launch]


class _Slices(NamedTuple):
    """Each slice is `lines` lines of `columns` elements."""

    lines: int
    columns: int
    geometry: dict[str, int | tuple[int, ...]]


def plan_check(call: Call, number: int, target: GridTarget) -> Launch:
    """The launch of a `check_index` call, which reports a failure to `FAULT` under that number."""
    (index,), (size, wrap) = call.inputs, call.parameters
    whole = _paired(index.layout.shape, index=index.layout.strides, out=call.out.layout.strides)
    tiling, groups = tile(target, whole.lines, whole.columns)
    geometry = {**tiling, **whole.geometry, "number": number, "size": int(size), "lowest": -int(size) if wrap else 0}
    text = template("check_index", target.syntax, offsets=_row_offsets(target, "rest", "index", "out"))
    return make_launch(target, "check_index", text, (index, call.out, FAULT), geometry, groups)


def plan_gather(call: Call, target: GridTarget) -> list[Launch]:
    """The launches that compute a `gather` call."""
    table, *indices = call.inputs
    keys = _keys(indices, table.layout, target)
    slices = _slices(table.layout, call.out.layout, keys.scale)
    tiling, groups = tile(target, keys.view.layout.size * slices.lines, slices.columns)
    stored = bits_type(table.buffer.dtype)
    buffers = (table, keys.view, call.out)
    geometry = {**tiling, **slices.geometry, "key_stride": keys.view.layout.strides[0]}
    text = template("gather", target.syntax, stored=stored, offsets=_row_offsets(target, "k"))
    return [*keys.launches, make_launch(target, f"gather_{stored}", text, buffers, geometry, groups)]


def plan_scatter(call: Call, target: GridTarget) -> list[Launch]:
    """The launches that compute a `scatter` or a `scatter_add` call."""
    values, *indices = call.inputs
    table, dtype = call.out, call.out.buffer.dtype
    keys = _keys(indices, table.layout, target)
    count = keys.view.layout.size
    sorted_keys, order, sorting = plan_sort(keys.view, target)
    launches = [*keys.launches, *sorting]
    slices = _slices(table.layout, values.layout, keys.scale)
    tiling, groups = tile(target, count * slices.lines, slices.columns)
    inputs = (values, sorted_keys, order)
    if call.kernel == "scatter":
        stored = bits_type(dtype)
        text = template("scatter", target.syntax, stored=stored, offsets=_row_offsets(target, "k"))
        geometry = {**tiling, **slices.geometry, "count": count}
        return [*launches, make_launch(target, f"scatter_{stored}", text, (*inputs, table), geometry, groups)]

    stored, number = arithmetic_types(dtype)
    needs = _accumulation(dtype, target)
    # With blocks of about the square root of the count, neither kernel adds up more values than that in a row.
    block = max(_SMALLEST_BLOCK, power_of_two_above(math.isqrt(count)))
    rows = count // block * slices.lines
    sums = Buffer(accumulator(dtype), max(1, rows * slices.columns))
    if rows:
        block_tiling, block_groups = tile(target, rows, slices.columns)
        text = template("sum_blocks", target.syntax, stored=stored, number=number)
        geometry = {**block_tiling, **slices.geometry, "block": block}
        launches.append(
            make_launch(target, f"sum_blocks_{stored}", text, (*inputs, sums), geometry, block_groups, needs=needs)
        )
    text = template("scatter_add", target.syntax, stored=stored, number=number, offsets=_row_offsets(target, "head"))
    geometry = {**tiling, **slices.geometry, "count": count, "block": block, "lines": slices.lines}
    buffers = (*inputs, sums, table)
    return [*launches, make_launch(target, f"scatter_add_{stored}", text, buffers, geometry, groups, needs=needs)]


def _keys(indices: Sequence[View], table: Layout, target: GridTarget) -> _Keys:
    if len(indices) == 1:
        return _Keys(indices[0], table.strides[0], [])
    count = indices[0].layout.size
    keys = Buffer(dtypes.int64, count)
    tiling, groups = tile(target, 1, count)
    launches = []
    for axis, index in enumerate(indices):
        geometry = {"first": axis == 0, "scale": table.strides[axis], "index_stride": index.layout.strides[0]}
        launches.append(
            make_launch(
                target, "add_keys", template("add_keys", target.syntax), (index, keys), tiling | geometry, groups
            )
        )
    return _Keys(View(keys, Layout.dense((count,))), 1, launches)


def _slices(table: Layout, listed: Layout, scale: int) -> _Slices:
    indexed = len(table.shape) - len(listed.shape) + 1
    slices = _paired(listed.shape[1:], table=table.strides[indexed:], list=listed.strides[1:])
    return slices._replace(geometry={"scale": scale, "list_stride": listed.strides[0], **slices.geometry})


def _paired(shape: Shape, **strides: tuple[int, ...]) -> _Slices:
    """A slice that two arrays have, each under its name in the kernel."""
    shape, merged = merge_axes(shape, list(strides.values()))
    if not shape:
        shape, merged = (1,), [(0,), (0,)]
    geometry: dict[str, int | tuple[int, ...]] = {"rank": len(shape) - 1, "shape": shape[:-1]}
    for name, steps in zip(strides, merged, strict=True):
        geometry |= {f"{name}_column": steps[-1], f"{name}_strides": steps[:-1]}
    return _Slices(math.prod(shape[:-1]), shape[-1], geometry)


def _row_offsets(target: GridTarget, number: str, first: str = "table", second: str = "list") -> str:
    """The code that reads the geometry of `_paired`, and leaves the slice's number in a variable of that name."""
    return template("row_offsets", target.syntax, slice=number, first=first, second=second).rstrip()


def _accumulation(dtype: DType, target: GridTarget) -> list[str]:
    stored, number = arithmetic_types(dtype)
    access = template(
        "access_half" if dtype == dtypes.float16 else "access", target.syntax, stored=stored, number=number
    )
    return [*definitions(target.syntax.dialect, [dtype]), compensated_sum(target.syntax, accumulator(dtype)), access]
