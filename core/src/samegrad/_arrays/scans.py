"""Running sums and products along an axis: by the device's kernel, or in linear work and logarithmic depth."""

import math

from ..contract import DType
from . import bits, layouts, operations
from .array import Array
from .dispatch import allocate, call, call_fused, has_fused, view
from .operations import elementwise as apply


def with_last(x: Array, axis: int) -> Array:
    """A view in which that axis and the last have changed places."""
    order = list(range(len(x.spec.shape)))
    order[axis], order[-1] = order[-1], order[axis]
    return view(x, layouts.permute(x.layout, order))


def running_sum(x: Array, axis: int) -> Array:
    return by_kernel("cumulative_sum", x, axis) or _in_pairs("add", x, axis)


def running_product(x: Array, axis: int) -> Array:
    out = by_kernel("cumulative_prod", x, axis)
    return out or (_balanced_product(x, axis) if x.spec.dtype.kind == "f" else _in_pairs("multiply", x, axis))


def by_kernel(kernel: str, x: Array, axis: int, dtype: DType | None = None) -> Array | None:
    """The result of an optional kernel that works along the last axis, if the device runs it."""
    if not has_fused(kernel, x):
        return None
    out = allocate(x.spec if dtype is None else x.spec.retyped(dtype))
    return out if call_fused(kernel, (with_last(x, axis),), (), (with_last(out, axis),)) else None


def _along(x: Array, axis: int, start: int, stop: int | None = None, step: int = 1) -> Array:
    return operations.subscript(x, *[slice(None)] * axis, slice(start, stop, step))


def _in_pairs(kernel: str, x: Array, axis: int) -> Array:
    """The scan of the pairs gives the odd places, and each of those the even place after it."""
    length = x.spec.shape[axis]
    if length < 2:
        return operations.copy(x)
    odd = _in_pairs(kernel, apply(kernel, _along(x, axis, 0, -1, 2), _along(x, axis, 1, None, 2)), axis)
    out = allocate(x.spec)
    call("copy", (_along(x, axis, 0, 1),), _along(out, axis, 0, 1))
    call("copy", (odd,), _along(out, axis, 1, None, 2))
    before = _along(odd, axis, 0, (length - 1) // 2)
    call(kernel, (before, _along(x, axis, 2, None, 2)), _along(out, axis, 2, None, 2))
    return out


def _balanced_product(x: Array, axis: int) -> Array:
    """A stretch in the middle could overflow though no result does, so powers of two keep every stretch near 1."""
    logarithm = apply("multiply", apply("log", apply("abs", x)), 1 / math.log(2))
    logarithm = apply("where", apply("less", apply("abs", logarithm), math.inf), logarithm, 0)
    exponents = apply("floor", apply("add", _in_pairs("add", logarithm, axis), 0.5))
    earlier = operations.full(0, x.spec)
    call("copy", (_along(exponents, axis, 0, -1),), _along(earlier, axis, 1))
    return bits.scaled(_in_pairs("multiply", bits.scaled(x, apply("subtract", earlier, exponents)), axis), exponents)
