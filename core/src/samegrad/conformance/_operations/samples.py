"""Draw the operands of a row, put them on the default device and judge a result."""

import functools
import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

import samegrad as sg

from ..._devices.accuracy import Host, misses
from ...contract import DType, Shape
from ...contract.tolerances import Tolerance
from .description import Domain, Operation
from .differences import Jacobians, jacobians


def seeded(*key: object) -> np.random.Generator:
    """A generator that depends on the key alone, and not on which other checks run."""
    return np.random.default_rng(zlib.crc32(" ".join(map(str, key)).encode()))


@dataclass
class Sample:
    """A row with operands on the host."""

    operation: Operation
    dtype: DType
    operands: list[Host]
    seed: int = 0

    def __str__(self) -> str:
        return f"{self.operation} of {', '.join(f'{x.dtype}{list(x.shape)}' for x in self.operands)}"

    @property
    def floats(self) -> list[int]:
        """The positions of the operands that can have a gradient."""
        return [at for at, x in enumerate(self.operands) if x.dtype.kind == "f"]

    @property
    def point(self) -> list[Host]:
        """The float operands, in float64."""
        return [self.operands[at].astype(np.float64) for at in self.floats]

    def reference(self, point: list[Host]) -> Host:
        """The true result with other values for the float operands."""
        moved = dict(zip(self.floats, point, strict=True))
        return self.operation.on_host(*(np.asarray(moved.get(at, x)) for at, x in enumerate(self.operands)))

    @functools.cached_property
    def jacobians(self) -> Jacobians:
        return jacobians(self.reference, self.point)

    def call(self, *tensors: sg.Tensor) -> Any:
        return self.operation.call(sg, *tensors)

    def expected(self) -> Host:
        exact = self.operation.on_host(*self.operands)
        dtype = self.operation.result
        if dtype is None and exact.dtype.kind == "f":
            dtype = self.dtype if self.dtype.kind == "f" else sg.float32
        with np.errstate(over="ignore"):
            return exact.astype(_held(exact.dtype) if dtype is None else dtype)

    def check(self, result: sg.Tensor) -> None:
        assert_close(result, self.expected(), self.operation.tolerance, self)

    def like(self, array: Host, purpose: str) -> Host:
        """Random numbers with the shape and dtype of `array`, to serve as a head gradient, a tangent or a prior."""
        return np.asarray(seeded(self, purpose, self.seed).uniform(-1, 1, array.shape)).astype(array.dtype)


def supported(operation: Operation, dtypes: Iterable[DType]) -> list[DType]:
    """Those of the dtypes that the row takes and the default device can run it in."""
    held = sg.device().info.dtypes
    fixed = [_held(x.dtype) for x in operation.cases[0] if x.dtype is not None]
    if any(dtype is not None and dtype not in held for dtype in (*fixed, operation.result)):
        return []
    return [dtype for dtype in dtypes if dtype in operation.dtypes and dtype in held]


def small_cases(operation: Operation) -> list[int]:
    """The numbers of the cases that are small enough for finite differences."""
    return [at for at, case in enumerate(operation.cases) if sum(math.prod(x.shape) for x in case) <= 100]


def draw(operation: Operation, dtype: DType, case: int = 0, seed: int = 0) -> Sample:
    rng = seeded(operation, case, seed) if seed else seeded(operation, case)
    taken: set[int] = set()
    operands = [
        _values(rng, x.shape, x.domain, dtype if x.dtype is None else _held(x.dtype), taken)
        for x in operation.cases[case]
    ]
    return Sample(operation, dtype, operands, seed)


def draw_smooth(operation: Operation, dtype: DType, case: int = 0, seed: int = 0) -> Sample:
    """A sample that is clear of the operation's kinks, where finite differences mean nothing."""
    for attempt in range(100):
        sample = draw(operation, dtype, case, seed * 100 + attempt)
        if sample.jacobians.smooth:
            return sample
    raise AssertionError(f"{sample} has a kink wherever it is tried")


def draw_special(operation: Operation, dtype: DType) -> Sample:
    """Every combination of special values, one per element."""
    operands = combinations([special_values(dtype if x.dtype is None else x.dtype) for x in operation.cases[0]])
    if operation.unspecified:
        specified = ~operation.unspecified(*operands)
        operands = [x[specified] for x in operands]
    return Sample(operation, dtype, operands)


