"""The calls to try of the kernels that combine many elements."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._devices.accuracy import Host
from ...contract import Shape
from .._operations.samples import special_values
from .drawing import MANY_AXES, TALL, TILED, Draw
from .family import Kernel, Labels
from .invocation import Invocation

_NOT_FINITE = (np.nan, np.inf, -np.inf)


@dataclass(frozen=True)
class Reduction(Kernel):
    """`sum` and `max`."""

    def cases(self, draw: Draw) -> Iterator[Invocation]:
        def over(x: Host, *axes: int) -> tuple[Any, ...]:
            return x, axes, draw.out(tuple(1 if axis in axes else length for axis, length in enumerate(x.shape)))

        yield from draw.every_way(*over(draw.values((5,)), 0))
        for count in (1, 2, 3):
            for axes in itertools.combinations(range(3), count):
                yield from draw.every_way(*over(draw.values((2, 3, 4)), *axes))
        yield draw.mixed(*over(draw.values((2, 3, 1, 2, 3)), 1, 2, 4))
        for x in self._edges(draw):
            yield draw.special(*over(x, 1))
            yield draw.special(*over(x.T.copy(), 0))
        for length in draw.lengths():
            x = draw.values((length,))
            for at in (-1, 0):  # a block that is left out then changes the result
                marked = np.minimum(x, x.dtype.type(0))
                marked[at] = 100
                yield from draw.dense_and_mixed(*over(marked, 0))
            for shape, axis in (((3, length), 1), ((length, 3), 0), ((length, 3), 1), ((2, length, 5), 1)):
                if math.prod(shape) <= min(draw.limit, 1 << 15) or (length > 1 << 16 and shape[axis] > 3):
                    yield from draw.dense_and_mixed(*over(draw.values(shape), axis))
        if self.in_depth(draw):
            yield draw.tangled(*over(draw.values(MANY_AXES), 0, 2, 4, 7))
            for axis in (0, 1):
                yield from draw.fast_paths(*over(draw.values(TILED), axis))
            for shape, axis in (((259, 1031), 1), ((1031, 259), 0), ((TALL, 3), 1)):
                if draw.fits(shape):
                    yield draw.dense(*over(draw.values(shape), axis))
        if self.name == "sum" and draw.dtype.kind == "f":  # one running total drifts, or stalls
            length = min(draw.limit, 1 << 20) if draw.limit > 300 else 150  # float64 drifts too far from 9,000 on
            for long, axis in (((length,), 0), ((length, 2), 0), ((2, length), 1)):
                yield draw.dense(*over(np.full(long, 0.01, draw.dtype), axis))

    def labels(self, call: Invocation) -> Labels:
        x, axes, _ = call.arguments
        return [range(x.values.ndim), [None if axis in axes else axis for axis in range(x.values.ndim)]]

    def _edges(self, draw: Draw) -> Iterator[Host]:
        """Rows that hold nothing but the lowest value, and rows with one special value at each place."""
        if draw.dtype.kind == "c":
            return
        lowest = {"b": False, "f": -np.inf}.get(draw.dtype.kind)
        yield np.full((2, 3), np.iinfo(draw.dtype).min if lowest is None else lowest, draw.dtype)
        if draw.dtype.kind != "f":
            yield draw.rng.choice(special_values(draw.dtype), (16, 3))
            return
        yield draw.values((4, 5), -9, -1)
        for value, length in itertools.product(_NOT_FINITE, (3, 17, 67)):
            if length**2 <= draw.limit:
                yield np.where(np.eye(length, dtype=bool), value, draw.values((length, length)))
        yield np.array([[np.inf, 1, -np.inf]], draw.dtype)
        long = draw.values((2, min(draw.limit // 2, 5001)))
        long[0, -1] = long[1, 0] = np.nan
        yield long


@dataclass(frozen=True)
class AlongLastAxis(Kernel):
    """Sorting, and running sums and products."""

    def cases(self, draw: Draw) -> Iterator[Invocation]:
        def of(x: Host) -> tuple[Host, Host]:
            return x, draw.out(x.shape, draw.index_dtype if self.name == "argsort" else None)

        for shape in ((5,), (3, 4), (2, 3, 4)):
            yield from draw.every_way(*of(self._values(draw, shape)))
        if self.name in ("sort", "argsort"):
            for length in (40, 150):  # many ties, so that their order shows
                yield draw.special(*of(draw.rng.choice(special_values(draw.dtype), (2, length))))
        elif draw.dtype.kind == "f":
            for value in (0, *_NOT_FINITE):
                yield draw.special(*of(np.where(np.eye(5, dtype=bool), value, draw.values((5, 5)))))
        for length in [length for length in draw.lengths() if length < 2000 or self.name != "cumulative_prod"]:
            for shape in ((length,), (3, length), (length, 3))[: 1 if length > 5000 else None]:
                if math.prod(shape) <= draw.limit:
                    yield from draw.dense_and_mixed(*of(self._values(draw, shape)))
        if self.in_depth(draw):
            yield draw.tangled(*of(self._values(draw, MANY_AXES)))
            yield from draw.fast_paths(*of(self._values(draw, TILED)))
        if self.name == "cumulative_sum" and draw.dtype.kind == "f":  # one running total drifts
            yield draw.dense(*of(np.full(min(draw.limit, 1 << 17), 0.01, draw.dtype)))

    def _values(self, draw: Draw, shape: Shape) -> Host:
        """A long product must neither overflow nor become zero."""
        if self.name != "cumulative_prod":
            return draw.values(shape)
        x = draw.values(shape, -0.1, 0.1)
        return np.asarray(x | 1 if draw.dtype.kind in "iu" else np.exp(x) * draw.rng.choice([-1, 1], shape), draw.dtype)


@dataclass(frozen=True)
class Product(Kernel):
    """`matmul`."""

    def cases(self, draw: Draw) -> Iterator[Invocation]:
        def drawn(rows: int, depth: int, columns: int, batch: Shape = ()) -> tuple[Host, ...]:
            x, y = draw.values((*batch, rows, depth)), draw.values((*batch, depth, columns))
            return x, y, draw.out((*batch, rows, columns))

        for batch in ((), (2,), (2, 3)):
            yield from draw.every_way(*drawn(3, 4, 5, batch))
        for sizes in itertools.product((1, 3), repeat=3):
            yield from draw.dense_and_mixed(*drawn(*sizes))  # type: ignore[arg-type]
        square = draw.dense(*drawn(4, 4, 4))
        yield square.replacing({square.arrays[1]: square.arrays[0]})
        if draw.dtype.kind == "f":
            for value in _NOT_FINITE:  # 0 times this is NaN, so a zero may not be skipped, nor a tile padded with one
                x, y, out = drawn(5, 7, 3)
                x[1, -1], y[-1, 0], x[3, 0], y[0, 2] = value, 0, 0, value
                yield draw.dense(x, y, out)
        for length in [length for length in draw.lengths() if 3 < length * 5 <= min(draw.limit, 1 << 15)]:
            for sizes in ((length, 3, 5), (3, length, 5), (5, 3, length)):
                yield from draw.dense_and_mixed(*drawn(*sizes))
        # Hardware with less precision for products often takes over only at such sizes.
        tiles = [(16, 16, 16), (17, 15, 17), (64, 64, 64), (33, 65, 31), (128, 32, 128), (129, 70, 67), (256, 64, 256)]
        for rows, depth, columns in tiles + [(515, 300, 259)] * draw.thorough:
            if max(rows, depth, columns) ** 2 <= draw.limit:
                yield draw.dense(*drawn(rows, depth, columns))
                yield draw.mixed(*drawn(rows, depth, columns, (2,) if rows < 100 else ()))
        if self.in_depth(draw):
            yield from draw.fast_paths(*drawn(3, 4, 5, (2, 3)))
            yield from draw.fast_paths(*drawn(*TILED, 68))
            yield draw.tangled(*drawn(2, 2, 2, MANY_AXES[2:]))
            # Products with a vector, and of many small matrices, have routines of their own.
            for rows, depth, columns, batch in ((1, 257, 259, ()), (259, 257, 1, ()), (2, 2, 1, (TALL,))):
                if draw.fits((*batch, max(rows, columns), depth)):
                    yield draw.dense(*drawn(rows, depth, columns, batch))
                    yield draw.mixed(*drawn(rows, depth, columns, batch))

    def labels(self, call: Invocation) -> Labels:
        batch = range(call.arrays[0].values.ndim - 2)
        return [[*batch, *pair] for pair in ("ik", "kj", "ij")]


@dataclass(frozen=True)
class Normalization(Kernel):
    """`layer_norm` and `layer_norm_backward`. `axes` has `r` for the rows, `c` for the columns and `1`."""

    axes: str = ""

    def cases(self, draw: Draw) -> Iterator[Invocation]:
        yield from draw.every_way(*self._drawn(draw, 3, 4))
        yield draw.dense(*self._drawn(draw, 3, 4, centre=1000))  # the mean of the squares would cancel
        if self.in_depth(draw):
            yield from draw.fast_paths(*self._drawn(draw, *TILED))
        for length in [length for length in draw.lengths() if 3 * length <= min(draw.limit, 1 << 15)]:
            yield from draw.dense_and_mixed(*self._drawn(draw, 3, length))
            yield from draw.dense_and_mixed(*self._drawn(draw, length, 3))
        if self.name == "layer_norm_backward" and draw.thorough:  # one running total over the rows drifts
            grad, *others = self._drawn(draw, min(draw.limit // 3, 200_000), 3)
            yield draw.dense(np.full_like(grad, 0.01), *others)

    def labels(self, call: Invocation) -> Labels:
        return [[None if axis == "1" else axis for axis in array] for array in self.axes.split()]

    def _drawn(self, draw: Draw, rows: int, columns: int, centre: float = 0) -> list[Any]:
        x, weight = draw.values((rows, columns), centre - 3, centre + 3), draw.values((columns,))
        lengths = {"r": rows, "c": columns, "1": 1}
        outs = [draw.out(tuple(lengths[axis] for axis in array)) for array in self.axes.split()[-3:]]
        if self.name == "layer_norm":
            return [x, weight, draw.values((columns,)), float(draw.rng.choice([1e-5, 0.1])), *outs]
        mean, scale = x.mean(1, keepdims=True), 1 / np.sqrt(x.var(1, keepdims=True) + 0.1)
        return [draw.values((rows, columns)), x, weight, mean, scale, *outs]
