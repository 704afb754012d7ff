"""The calls to try of the elementwise kernels."""

import inspect
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..._devices.accuracy import Host
from ..._devices.validation import HOOKS
from ...contract import DType, Shape, dtypes, optional
from .._operations.samples import combinations, special_values
from .drawing import MANY_AXES, TALL, TILED, Draw
from .family import Kernel
from .invocation import Invocation, Strided, laid_out

_SHAPES: tuple[Shape, ...] = ((5,), (), (3, 4), (2, 3, 4), (2, 1, 3, 2, 2))
_WIDE_SHAPES = ((3, 33), (65, 3), (17, 16), (35, 259))
_HUGE = ((1 << 20) + 3,)
_ONE_OF_EACH_LOOP = ("copy", "exp", "add", "where")  # many axes that do not merge can cost a device a build
_PERIOD = 4999  # of the values of a large array: a prime, so that no block of a kernel is in step with it


@dataclass(frozen=True)
class Elementwise(Kernel):
    """Floats are drawn from `domain`. `bounded` is for a last operand that can never be outside it."""

    domain: tuple[float, float] = (-3, 3)
    bounded: bool = False
    result: DType | None = None

    fuses: ClassVar[bool] = True

    def cases(self, draw: Draw) -> Iterator[Invocation]:
        for shape in _SHAPES:
            yield from draw.every_way(*self._drawn(draw, shape))
        yield from self._edges(draw)
        yield from self._aliased(draw)
        yield draw.dense(*self._drawn(draw, (0, 3)))
        for shape in (*[(length,) for length in draw.lengths()], *_WIDE_SHAPES, *[(259, 257)] * draw.thorough):
            if draw.fits(shape):
                yield from draw.dense_and_mixed(*self._drawn(draw, shape))
        if self.in_depth(draw):
            yield from draw.fast_paths(*self._drawn(draw, TILED))
            many = draw.tangled if draw.thorough or self.name in _ONE_OF_EACH_LOOP else draw.dense
            for shape, lay_out in ((MANY_AXES, many), ((TALL, 2), draw.tangled), (_HUGE, draw.dense)):
                if draw.fits(shape):
                    yield lay_out(*self._drawn(draw, shape))

    def expected(self, call: Invocation) -> list[Host]:
        """The reference is slow, so where the operands repeat it is asked for one period."""
        (out,) = call.outputs
        if out.values.size > 2 * _PERIOD and all(_repeats(x.values.ravel()) for x in call.inputs):
            (start,) = super().expected(call.replacing({x: Strided(x.values.ravel()[:_PERIOD]) for x in call.arrays}))
            return [np.resize(start, out.values.shape)]
        return super().expected(call)

    def _operand_dtypes(self, draw: Draw) -> list[DType]:
        names = list(inspect.signature(HOOKS[self.name]).parameters)[:-1]
        return [dtypes.bool_ if name == "condition" else draw.dtype for name in names]

    def _drawn(self, draw: Draw, shape: Shape) -> list[Host]:
        count = min(math.prod(shape), _PERIOD)
        operands = [draw.values((count,), *self.domain, dtype) for dtype in self._operand_dtypes(draw)]
        if len(operands) == 2:  # comparisons need some ties
            operands[1] = np.where(draw.rng.random(count) < 0.2, *operands)
        return [*[np.resize(x, shape) for x in operands], draw.out(shape, self.result)]

    def _edges(self, draw: Draw) -> Iterator[Invocation]:
        axes = [special_values(dtype) for dtype in self._operand_dtypes(draw)]
        if draw.dtype.kind == "f":
            for spread in _spreads(draw, len(axes)):
                yield self._of(draw, [row.astype(axis.dtype) for row, axis in zip(spread, axes, strict=True)])
        yield draw.special(*self._of(draw, combinations(axes)).on_host)
        if draw.fits(TILED):  # a long array may get vector instructions, which have special cases of their own
            yield self._of(draw, [np.resize(x, TILED) for x in combinations(axes)])
        if len(axes) == 2 and draw.strided:  # a backend may take another path for an operand that is one number
            for at, value in [(n, each) for n in (0, 1) for each in axes[n] if draw.now_and_then()]:
                call = self._of(draw, [np.full_like(axes[1 - at], value) if n == at else axes[n] for n in (0, 1)])
                yield call.replacing({call.arrays[at]: laid_out(call.arrays[at].values, (0,), 0)})

    def _of(self, draw: Draw, operands: list[Host]) -> Invocation:
        if self.bounded:
            operands = [*operands[:-1], np.clip(operands[-1], *self.domain)]
        return draw.dense(*operands, draw.out(operands[0].shape, self.result))

    def _aliased(self, draw: Draw) -> Iterator[Invocation]:
        """The output as each operand in turn and as all of them, and one operand twice."""
        for shape, lay_out in (((67,), draw.dense), ((3, 4), draw.mixed)):
            call = lay_out(*self._drawn(draw, shape))
            *operands, out = call.arrays
            alike = [x for x in operands if x.values.dtype == out.values.dtype]
            for group in [[x] for x in alike] + [alike] * (len(alike) > 1):
                shared = laid_out(group[-1].values, out.layout.strides, out.offset)
                yield call.replacing(dict.fromkeys([*group, out], shared))
            if len(operands) > 1:
                yield call.replacing({operands[-2]: operands[-1]})


