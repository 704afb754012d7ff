"""The required kernels, and the optional ones that NumPy has, over NumPy arrays."""

import contextvars
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..contract import Array, DType, Shape, hookimpl, index_out_of_range


def _quiet_context() -> contextvars.Context:
    with np.errstate(all="ignore"):
        return contextvars.copy_context()


# NumPy keeps its error state in a context variable, and running in a copy of this costs a tenth of `np.errstate`.
quiet = contextvars.Context().run(_quiet_context).copy

# A running float32 total of so few terms stays within the contract's bound.
_SHORT_SUM = 128
# BLAS may keep a running total too, above all when an operand is a vector, so a deeper product is made in blocks.
_BLOCK_DEPTH, _MOST_PARTIAL_PRODUCTS = 1024, 1 << 18
_ONE = np.ones((), np.float32)  # quicker than a Python number


def _unary(function: Callable[..., Any]) -> Callable[..., None]:
    def kernel(self: object, x: Array, out: Array) -> None:
        quiet().run(function, x, out)

    return hookimpl(kernel)


def _binary(function: Callable[..., Any]) -> Callable[..., None]:
    def kernel(self: object, x: Array, y: Array, out: Array) -> None:
        quiet().run(function, x, y, out)

    return hookimpl(kernel)


@functools.lru_cache(maxsize=1024)
def _in_bytes(strides: tuple[int, ...], width: int) -> tuple[int, ...]:
    return tuple([stride * width for stride in strides])


def _pow(x: Array, y: Array, out: Array) -> None:
    # NumPy takes a square root for a broadcast 0.5, which differs from C's pow at -0 and -inf.
    np.power(x, y.copy() if y.flat[0] == 0.5 else y, out)


def _negative(x: Array, out: Array) -> None:
    if x.dtype.kind != "f":
        np.subtract(0, x, out)
    elif x.flags.c_contiguous and out.flags.c_contiguous:
        np.negative(x, out)
    else:  # np.negative misreads some strides in NumPy 2, and a product with -1 would keep the sign of a NaN
        bits = f"u{x.itemsize}"
        np.bitwise_xor(x.view(bits), 1 << 8 * x.itemsize - 1, out.view(bits))


def _tanh_backward(grad: Array, y: Array, out: Array) -> None:
    if y.itemsize == 2:
        y = y.astype(np.float32)
    np.multiply(grad, np.subtract(_ONE, np.square(y)), out)


def _cast(x: Array, out: Array) -> None:
    if x.dtype is out.dtype:
        out[...] = x
        return
    if x.dtype.kind != "f" or out.dtype.kind not in "iu":
        np.copyto(out, x, casting="unsafe")
        return
    limits = np.iinfo(out.dtype)
    x = x.astype(np.float32) if x.itemsize == 2 else x
    above, below = x >= float(limits.max + 1), x <= float(limits.min)
    np.copyto(out, np.where(x == x, x, 0), casting="unsafe")
    np.copyto(out, limits.max, where=above)
    np.copyto(out, limits.min, where=below)


def _sum(x: Array, axes: tuple[int, ...], out: Array) -> None:
    # NumPy sums pairwise only along a contiguous run, and with a running total elsewhere.
    pairwise = x.flags.c_contiguous and axes[0] == x.ndim - len(axes) and out.flags.c_contiguous
    short = math.prod([x.shape[axis] for axis in axes]) <= _SHORT_SUM
    if x.dtype == np.float16 or (not pairwise and not short and x.dtype in (np.float32, np.complex64)):
        wide = np.promote_types(x.dtype, np.float64)
        np.copyto(out, np.add.reduce(x, axes, wide, keepdims=True), casting="same_kind")
    else:
        accurate = pairwise or short or x.dtype.kind not in "fc"
        np.add.reduce(x if accurate else _folded(x, axes), axes, x.dtype, out, keepdims=True)


def _folded(x: Array, axes: tuple[int, ...]) -> Array:
    """Add halves until few terms are left, for a dtype that has no wider one."""
    while math.prod([x.shape[axis] for axis in axes]) > _SHORT_SUM:
        axis = max(axes, key=x.shape.__getitem__)
        first, second = np.array_split(x, 2, axis)
        x = first.copy()
        x[(slice(None),) * axis + (slice(second.shape[axis]),)] += second
    return x


