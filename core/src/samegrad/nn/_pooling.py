"""Pooling. An input is `(batch, channels, *size)`, or one sample without the first axis."""

import functools
import math
from typing import Any

import numpy as np

from .._arrays.layouts import ShapeLike
from .._autograd.linear import as_dtype, reshape
from .._autograd.tensor import Tensor, wrap
from .._functions.conversion import asarray
from .._functions.operands import FLOATS, single, widened
from .._functions.settings import count
from ..contract.errors import InvalidValueError
from . import _pools
from ._arguments import batched, like_input, per_axis
from ._windows import Windows, sliding


def max_pool1d(
    input: Tensor,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """`max_pool2d` along one axis.

    >>> F.max_pool1d(sg.asarray([[1.0, 3.0, 5.0, 2.0]]), 2).tolist()
    [[3.0, 5.0]]
    """
    return max_pool(1, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def max_pool2d(
    input: Tensor,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The largest value of each window, and if asked, its flat index in its channel. Of ties the first counts.

    The stride defaults to the kernel's size.

    >>> F.max_pool2d(sg.asarray([[[1.0, 3.0], [5.0, 2.0]]]), 2).tolist()
    [[[5.0]]]
    """
    return max_pool(2, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def max_pool3d(
    input: Tensor,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """`max_pool2d` along three axes.

    >>> F.max_pool3d(sg.ones((2, 3, 4, 6, 8)), 2).shape
    (2, 3, 2, 3, 4)
    """
    return max_pool(3, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices)


def avg_pool1d(
    input: Tensor,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """`avg_pool2d` along one axis.

    >>> F.avg_pool1d(sg.asarray([[1.0, 3.0, 5.0, 2.0]]), 2).tolist()
    [[2.0, 3.5]]
    """
    return _avg_pool(1, input, kernel_size, stride, padding, ceil_mode, count_include_pad, None)


def avg_pool2d(
    input: Tensor,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """The mean of each window. The stride defaults to the kernel's size.

    >>> F.avg_pool2d(sg.asarray([[[1.0, 3.0], [6.0, 2.0]]]), 2).tolist()
    [[[3.0]]]
    """
    return _avg_pool(2, input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)


def avg_pool3d(
    input: Tensor,
    kernel_size: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """`avg_pool2d` along three axes.

    >>> F.avg_pool3d(sg.ones((2, 3, 4, 6, 8)), 2).shape
    (2, 3, 2, 3, 4)
    """
    return _avg_pool(3, input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override)


def max_pool(
    axes: int,
    input: Tensor,
    kernel_size: ShapeLike,
    stride: ShapeLike | None,
    padding: ShapeLike,
    dilation: ShapeLike,
    ceil_mode: bool,
    return_indices: bool,
) -> Any:
    given = single("pool", input, FLOATS)
    x = widened(batched(given, axes, f"max_pool{axes}d"))
    windows = _windows(x, kernel_size, stride, padding, dilation, ceil_mode)
    y = _pools.largest(x, windows)
    if not return_indices:
        return like_input(given, y)
    ranks = as_dtype(wrap(_pools.winners(x._array, y._array, windows)), x.device._index_dtype)
    return like_input(given, y), reshape(math.prod(windows.size) - ranks, y.shape[-given.ndim :])


def _avg_pool(
    axes: int,
    input: Tensor,
    kernel_size: ShapeLike,
    stride: ShapeLike | None,
    padding: ShapeLike,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor: int | None,
) -> Tensor:
    given = single("pool", input, FLOATS)
    x = widened(batched(given, axes, f"avg_pool{axes}d"))
    windows = _windows(x, kernel_size, stride, padding, 1, ceil_mode)
    if divisor is not None:
        return like_input(given, _pools.summed(x, windows) / count(divisor, "divisor_override", least=1))
    lengths = []
    for size, taps, step, _, pad, positions in zip(*windows, strict=True):
        starts, margin = np.arange(positions) * step - pad, pad if count_include_pad else 0
        lengths.append(np.minimum(starts + taps, size + margin) - np.maximum(starts, -margin))
    counts = functools.reduce(np.multiply.outer, lengths)
    divisors = windows.taps if counts.min() == windows.taps else asarray(counts, x.dtype, device=x.device)
    return like_input(given, _pools.summed(x, windows) / divisors)


def _windows(
    x: Tensor, kernel_size: ShapeLike, stride: ShapeLike | None, padding: ShapeLike, dilation: ShapeLike, ceil: bool
) -> Windows:
    axes = x.ndim - 2
    kernel, padding = per_axis(kernel_size, axes, "kernel_size"), per_axis(padding, axes, "padding", least=0)
    if any(2 * pad > taps for pad, taps in zip(padding, kernel, strict=True)):
        raise InvalidValueError(f"the padding {padding} can be at most half of the kernel's size {kernel}")
    stride = kernel if stride is None else per_axis(stride, axes, "stride")
    return sliding(x.shape[2:], kernel, stride, per_axis(dilation, axes, "dilation"), padding, padding, ceil)
