"""Plan a stable sort of int64 keys."""

from typing import NamedTuple

from ...contract import Buffer, Layout, View, dtypes
from ..codegen.grid import GridTarget, Launch, ceil_divide, make_launch, tile
from .templates import template

# `merge_keys` joins this many runs in one launch, but compares more, so it sorts only short lists to the end.
_FAN = 8
_SHORT_LIST = 4096
# How much of a merged run one work-item writes, on a CPU and on a GPU.
_SERIAL_SPAN = 4096
_GROUP_SPAN = 8


class Sorted(NamedTuple):
    """The keys in order, the position that each came from, and the launches that compute the two."""

    keys: Buffer
    order: Buffer
    launches: list[Launch]


def plan_sort(keys: View, target: GridTarget) -> Sorted:
    """Sort the 1-d `keys`, which stay as they are."""
    count = keys.layout.size
    pairs = [(Buffer(dtypes.int64, count), Buffer(dtypes.int64, count)) for _ in range(2)]
    order = keys.buffer  # the first pass does not read it
    launches: list[Launch] = []
    width = 1
    while width < count or not launches:
        new_keys, new_order = pairs[len(launches) % 2]
        if width == 1 or count <= _SHORT_LIST:
            name, fan = "merge_keys", _FAN
            tiling, groups = tile(target, 1, count)
            geometry = {**tiling, "key_stride": keys.layout.strides[0], "width": width, "fan": fan}
        else:
            name, fan = "merge_pairs", 2
            span = min(2 * width, _SERIAL_SPAN if target.group_size == 1 else _GROUP_SPAN)
            groups = ceil_divide(count, span * target.group_size)
            geometry = {"count": count, "width": width, "span": span}
        launches.append(
            make_launch(
                target, name, template(name, target.syntax), (keys, order, new_keys, new_order), geometry, groups
            )
        )
        keys, order = View(new_keys, Layout.dense((count,))), new_order
        width *= fan
    return Sorted(keys.buffer, order, launches)
