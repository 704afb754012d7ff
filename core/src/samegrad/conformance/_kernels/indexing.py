"""The calls to try of the kernels that take or give indices."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._devices.accuracy import Host
from ...contract import Shape
from .._operations.samples import special_values
from .._outcomes import LackingError
from .drawing import MANY_AXES, TILED, Draw
from .family import Kernel, Labels
from .invocation import Invocation, Strided, holding


@dataclass(frozen=True)
class IndexCheck(Kernel):
    """`check_index`."""

    def cases(self, draw: Draw) -> Iterator[Invocation]:
        if draw.dtype != draw.index_dtype:
            raise LackingError(f"its indices are {draw.index_dtype}")
        for shape in ((5,), (), (3, 4)):
            yield from draw.every_way(draw.indices(shape, -7, 7), 7, True, draw.out(shape))
            yield draw.dense(draw.indices(shape, 0, 7), 7, False, draw.out(shape))
        yield draw.dense(np.array([-7, -1, 0, 6], draw.dtype), 7, True, draw.out((4,)))
        limits = np.iinfo(draw.dtype)
        yield draw.dense(np.array([-limits.max, limits.max - 1], draw.dtype), limits.max, True, draw.out((2,)))
        # The last is in range if only its low half is looked at.
        for bad, wrap in [(-1, False), *[(v, True) for v in (7, -8, limits.max, limits.min, 1 << limits.bits // 2)]]:
            yield draw.dense(np.array([0, bad, 1], draw.dtype), 7, wrap, draw.out((3,)))
        for length in draw.lengths():
            index = draw.indices((length,), -7, 7)
            yield from draw.dense_and_mixed(index, 7, True, draw.out((length,)))
            yield draw.dense(np.append(index[1:], draw.dtype.type(7)), 7, True, draw.out((length,)))

    def in_depth(self, draw: Draw) -> bool:
        return draw.fits(TILED)


@dataclass(frozen=True)
class Indexed(Kernel):
    """`gather`, `scatter` and `scatter_add`."""

    def cases(self, draw: Draw) -> Iterator[Invocation]:
        def drawn(shape: Shape, leading: int, count: int) -> tuple[Any, ...]:
            indices = tuple(draw.indices((count,), 0, length) for length in shape[:leading])
            return self._arranged(draw.values(shape), indices, draw.values((count, *shape[leading:])))

        for shape, leading in (((4,), 1), ((4, 3), 1), ((3, 2), 2), ((3, 2, 4), 2), ((3, 2, 2), 1), ((2, 3, 2, 2), 3)):
            yield from draw.every_way(*drawn(shape, leading, 7))
        special = special_values(draw.dtype)
        distinct = draw.rng.permutation(2 * special.size)[: special.size].astype(draw.index_dtype)
        table = np.resize(special, 2 * special.size) if self.name == "gather" else draw.values((2 * special.size,))
        yield draw.special(*self._arranged(table, (distinct,), special))
        for length in draw.lengths():
            for sizes in (((length,), 1, length), ((3,), 1, length), ((length, 2), 1, 5), ((3, length), 1, 4)):
                if length < 1 << 16 or sizes[2] == length:
                    yield from draw.dense_and_mixed(*drawn(*sizes))
        if self.in_depth(draw):
            yield from draw.fast_paths(*drawn(TILED, 1, 68))
            for leading in (1, 5):
                yield draw.mixed(*drawn(MANY_AXES, leading, 7))
        if self.name == "scatter_add":  # one running total drifts, or stalls
            count = min(draw.limit, 200_000)
            if draw.dtype == np.float64 and count > 300:  # a backend's loop for large arrays has no wider type for it
                count = max(count, 40_000)
            yield draw.dense(np.full(count, 0.01, draw.dtype), (np.ones(count, draw.index_dtype),), draw.out((3,)))

    def labels(self, call: Invocation) -> Labels:
        table, indices = self._table(call), call.arguments[1]
        axes = range(table.values.ndim)
        listed: Labels = [axes, *["k"] * len(indices), ["k", *axes[len(indices) :]]]
        return listed if self.name == "gather" else listed[::-1]

    def mended(self, call: Invocation) -> Invocation | None:
        lengths = self._table(call).values.shape
        return call.replacing(
            {x: holding(x, x.values % length) for x, length in zip(call.arguments[1], lengths, strict=False)}
        )

    def _table(self, call: Invocation) -> Strided:
        return call.arrays[0 if self.name == "gather" else -1]

    def _arranged(self, table: Host, indices: tuple[Host, ...], rows: Host) -> tuple[Any, ...]:
        return (table, indices, rows) if self.name == "gather" else (rows, indices, table)


@dataclass(frozen=True)
class Nonzero(Kernel):
    """`nonzero`."""

    def cases(self, draw: Draw) -> Iterator[Invocation]:
        def drawn(length: int, share: float) -> tuple[Host, Host]:
            mask = np.append(draw.rng.random(length - 1) < share, True)
            return mask, draw.out((int(mask.sum()),), draw.index_dtype)

        yield from filter(None, map(self.mended, draw.every_way(*drawn(9, 0.5))))
        for length in draw.lengths():
            for share in (0, 0.5, 1):
                yield from filter(None, map(self.mended, draw.dense_and_mixed(*drawn(length, share))))

    def labels(self, call: Invocation) -> Labels:
        return [["n"], [None]]

    def mended(self, call: Invocation) -> Invocation | None:
        mask, out = call.arrays
        count = int(mask.values.sum())
        if not count or (count > out.values.size and out.layout.strides[0] < 0):
            return None
        return call.replacing({out: holding(out, np.zeros(count, out.values.dtype))})
