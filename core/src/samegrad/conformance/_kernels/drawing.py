"""Draw values for a kernel, and lay them out in memory in every way that the contract allows."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._devices.accuracy import Host
from ..._devices.device import Device
from ..._devices.hook_arguments import mapped
from ...contract import DType, Layout, Shape, dtypes
from .._settings import Settings
from .invocation import Invocation, Strided, holding, laid_out

_STYLES = ("reversed", "gapped", "permuted", "broadcast")
_BLOCKS = (4, 8, 16, 32, 64, 128, 256, 512, 1024, 4096)

TILED = (68, 68)
"""Whole vectors but no whole tiles, and square, so that one axis can pass for the other."""
MANY_AXES = (2,) * 8
TALL = 65_539
"""More rows than the second axis of a GPU's grid can have."""


class Draw:
    """The source of the cases of one kernel in one dtype. A dtype that training does not rest on gets a sample."""

    def __init__(self, settings: Settings, device: Device, kernel: str, dtype: DType, most: int = 1 << 23) -> None:
        self.kernel = kernel
        self.dtype = dtype
        self.held = sorted(device.info.dtypes, key=lambda each: (each != dtype, each.kind, each.itemsize))
        self.index_dtype = device._index_dtype
        self.rng = settings.rng(kernel, dtype)
        main = dtype in dtypes.REQUIRED_DTYPES or (kernel == "check_index")
        self._share = settings.by_effort(0.1, 1 if main else 0.2, 1)
        self.limit = min(most, settings.by_effort(300, 1 << 21 if main else 1 << 14, most))
        """The most elements that an array may have."""
        self.thorough = settings.effort == "thorough"
        self.strided = device.info.strided or kernel == "copy"

    def now_and_then(self) -> bool:
        return bool(self.rng.random() < self._share)

    def fits(self, *shapes: Shape) -> bool:
        return all(math.prod(shape) <= self.limit for shape in shapes)

    def lengths(self) -> list[int]:
        """Around the sizes of vectors, tiles and work groups, and one beyond where a backend may change its method."""
        around = [1, 2, 3, *[block + by for block in _BLOCKS for by in (-1, 0, 1)]]
        return [length for length in (*around, 70_001, *[1_048_579] * self.thorough) if length <= self.limit]

    def values(self, shape: Shape, low: float = -3, high: float = 3, dtype: DType | None = None) -> Host:
        """Floats between the bounds. Integers are small, or else take their whole range."""
        dtype = self.dtype if dtype is None else dtype
        if dtype.kind == "b":
            return np.asarray(self.rng.random(shape) < 0.5)
        if dtype.kind in "iu":
            bits = self.bits(shape, dtype)
            return np.where(self.rng.random(shape) < 0.5, bits, bits >> (8 * dtype.itemsize - 4))
        real = self.rng.uniform(low, high, shape)
        return np.asarray(real + 1j * self.rng.uniform(low, high, shape) if dtype.kind == "c" else real, dtype)

    def bits(self, shape: Shape, dtype: DType) -> Host:
        return np.frombuffer(self.rng.bytes(math.prod(shape) * dtype.itemsize), dtype).reshape(shape).copy()

    def indices(self, shape: Shape, low: int, high: int) -> Host:
        return np.asarray(self.rng.integers(low, high, shape), self.index_dtype)

    def out(self, shape: Shape, dtype: DType | None = None) -> Host:
        return np.zeros(shape, self.dtype if dtype is None else dtype)

    def dense(self, *arguments: Any) -> Invocation:
        """A call whose arrays are dense, with guards behind them."""
        return Invocation(self.kernel, mapped(arguments, np.ndarray, lambda x: self._placed(x, "dense")))

    def special(self, *arguments: Any) -> Invocation:
        return dataclasses.replace(self.dense(*arguments), special=True)

    def again(self, call: Invocation) -> Invocation:
        """The same call with other floats."""
        floats = [x for x in call.arrays if x.values.dtype.kind == "f"]
        return call.replacing({x: holding(x, self.values(x.values.shape, 0.1, 0.9, x.values.dtype)) for x in floats})

    def mixed(self, *arguments: Any) -> Invocation:
        """A call whose arrays have random strides and offsets."""
        return self._restyled(self.dense(*arguments), "mixed")

    def dense_and_mixed(self, *arguments: Any) -> Iterator[Invocation]:
        if self.now_and_then():
            yield self.dense(*arguments)
        if self.now_and_then():
            yield self.mixed(*arguments)

    def every_way(self, *arguments: Any) -> Iterator[Invocation]:
        """Dense, then one array at a time in each style, since a fast path may look at only some of them."""
        plain = self.dense(*arguments)
        yield plain
        varied = [self._restyled(plain, "shifted")]
        if self.strided:
            for x in plain.arrays:
                styles = [style for style in _STYLES if style != "broadcast" or x not in plain.outputs]
                varied += [plain.replacing({x: self._placed(x.values, style)}) for style in styles if x.values.ndim]
        yield from [call for call in varied if self.now_and_then()]
        yield self._restyled(plain, "mixed")
        if self.now_and_then():  # last, since a stray write would now go unseen and harm the process
            yield plain.replacing({x: Strided(x.values) for x in plain.arrays})

    def fast_paths(self, *arguments: Any) -> Iterator[Invocation]:
        """The layouts that backends single out: all dense, but for one array that is unaligned, turned or broadcast."""
        plain = self.dense(*arguments)
        for x in plain.arrays:
            shape, axes = x.values.shape, list(range(x.values.ndim))
            forms = [(axes, [1] * len(axes), 1)]
            if self.strided:
                forms.append(([*axes[:-2], *axes[:-3:-1]], [1] * len(axes), 0))
            if self.strided and x not in plain.outputs:
                forms += [(axes, [int(axis != still) for axis in axes], 0) for still in axes]
                forms.append((axes, [0] * len(axes), 0))
            for order, steps, offset in forms:
                yield plain.replacing({x: laid_out(x.values, strides_of(shape, order, steps), offset)})

    def tangled(self, *arguments: Any) -> Invocation:
        """A call in which no two axes of the first array can be taken for one."""
        plain = self.dense(*arguments)
        x = plain.arrays[0]
        return plain.replacing({x: self._placed(x.values, "permuted" if self.strided else "shifted")})

    def _restyled(self, call: Invocation, style: str) -> Invocation:
        style = style if self.strided else "shifted"
        return call.replacing({x: self._placed(x.values, style, x in call.outputs) for x in call.arrays})

    def _placed(self, values: Host, style: str, written: bool = False) -> Strided:
        ndim = values.ndim
        order, steps = list(range(ndim)), [1] * ndim
        if style == "reversed":
            steps = [-1] * ndim
        elif style == "gapped":
            steps = [2] * ndim
        elif style == "permuted":
            order.reverse()
        elif style == "broadcast":
            steps = self.rng.permutation([0, *self.rng.integers(0, 2, ndim - 1)]).tolist()
        elif style == "mixed":
            order = self.rng.permutation(ndim).tolist()
            steps = self.rng.choice([1, 1, 1, -1, 2, -2, 1 if written else 0], ndim).tolist()
        margin = 0 if style == "dense" else int(self.rng.choice([1, 3, 64]))
        strides = strides_of(values.shape, order, steps)
        return laid_out(values, strides, margin - Layout(values.shape, strides).extent[0])


def strides_of(shape: Shape, order: list[int], steps: list[int]) -> tuple[int, ...]:
    """The axes lie in that order, outermost first, and each takes such a step over the ones within it."""
    strides, span = [0] * len(shape), 1
    for axis in reversed(order):
        strides[axis] = span * steps[axis]
        span = abs(strides[axis]) * (shape[axis] or 1) or span
    return tuple(strides)
