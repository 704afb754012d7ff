"""Pooling over one to three axes."""

import functools
import math
from types import SimpleNamespace
from typing import Literal

import numpy as np

import samegrad as sg
import samegrad.nn.functional as F
from samegrad import Tensor

from ...contract import Shape
from .description import Values
from .parameters import Ignored
from .registry import operator
from .shapes import need, need_axes
from .windows import Layout, Window, assembled, from_layout, parts, to_layout, window_problem


def _problem(p: Values) -> str | None:
    if p.pool_type == "lp" and p.p_value not in (1, 2, 3):
        return f"pool_type=lp needs a p_value of 1, 2 or 3, not {p.p_value}"
    if p.global_pool:
        return None
    if p.pooling_convention == "same" and (len(p.kernel) > 1 or any(p.pad)):
        return "pooling_convention=same is only for one axis without padding"
    return window_problem(p)


def _pooled_shape(p: Values, data: Shape) -> Shape:
    if p.global_pool:
        batch, channels, size = parts(data, p.layout, len(need_axes(data, 3, 5)) - 2)
        return assembled(batch, channels, (1,) * len(size), p.layout)
    batch, channels, size = parts(data, p.layout, len(p.kernel))
    counts = []
    for length, taps, step, _, pad in zip(size, *Window.of(p.kernel, p.stride, (), p.pad), strict=True):
        room = length - 1 if p.pooling_convention == "same" else length + 2 * pad - taps
        room += step - 1 if p.pooling_convention == "full" else 0
        need(room >= 0, f"kernel={p.kernel} exceeds the padded input")
        counts.append(room // step + 1)
    return assembled(batch, channels, tuple(counts), p.layout)


@operator("Pooling", "_npx_pooling", check=_problem, shape=_pooled_shape)
def pooling(
    data: Tensor,
    *,
    kernel: Shape = (),
    pool_type: Literal["avg", "lp", "max", "sum"] = "max",
    global_pool: bool = False,
    cudnn_off: Ignored | None = None,
    pooling_convention: Literal["full", "same", "valid"] = "valid",
    stride: Shape = (),
    pad: Shape = (),
    p_value: int | None = None,
    count_include_pad: bool | None = None,
    layout: Layout | None = None,
    result: Shape,
) -> Tensor:
    x = from_layout(data if data.dtype.kind == "f" else data * 1.0, layout)
    power = p_value if pool_type == "lp" and p_value else 1
    window = Window.of(x.shape[2:], (), (), ()) if global_pool else Window.of(kernel, stride, (), pad)
    counts = parts(result, layout, x.ndim - 2)[2]
    x = x if power == 1 else x**power
    if global_pool and pool_type != "max":
        y = (sg.mean if pool_type == "avg" else sg.sum)(x, axis=tuple(range(2, x.ndim)), keepdims=True)
    else:
        y = _pooled(x, window, counts, largest=pool_type == "max")
        if pool_type == "avg":
            y = y / _divisors(x, window, counts, count_include_pad is not False)
    if power > 1:
        y = sg.sign(y) * sg.where(y == 0, 1, sg.abs(y)) ** (1 / power)
    return to_layout(sg.astype(y, data.dtype, copy=False), layout)


def _completed(p: Values) -> Values:
    return SimpleNamespace(**vars(p), layout=None)


@operator("Pooling_v1", check=lambda p: _problem(_completed(p)), shape=lambda p, x: _pooled_shape(_completed(p), x))
def first_pooling(
    data: Tensor,
    *,
    kernel: Shape = (),
    pool_type: Literal["avg", "max", "sum"] = "max",
    global_pool: bool = False,
    pooling_convention: Literal["full", "valid"] = "valid",
    stride: Shape = (),
    pad: Shape = (),
    result: Shape,
) -> Tensor:
    """Its padding holds zeros even for a maximum, and a window that overhangs the padding still counts in full."""
    if global_pool:
        return pooling(data, pool_type=pool_type, global_pool=True, result=result)
    padded = F.pad(data, [width for width in reversed(pad) for _ in range(2)]) if any(pad) else data
    y = pooling(padded, kernel=kernel, pool_type="max" if pool_type == "max" else "sum", stride=stride, result=result)
    return y / math.prod(kernel) if pool_type == "avg" else y


def _pooled(x: Tensor, window: Window, counts: Shape, largest: bool) -> Tensor:
    """The largest value or the sum of each window."""
    kernel, stride, _, pad = window
    if x.ndim == 3:  # only the forms with more axes can sum
        flat = Window.of((1, *kernel), (1, *stride), (), (0, *pad))
        return _pooled(x[:, :, None], flat, (1, *counts), largest)[:, :, 0]
    axes = list(zip(x.shape[2:], kernel, stride, pad, counts, strict=True))
    beyond = [(count - 1) * step + taps - margin - length for length, taps, step, margin, count in axes]
    rounded_up = any(after > margin for after, margin in zip(beyond, pad, strict=True))
    if not all(_is_usual(*axis, rounded_up) for axis in axes):
        widths = [width for pair in reversed(list(zip(pad, beyond, strict=True))) for width in pair]
        x, pad, rounded_up = F.pad(x, widths, value=sg.finfo(x.dtype).min if largest else 0), (0,) * len(pad), False
    if not largest:
        return (F.avg_pool2d if x.ndim == 4 else F.avg_pool3d)(x, kernel, stride, pad, rounded_up, divisor_override=1)
    y: Tensor = (F.max_pool2d if x.ndim == 4 else F.max_pool3d)(x, kernel, stride, pad, ceil_mode=rounded_up)
    return y


def _is_usual(length: int, taps: int, step: int, pad: int, count: int, rounded_up: bool) -> bool:
    """Whether `nn.functional` has these windows. MXNet also has some that hold nothing but padding."""
    room = length + 2 * pad - taps
    agrees = count == (room + rounded_up * (step - 1)) // step + 1 and (count - 1) * step < length + pad
    return agrees and room >= 0 and 2 * pad <= taps


def _divisors(x: Tensor, window: Window, counts: Shape, with_padding: bool) -> Tensor | int:
    lengths = []
    for length, taps, step, _, pad, count in zip(x.shape[2:], *window, counts, strict=True):
        margin = pad * with_padding
        edges = np.clip(np.arange(count) * step - pad + [[0], [taps]], -margin, length + margin)
        lengths.append(np.maximum(edges[1] - edges[0], 1))
    sizes = functools.reduce(np.multiply.outer, lengths)
    full = math.prod(window.kernel)
    return full if sizes.min() == full else sg.asarray(sizes.astype(np.float32), device=x.device)


def _adaptive_shape(p: Values, data: Shape) -> Shape:
    need(len(p.output_size) < 3, "output_size must have at most two entries")
    return need_axes(data, 4, 4)[:2] + (p.output_size * 2 or (1, 1))[:2]


@operator("_contrib_AdaptiveAvgPooling2D", shape=_adaptive_shape)
def adaptive_avg_pooling(data: Tensor, *, output_size: Shape = (), result: Shape) -> Tensor:
    return F.adaptive_avg_pool2d(data, result[2:])