@dataclass(frozen=True)
class Conversion(Elementwise):
    """`copy` and `bitcast`, to each dtype that the device holds."""

    def cases(self, draw: Draw) -> Iterator[Invocation]:
        source, bitwise = draw.dtype, self.name == "bitcast"
        targets = [
            each for each in draw.held if each in self.dtypes and (not bitwise or each.itemsize == source.itemsize)
        ]
        main = next((each for each in targets if each != source), source) if bitwise else source
        yield from Elementwise(self.name, self.dtypes, self.reference, result=main).cases(draw)
        for target in targets:
            if source.kind == "c" and target.kind not in "cb":
                continue
            values = draw.bits((257,), source) if source.kind != "b" and (bitwise or target == source) else None
            if values is not None or {source, target} <= dtypes.REQUIRED_DTYPES or draw.limit > 300:
                values = _hard_to_convert(draw) if values is None else values
                yield draw.special(values, draw.out(values.shape, target))
                yield draw.mixed(draw.values((3, 4)), draw.out((3, 4), target))

    def keeps_bits(self, call: Invocation) -> bool:
        return self.name == "bitcast" or len(set(call.dtypes)) == 1


@dataclass(frozen=True)
class ComplexFunction(Elementwise):
    """`complex_function`, under each of its names."""

    def cases(self, draw: Draw) -> Iterator[Invocation]:
        for name in optional.COMPLEX_FUNCTIONS:
            result = np.finfo(draw.dtype).dtype if name in ("real", "imag", "abs") else draw.dtype
            yield from draw.every_way(draw.values((3, 4)), name, draw.out((3, 4), result))
            yield from draw.dense_and_mixed(draw.values((257,)), name, draw.out((257,), result))
            # On a branch cut the sign of the zero picks the side.
            cuts = np.array([z for size in (2, -2, 0.5, -0.5) for zero in (0.0, -0.0) for z in _both(size, zero)])
            yield draw.special(cuts.astype(draw.dtype), name, draw.out(cuts.shape, result))


def _repeats(flat: Host) -> bool:
    return flat[_PERIOD:].tobytes() == flat[:-_PERIOD].tobytes()


def _spreads(draw: Draw, operands: int) -> Iterator[Host]:
    """Moderate magnitudes, all normal ones, and evenly through the range in which `exp` is finite and not zero."""
    shape, info = (operands, 2048 if draw.fits(TILED) else 256), np.finfo(draw.dtype)
    reach = -math.log(info.smallest_normal)
    for bound in (min(28, reach), reach):
        yield np.exp(draw.rng.uniform(-bound, bound, shape)) * draw.rng.choice([-1, 1], shape)
    yield draw.rng.uniform(-1.05, 1.05, shape) * math.log(info.max)


def _both(first: float, second: float) -> tuple[complex, complex]:
    return complex(first, second), complex(second, first)


def _hard_to_convert(draw: Draw) -> Host:
    """The limits of each integer dtype, the ties of each float dtype, and their neighbours."""
    dtype = draw.dtype
    if dtype.kind in "bc":
        return special_values(dtype)
    whole = [2**bits + by for bits in (7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64) for by in (-1, 0, 1, 3)]
    whole += [65_519, 65_520, 2**60 + 2**36 + 1]
    whole += [-value for value in whole]
    if dtype.kind in "iu":
        listed = np.array([value for value in whole if np.iinfo(dtype).min <= value <= np.iinfo(dtype).max], dtype)
    else:
        ties = [1 + 2.0**-bits * factor for bits in (11, 24) for factor in (1, 3, 1 + 2.0**-20)]
        with np.errstate(over="ignore"):
            listed = np.array([*map(float, whole), *ties, -0.9, 0.9, 254.9, -128.9]).astype(dtype)
    return np.concatenate([special_values(dtype), listed])
