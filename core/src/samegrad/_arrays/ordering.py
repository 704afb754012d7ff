"""Sort and search, with NaN after every number: by the device's kernels, or by the required ones."""

import math

import numpy as np

from ..contract import Layout, dtypes
from . import operations
from .array import Array
from .dispatch import allocate, call, view
from .operations import elementwise as apply
from .operations import subscript
from .scans import by_kernel, with_last


def argsort(x: Array, axis: int) -> Array:
    """The stable ascending order."""
    dtype = x.spec.device._index_dtype
    out = by_kernel("argsort", x, axis, dtype)
    if out is None:
        out = allocate(x.spec.retyped(dtype))
        if x.spec.size:
            _bitonic(with_last(x, axis), with_last(out, axis))
    return out


def search(ordered: Array, values: Array, right: bool) -> Array:
    """How many of the 1-d `ordered` come before each of the 1-d `values`; if `right`, or equal it. By bisection."""
    unordered = apply("not_equal", values, values) if values.spec.floating else None

    def passes(probe: Array) -> Array:
        before = apply("less_equal" if right else "less", probe, values)
        if unordered is None:
            return before
        return apply("where", unordered, True if right else apply("equal", probe, probe), before)

    found, left = operations.full(0, values.spec.retyped(values.spec.device._index_dtype)), ordered.spec.size
    while left:  # the answer lies from `found` to `found + left`
        step = (left + 1) // 2
        probe = operations.gather(subscript(ordered, slice(step - 1, None)), (found,))
        found = apply("where", passes(probe), apply("add", found, step), found)
        left -= step
    return found


def _bitonic(x: Array, out: Array) -> None:
    """Batcher's network along the last axis. Each key carries its position, which breaks ties."""
    *batch, length = x.spec.shape
    width = 1 << (length - 1).bit_length()
    dtype = dtypes.int32 if x.spec.dtype.kind == "b" else x.spec.dtype
    greatest = math.inf if dtype.kind == "f" else int(np.iinfo(dtype).max)
    keys = operations.full(math.nan if dtype.kind == "f" else greatest, x.spec.reshaped((*batch, width)).retyped(dtype))
    given = (*[slice(None)] * len(batch), slice(length))
    call("copy", (x,), subscript(keys, *given))
    places = operations.broadcast_to(operations.arange(width, x.spec.device), keys.spec.shape)
    if dtype.kind == "f":  # NaN becomes an infinity that loses its ties
        ordinary = apply("equal", keys, keys)
        keys, places = (
            apply("where", ordinary, keys, greatest),
            apply("where", ordinary, places, apply("add", places, width)),
        )
    else:
        places = operations.copy(places)
    for level in range(width.bit_length() - 1):
        for step in range(level, -1, -1):
            keys, places = _exchanged(keys, places, 1 << step, mirrored=step == level)
    call("bitwise_and", (subscript(places, *given), operations.literal(width - 1, out.spec)), out)


def _exchanged(keys: Array, places: Array, half: int, mirrored: bool) -> tuple[Array, Array]:
    """In each block of `2 * half`, put the lesser of each pair in the first half."""
    shape = (keys.spec.size // (2 * half), half)
    low = Layout(shape, (2 * half, 1))
    high = Layout(shape, (2 * half, -1), 2 * half - 1) if mirrored else low.shifted(half)
    key_pair, place_pair = ((view(x, high), view(x, low)) for x in (keys, places))
    swap = apply("where", apply("equal", *key_pair), apply("less", *place_pair), apply("less", *key_pair))
    results = allocate(keys.spec), allocate(places.spec)
    for (second, first), out in zip((key_pair, place_pair), results, strict=True):
        call("where", (swap, second, first), view(out, low))
        call("where", (swap, first, second), view(out, high))
    return results