def _matmul(x: Array, y: Array, out: Array) -> None:
    depth = x.shape[-1]
    if depth <= _SHORT_SUM or x.dtype.kind not in "fc":
        np.matmul(x, y, out)
    elif depth <= _BLOCK_DEPTH:
        np.matmul(_for_blas(x), _for_blas(y), out)
    else:
        _matmul_in_blocks(x, y, out)


def _matmul_in_blocks(x: Array, y: Array, out: Array) -> None:
    blocks, rest = divmod(x.shape[-1], _BLOCK_DEPTH)
    if rest or blocks * out.size > _MOST_PARTIAL_PRODUCTS:
        cut, second = (blocks if rest else blocks // 2) * _BLOCK_DEPTH, np.empty(out.shape, out.dtype)
        _matmul(x[..., :cut], y[..., :cut, :], out)
        _matmul(x[..., cut:], y[..., cut:, :], second)
        out += second
    else:
        x = x.reshape(*x.shape[:-1], blocks, _BLOCK_DEPTH).swapaxes(-2, -3)
        y = y.reshape(*y.shape[:-2], blocks, _BLOCK_DEPTH, y.shape[-1])
        _sum(np.matmul(_for_blas(x), _for_blas(y)), (out.ndim - 2,), out[..., None, :, :])


def _for_blas(x: Array) -> Array:
    """With strides that BLAS cannot take, NumPy may keep one running total, which loses digits."""
    steps = [stride for stride, length in zip(x.strides[-2:], x.shape[-2:], strict=True) if length > 1]
    return x if min(steps) > 0 and (len(steps) == 1 or x.itemsize in steps) else np.ascontiguousarray(x)


def _running(function: np.ufunc) -> Callable[..., None]:
    def accumulate(x: Array, out: Array) -> None:
        if x.dtype.kind in "iu" or (x.shape[-1] <= _SHORT_SUM and function is np.add):
            function.accumulate(x, -1, x.dtype, out)
        else:  # a long running total needs spare digits
            wide = np.promote_types(x.dtype, np.float64 if np.finfo(x.dtype).bits == 32 else np.longdouble)
            np.copyto(out, function.accumulate(x, -1, wide), casting="same_kind")

    return _unary(accumulate)


def _sort(x: Array, out: Array) -> None:
    np.copyto(out, x)
    # The stable sort is many times slower, and only the order of the two zeros would show the difference.
    out.sort(stable=x.dtype.kind == "f" and not x.all() and bool(np.signbit(x[x == 0]).any()))


def _runs(indices: tuple[Array, ...], shape: Shape) -> tuple[Array, Array]:
    """A stable order that brings equal indices together, and where in it each run of them starts."""
    keys: Array = indices[0] if len(indices) == 1 else np.ravel_multi_index(indices, shape[: len(indices)])
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    return order, np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))


def _gather(x: Array, indices: tuple[Array, ...], out: Array) -> None:
    if len(indices) == 1 and x.flags.c_contiguous:
        np.take(x, indices[0], 0, out, "clip")  # any mode but "raise" writes straight to out
    else:
        np.copyto(out, x[indices])


def prepared_scatter(values: Array, indices: tuple[Array, ...], adds: bool, out: Array) -> Callable[[], None]:
    """Settle the repeated indices, which takes memory, and return a function that writes."""
    order, starts = _runs(indices, out.shape)
    if len(starts) < len(order):
        indices = tuple([index[order[starts]] for index in indices])
        if adds:
            values = quiet().run(lambda: np.add.reduceat(values[order], starts, 0, np.float64).astype(out.dtype))
        else:  # NumPy does not promise which of the repeats wins
            values = values[order[np.append(starts[1:], len(order)) - 1]]
    rows = np.empty(values.shape, out.dtype) if adds else values

    def write() -> None:
        if adds:
            _gather(out, indices, rows)
            quiet().run(np.add, rows, values, rows)
        out[indices] = rows

    return write


