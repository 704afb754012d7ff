"""Plan the listing of a mask's true positions."""

from ...contract import Buffer, Call, dtypes
from ..codegen.grid import GridTarget, Launch, ceil_divide, make_launch
from .templates import template

# Each work-item adds up the counts of all the chunks before its own, so there must not be too many.
_MOST_CHUNKS = 8192
_SHORTEST_SPAN = 64


def plan_nonzero(call: Call, target: GridTarget) -> list[Launch]:
    """The launches that compute a `nonzero` call."""
    (mask,), out = call.inputs, call.out
    length = mask.layout.size
    span = max(_SHORTEST_SPAN, ceil_divide(length, min(_MOST_CHUNKS, target.parallelism)))
    counts = Buffer(dtypes.int64, ceil_divide(length, span))
    groups = ceil_divide(counts.size, target.group_size)
    geometry = {"length": length, "span": span, "mask_stride": mask.layout.strides[0]}
    placing = {**geometry, "room": out.layout.size, "out_stride": out.layout.strides[0]}
    return [
        make_launch(target, "count_true", template("count_true", target.syntax), (mask, counts), geometry, groups),
        make_launch(target, "list_true", template("list_true", target.syntax), (mask, counts, out), placing, groups),
    ]