def combinations(axes: list[Host]) -> list[Host]:
    return [grid.ravel() for grid in np.meshgrid(*axes, indexing="ij")]


def special_values(dtype: DType) -> Host:
    """The edges of a dtype, and the numbers at which functions have special cases."""
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high, bits = np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).bits
        values = {low, low + 1, -7, -2, -1, 0, 1, 2, 7, bits - 1, bits, high - 1, high}
        return np.array(sorted(value for value in values if value >= low), dtype)
    if dtype.kind == "c":  # libraries differ on arithmetic with complex infinities
        return np.array([1, -1, 1j, -2j, 0.5 + 0.25j, -1.5 - 2j], dtype)
    info = np.finfo(dtype)
    edge_of_overflow = math.log(info.max) + 0.25  # exp overflows here, but sinh and cosh do not
    magnitudes = [0, info.smallest_normal, info.eps / 4, 1e-3, 0.5 - info.eps / 4, 0.5, 1 - info.eps, 1, 1 + info.eps]
    magnitudes += [1.5, 2, 2.5, 3, 60, edge_of_overflow, 1e4, 1 / info.eps + 1, info.max, math.inf]
    return np.array([*magnitudes, *(-float(value) for value in magnitudes), math.nan], dtype)


def dense(host: Host) -> sg.Tensor:
    return sg.asarray(host)


def strided(host: Host) -> sg.Tensor:
    """A view with an offset, gaps, a negative stride and the axes in reverse order. The gaps hold garbage."""
    shape = [3, *(2 * length + 1 for length in host.T.shape)]
    base = np.full(shape, np.nan if host.dtype.kind == "f" else 99).astype(host.dtype)
    key: Any = (1, *(slice(-2, 0, -2) if axis == 0 else slice(1, None, 2) for axis in range(host.ndim)), ...)
    base[key] = host.T
    return sg.permute_dims(sg.asarray(base)[key], tuple(reversed(range(host.ndim))))


def assert_close(result: sg.Tensor | None, expected: Host, tolerance: Tolerance, subject: object) -> None:
    wanted = f"{expected.dtype}{list(expected.shape)} on {sg.device()}"
    if result is None or (result.shape, result.dtype, result.device) != (expected.shape, expected.dtype, sg.device()):
        raise AssertionError(f"{subject} must be {wanted}, and is {result!r}")
    got = result.numpy()
    wrong = misses(got, expected, tolerance.of(expected.dtype), tolerance.floor)
    if wrong.any():
        at = tuple(np.argwhere(wrong)[0].tolist())
        raise AssertionError(
            f"{subject} is wrong at {wrong.sum()} of {wrong.size} positions, first at {list(at)}: "
            f"{got[at]!s} instead of {expected[at]!s}\ngot:\n{got}\nexpected:\n{expected}"
        )


def _held(dtype: DType) -> DType:
    """A device without int64 indexes and counts in int32."""
    return sg.int32 if dtype == sg.int64 and dtype not in sg.device().info.dtypes else dtype


def _values(rng: np.random.Generator, shape: Shape, domain: Domain, dtype: DType, taken: set[int]) -> Host:
    if dtype.kind == "b":
        return rng.permutation(np.arange(math.prod(shape)) % 2 == 0).reshape(shape)
    if dtype.kind in "iu":
        low, high = domain.integers
        return np.asarray(rng.integers(max(low, np.iinfo(dtype).min), high, shape, dtype, endpoint=True))
    # Odd multiples of 1/128 with distinct magnitudes keep finite differences clear of most kinks: ties, zero, whole
    # and half numbers. The jitter then fills the low bits, so that arithmetic has to round.
    size = math.prod(shape)
    grid = [k for k in range(math.ceil(domain.low * 128), math.floor(domain.high * 128)) if k % 2]
    free = {abs(k): k for k in rng.permutation(grid).tolist() if abs(k) not in taken}
    chosen = list(free.values())[:size] if len(free) >= size else rng.choice(grid, size).tolist()
    taken.update(map(abs, chosen))
    values = np.array(chosen) / 128 + rng.uniform(-1, 1, size) / 1024
    if domain.mirrored:
        values *= rng.choice([-1, 1], size)
    if domain.sprinkled:
        values[rng.choice(size, size // 2, replace=False)] = np.resize(domain.sprinkled, size // 2)
    return np.asarray(values.reshape(shape), dtype)
