"""What each kernel must write, in wider integers and in extended precision. Each takes the hook's own arguments.

No backend's code is used, and neither are the loops of NumPy that a backend would use.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ..._devices.accuracy import Host
from ...contract import DType, index_out_of_range
from .._operations.references import cast

Reference: TypeAlias = Callable[..., list[Any]]


def wide(x: Host) -> Host:
    """Floats in the widest precision, and integers in 64 bits or, if they have as many, as Python's."""
    return x.astype({"f": np.longdouble, "c": np.clongdouble}.get(x.dtype.kind, np.int64 if x.itemsize < 8 else object))


def narrowed(x: Any, dtype: DType) -> Host:
    """Round a float, or wrap an integer around."""
    x = np.asarray(x)
    if dtype.kind in "iu" and x.dtype == object:
        return np.asarray(x % 2**64, np.uint64).astype(dtype)
    return np.asarray(x.astype(dtype))


def formula(function: Callable[..., Any]) -> Reference:
    """An elementwise kernel, from a function of `wide` arrays with one axis."""
    return lambda *arrays: [function(*[wide(x).ravel() for x in arrays[:-1]]).reshape(arrays[-1].shape)]


def _of_integers(function: Callable[[int, int, int], int]) -> Reference:
    """`function` also gets the number of bits."""
    each = np.frompyfunc(function, 3, 1)
    return lambda x, y, out: formula(lambda x, y: each(x, y, 8 * out.itemsize))(x, y, out)


floor_divide = _of_integers(lambda x, y, bits: x // y if y else 0)
shift_left = _of_integers(lambda x, y, bits: x << y if 0 <= y < bits else 0)
shift_right = _of_integers(lambda x, y, bits: x >> (y if 0 <= y < bits else bits))
_integer_remainder = _of_integers(lambda x, y, bits: x % y if y else 0)


def remainder(x: Host, y: Host, out: Host) -> list[Any]:
    return (formula(np.remainder) if out.dtype.kind == "f" else _integer_remainder)(x, y, out)


def larger(x: Host, y: Host) -> Host:
    return np.where((x > y) | (x != x), x, y)


def smaller(x: Host, y: Host) -> Host:
    return np.where((x < y) | (x != x), x, y)


def copy(x: Host, out: Host) -> list[Any]:
    return [x if x.dtype == out.dtype else cast(x, out.dtype)]


def bitcast(x: Host, out: Host) -> list[Any]:
    return [np.frombuffer(x.tobytes(), out.dtype).reshape(x.shape)]


def _modular(x: Host) -> Host:
    """Sums and products of integers wrap around, so 64 bits give the low bits of any."""
    return wide(x) if x.dtype.kind in "fc" else x.astype(np.uint64)


def total(x: Host, axes: tuple[int, ...], out: Host) -> list[Any]:
    return [_modular(x).sum(axes, keepdims=True)]


def largest(x: Host, axes: tuple[int, ...], out: Host) -> list[Any]:
    rows = np.moveaxis(x, axes, range(-len(axes), 0)).reshape(out.size, -1)
    return [np.sort(rows)[:, -1].reshape(out.shape)]  # NaN sorts last


def cumulative_sum(x: Host, out: Host) -> list[Any]:
    return [_modular(x).cumsum(-1)]


def cumulative_prod(x: Host, out: Host) -> list[Any]:
    return [_modular(x).cumprod(-1)]


def argsort(x: Host, out: Host) -> list[Any]:
    def order(row: list[Any]) -> list[int]:
        numbers = sorted([at for at, value in enumerate(row) if value == value], key=row.__getitem__)
        return numbers + [at for at, value in enumerate(row) if value != value]

    return [np.reshape([order(row) for row in x.reshape(-1, x.shape[-1]).tolist()], x.shape)]


def sort(x: Host, out: Host) -> list[Any]:
    return [np.take_along_axis(x, argsort(x, out)[0], -1)]


def complex_function(x: Host, name: str, out: Host) -> list[Any]:
    return [getattr(np, name)(wide(x))]


def matmul(x: Host, y: Host, out: Host) -> list[Any]:
    return [_modular(x) @ _modular(y)]


def check_index(index: Host, size: int, wrap: bool, out: Host) -> list[Any]:
    values = index.ravel().tolist()
    for value in values:
        if not (-size if wrap else 0) <= value < size:
            raise index_out_of_range(value, size, wrap)
    return [np.reshape([value % size for value in values], out.shape)]


def _rows(table: Host, indices: tuple[Host, ...]) -> tuple[Host, list[int]]:
    """A copy of the table with its indexed axes as one, and the rows that are named."""
    leading = table.shape[: len(indices)]
    flat = table.reshape(math.prod(leading), *table.shape[len(indices) :]).copy()
    return flat, np.ravel_multi_index(indices, leading).tolist()


def gather(x: Host, indices: tuple[Host, ...], out: Host) -> list[Any]:
    table, rows = _rows(x, indices)
    return [np.array([table[row] for row in rows])]


def scatter(values: Host, indices: tuple[Host, ...], out: Host) -> list[Any]:
    table, rows = _rows(out, indices)
    for row, value in zip(rows, values, strict=True):
        table[row] = value
    return [table.reshape(out.shape)]


def scatter_add(values: Host, indices: tuple[Host, ...], out: Host) -> list[Any]:
    table, rows = _rows(wide(out), indices)
    for row, value in zip(rows, wide(values), strict=True):
        table[row] += value
    return [table.reshape(out.shape)]


def nonzero(mask: Host, out: Host) -> list[Any]:
    return [[at for at, true in enumerate(mask.tolist()) if true]]


def layer_norm(x: Host, weight: Host, bias: Host, eps: float, *outs: Host) -> list[Any]:
    mean = wide(x).mean(1, keepdims=True)
    scale = 1 / np.sqrt(((x - mean) ** 2).mean(1, keepdims=True) + eps)
    return [(x - mean) * scale * weight + bias, mean, scale]


def layer_norm_backward(grad: Host, x: Host, weight: Host, mean: Host, scale: Host, *outs: Host) -> list[Any]:
    n, h = (wide(x) - mean) * scale, wide(grad) * weight
    grad_x = (h - h.mean(1, keepdims=True) - n * (h * n).mean(1, keepdims=True)) * scale
    return [grad_x, (grad * n).sum(0), wide(grad).sum(0)]