class NumPyKernels:
    """A plugin that lacks only `devices`. Subclass it, and replace the kernels that your hardware does better."""

    contract_version = 1  # for good, or a subclass would claim each later version unasked

    add = _binary(np.add)
    subtract = _binary(np.subtract)
    multiply = _binary(np.multiply)
    divide = _binary(np.divide)
    floor_divide = _binary(np.floor_divide)
    remainder = _binary(np.remainder)
    pow = _binary(_pow)
    maximum = _binary(lambda x, y, out: np.maximum(x, y, out=out))
    minimum = _binary(lambda x, y, out: np.minimum(x, y, out=out))
    atan2 = _binary(np.arctan2)
    equal = _binary(np.equal)
    not_equal = _binary(np.not_equal)
    less = _binary(np.less)
    less_equal = _binary(np.less_equal)
    bitwise_and = _binary(np.bitwise_and)
    bitwise_or = _binary(np.bitwise_or)
    bitwise_xor = _binary(np.bitwise_xor)
    shift_left = _binary(np.left_shift)
    shift_right = _binary(np.right_shift)
    matmul = _binary(_matmul)

    negative = _unary(_negative)
    abs = _unary(np.absolute)
    floor = _unary(np.floor)
    sqrt = _unary(np.sqrt)
    exp = _unary(np.exp)
    expm1 = _unary(np.expm1)
    log = _unary(np.log)
    log1p = _unary(np.log1p)
    sin = _unary(np.sin)
    cos = _unary(np.cos)
    tan = _unary(np.tan)
    tanh = _unary(np.tanh)
    copy = _unary(_cast)

    cumulative_sum = _running(np.add)
    cumulative_prod = _running(np.multiply)
    sort = _unary(_sort)
    argsort = _unary(lambda x, out: np.copyto(out, np.argsort(x, stable=True), casting="same_kind"))

    @hookimpl
    def allocate(self, device: int, shape: Shape, dtype: DType) -> Array:
        return np.empty(shape, dtype)

    @hookimpl
    def view(self, base: Array, shape: Shape, strides: tuple[int, ...], offset: int) -> Array:
        width = base.itemsize
        return np.ndarray(shape, base.dtype, base, offset * width, _in_bytes(strides, width))

    @hookimpl
    def from_host(self, host: Array, out: Array) -> None:
        np.copyto(out, host)

    @hookimpl
    def to_host(self, x: Array, host: Array) -> None:
        np.copyto(host, x)

    @hookimpl
    def synchronize(self, device: int) -> None:
        """NumPy has finished when it returns."""

    @hookimpl
    def bitcast(self, x: Array, out: Array) -> None:
        np.copyto(out, x.view(out.dtype))

    @hookimpl
    def where(self, condition: Array, x: Array, y: Array, out: Array) -> None:
        out[...] = np.where(condition, x, y)

    @hookimpl
    def tanh_backward(self, grad: Array, y: Array, out: Array) -> None:
        quiet().run(_tanh_backward, grad, y, out)

    @hookimpl
    def sum(self, x: Array, axes: tuple[int, ...], out: Array) -> None:
        quiet().run(_sum, x, axes, out)

    @hookimpl
    def max(self, x: Array, axes: tuple[int, ...], out: Array) -> None:
        quiet().run(lambda: np.maximum.reduce(x, axes, out=out, keepdims=True))

    @hookimpl
    def check_index(self, index: Array, size: int, wrap: bool, out: Array) -> None:
        low, high = int(np.minimum.reduce(index, None)), int(np.maximum.reduce(index, None))
        if high >= size or low < (-size if wrap else 0):
            raise index_out_of_range(high if high >= size else low, size, wrap)
        np.copyto(out, np.where(index < 0, index + size, index) if low < 0 else index)

    @hookimpl
    def gather(self, x: Array, indices: tuple[Array, ...], out: Array) -> None:
        _gather(x, indices, out)

    @hookimpl
    def scatter(self, values: Array, indices: tuple[Array, ...], out: Array) -> None:
        prepared_scatter(values, indices, False, out)()

    @hookimpl
    def scatter_add(self, values: Array, indices: tuple[Array, ...], out: Array) -> None:
        prepared_scatter(values, indices, True, out)()

    @hookimpl
    def nonzero(self, mask: Array, out: Array) -> None:
        np.copyto(out, np.flatnonzero(mask))
