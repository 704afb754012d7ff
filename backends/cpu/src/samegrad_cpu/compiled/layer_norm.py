"""Lay out the steps of layer_norm.c."""

import functools
import math

import numpy as np

from samegrad.contract import DType, View, dtypes
from samegrad.kit.views import temporary

from .libraries import Routine, hand_written
from .steps import Field, Step, as_word, task_count
from .toolchain import Unit

_TASK_ELEMENTS = 1 << 13
# A task of the backward pass clears and hands over totals as long as a row, which takes so many rows to repay.
_LEAST_ROWS = 8
# No wider type hides the rounding of float64 totals, so a sum over more rows than this is cut in two levels.
_LONGEST_CHAIN = 1024


def forward_steps(threads: int, views: list[View], eps: float) -> list[Step]:
    """`views` are the hook's arrays in order. The rows of `out` are dense."""
    tasks, fields = _rows(threads, views, 1, views[0].layout.shape[0])
    return [Step(_routine(views, "sg_layer_norm"), tasks, [*fields, as_word(np.float64(eps))])]


def backward_steps(threads: int, views: list[View]) -> list[Step]:
    """`views` are the hook's arrays in order. The rows of `grad_x` are dense."""
    rows = views[0].layout.shape[0]
    most = max(_LONGEST_CHAIN, math.isqrt(rows)) if views[0].buffer.dtype == dtypes.float64 else rows
    tasks, fields = _rows(threads, views, _LEAST_ROWS, most)
    fields += temporary(dtypes.float64, (tasks, 2, _pitch(views))), tasks
    return [
        Step(_routine(views, "sg_layer_norm_backward"), tasks, fields),
        Step(_routine(views, "sg_layer_norm_totals"), 1, fields),
    ]


def _rows(threads: int, views: list[View], least: int, most: int) -> tuple[int, list[Field]]:
    """The number of tasks, which take from `least` to `most` rows each, and the fields that both passes share."""
    (rows, width), pitch = views[0].layout.shape, _pitch(views)
    chunk = min(most, -(-rows // task_count(min(rows // least, rows * width // _TASK_ELEMENTS), threads)))
    tasks = -(-rows // chunk)
    lines = temporary(views[0].buffer.dtype, (min(tasks, threads), 3, pitch))
    fields: list[Field] = [rows, width, chunk, lines, pitch]
    for view in views:
        fields += view, *(0, *view.layout.strides)[-2:]
    return tasks, fields


def _pitch(views: list[View]) -> int:
    """A row, in whole cache lines."""
    return -(-views[0].layout.shape[1] // 16) * 16


def _routine(views: list[View], name: str) -> Routine:
    return Routine(_unit(views[0].buffer.dtype), name)


@functools.cache
def _unit(dtype: DType) -> Unit:
    return hand_written("layer_norm.c", definitions=f"typedef f{8 * dtype.itemsize} real;")
