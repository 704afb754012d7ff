"""Describe the windows of a call axis by axis, and cut their positions into boxes that fit a cache."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from samegrad.contract import DType, dtypes
from samegrad.kit.views import temporary

from ..libraries import hand_written
from ..steps import Field
from ..toolchain import Unit

AXES = 4
CACHE_LINE = 64
_TASKS_PER_THREAD = 16
# A box that is wider than this has too few rows for those above and below it that it stages too.
_WIDEST = 128


class Axis(NamedTuple):
    """The batch or a spatial axis. In a box's staged copy, tap `t` of position `p` is at `p * stride + t * dilation`.

    A negative dilation counts back from `shift`. Element `j` of the first box's copy is element `origin + j * step`
    of the image, if that is within its `size`.
    """

    positions: int = 1
    size: int = 1
    taps: int = 1
    stride: int = 1
    dilation: int = 0
    origin: int = 0
    step: int = 1
    image: int = 0
    """This and the next two are the strides of the operands, in elements."""
    result: int = 0
    filter: int = 0
    shift: int = 0
    box: int = 1
    """So many positions belong to a box, which also visits the `halo` before them."""
    halo: int = 0
    tail: int = 0
    """What a staged copy has beyond a stride for each position."""

    @property
    def reach(self) -> int:
        return (self.taps - 1) * self.dilation + 1

    @property
    def visited(self) -> int:
        return min(self.positions, self.box + self.halo)

    def tamed(self) -> "Axis":
        """Without a stride or a dilation that is never taken, and so may be of any size."""
        dilation = self.dilation if self.taps > 1 else 0
        return self._replace(dilation=dilation, stride=self.stride if self.positions > 1 else dilation or 1)

    def thinned(self) -> "Axis":
        """The same windows in a copy that leaves out the elements between their taps, where all skip them."""
        step = math.gcd(self.stride, self.dilation)
        axis = self._replace(stride=self.stride // step, dilation=self.dilation // step, step=step)
        return axis._replace(tail=axis.reach - axis.stride)


@functools.cache
def unit(dtype: DType) -> Unit:
    files = [f"windows/{name}.c" for name in ("grids", "boxes", "products", "convolution", "pooling")]
    # As in a matmul, nothing fixes how the products are rounded.
    return hand_written(
        "vectors.h", *files, definitions=f"typedef f{8 * dtype.itemsize} real;", flags=("-ffp-contract=fast",)
    )


def boxed(axes: Sequence[Axis], most: int) -> list[Axis]:
    """With boxes of at most so many positions, as even as can be. Inner axes stay whole where they can."""
    result = []
    for at in reversed(range(len(axes))):
        axis = axes[at]
        room = min(most, _WIDEST) if any(outer.taps > 1 and outer.positions > 1 for outer in axes[:at]) else most
        box = even(axis.positions, max(room, axis.halo))
        result.append(axis._replace(box=box))
        most = max(1, most // box)
    return result[::-1]


def box_count(axes: Sequence[Axis]) -> int:
    return math.prod([pieces(axis.positions, axis.box) for axis in axes])


def staged_volume(axes: Sequence[Axis]) -> int:
    return math.prod([axis.visited * axis.stride + axis.tail for axis in axes])


def axis_fields(axes: Sequence[Axis]) -> list[Field]:
    return [word for axis in [Axis()] * (AXES - len(axes)) + [*axes] for word in axis]


def shared_out(tiles: int, threads: int, *sizes: int) -> tuple[int, list[Field]]:
    """The number of tasks, and the fields that give each its tiles, and each thread arrays of so many bytes."""
    chunk = tiles if threads == 1 else max(1, tiles // (_TASKS_PER_THREAD * threads))
    tasks = pieces(tiles, chunk)
    *starts, total = itertools.accumulate([pieces(size, CACHE_LINE) * CACHE_LINE for size in sizes], initial=0)
    return tasks, [tiles, chunk, temporary(dtypes.uint8, (total * min(tasks, threads),)), total, *starts]


def pieces(length: int, piece: int) -> int:
    return -(-length // piece)


def even(length: int, most: int) -> int:
    """The length of the fewest equal pieces that are no longer than `most`."""
    return pieces(length, pieces(length, max(1, most)))
