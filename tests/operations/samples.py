"""Draw the operands of a row, put them on a device and judge a result."""

import math
import zlib
from dataclasses import dataclass

import numpy as np

import samegrad as sg
import samegrad.nn.functional  # the table reaches it through the namespace
from samegrad.conformance._operations.description import Operation


def seeded(*key):
    """A generator that depends on the key alone, and not on which other tests run."""
    return np.random.default_rng(zlib.crc32(" ".join(map(str, key)).encode()))


@dataclass
class Sample:
    """A row with operands on the host."""

    operation: Operation
    dtype: np.dtype
    operands: list[np.ndarray]

    def __str__(self):
        return f"{self.operation} of {', '.join(f'{x.dtype}{list(x.shape)}' for x in self.operands)}"

    @property
    def floats(self):
        """The positions of the operands that can have a gradient."""
        return [at for at, x in enumerate(self.operands) if x.dtype.kind == "f"]

    def call(self, *tensors):
        return self.operation.call(sg, *tensors)

    def expected(self):
        exact = self.operation.on_host(*self.operands)
        dtype = self.operation.result
        if dtype is None and exact.dtype.kind == "f":
            dtype = self.dtype if self.dtype.kind == "f" else sg.float32
        with np.errstate(over="ignore"):
            return exact.astype(_held(exact.dtype) if dtype is None else dtype)

    def check(self, result):
        assert_close(result, self.expected(), self.operation.tolerance, self)

    def like(self, array, purpose):
        """Random numbers with the shape and dtype of `array`, to serve as a head gradient, a tangent or a prior."""
        return np.asarray(seeded(self, purpose).uniform(-1, 1, array.shape)).astype(array.dtype)


def supported(operation, dtypes):
    """Those of the dtypes that the row takes and the default device can run it in."""
    held = sg.device().info.dtypes
    fixed = [_held(x.dtype) for x in operation.cases[0] if x.dtype is not None]
    if any(dtype is not None and dtype not in held for dtype in (*fixed, operation.result)):
        return []
    return [dtype for dtype in dtypes if dtype in operation.dtypes and dtype in held]


def draw(operation, dtype, case=0):
    rng, taken = seeded(operation, case), set()
    operands = [
        _values(rng, x.shape, x.domain, dtype if x.dtype is None else _held(x.dtype), taken)
        for x in operation.cases[case]
    ]
    return Sample(operation, dtype, operands)


def draw_special(operation, dtype):
    """Every combination of special values, one per element."""
    axes = [_special(dtype if x.dtype is None else x.dtype) for x in operation.cases[0]]
    operands = [grid.ravel() for grid in np.meshgrid(*axes, indexing="ij")]
    if operation.unspecified:
        specified = ~operation.unspecified(*operands)
        operands = [x[specified] for x in operands]
    return Sample(operation, dtype, operands)


def dense(host):
    return sg.asarray(host)


def strided(host):
    """A view with an offset, gaps, a negative stride and the axes in reverse order. The gaps hold garbage."""
    base = np.full([3, *(2 * length + 1 for length in host.T.shape)], np.nan if host.dtype.kind == "f" else 99)
    base = base.astype(host.dtype)
    key = (1, *(slice(-2, 0, -2) if axis == 0 else slice(1, None, 2) for axis in range(host.ndim)), ...)
    base[key] = host.T
    return sg.permute_dims(sg.asarray(base)[key], tuple(reversed(range(host.ndim))))


def assert_close(result, expected, tolerance, subject):
    assert (result.shape, result.dtype) == (expected.shape, expected.dtype), subject
    assert result.device is sg.device(), subject
    if expected.dtype.kind != "f" or not (relative := getattr(tolerance, expected.dtype.name)):
        np.testing.assert_array_equal(result.numpy(), expected, err_msg=str(subject))
        return
    # A device may flush subnormal results to zero.
    absolute = max(relative * tolerance.floor, float(np.finfo(expected.dtype).smallest_normal))
    got, expected = result.numpy().astype(np.float64), expected.astype(np.float64)
    np.testing.assert_allclose(got, expected, rtol=relative, atol=absolute, err_msg=str(subject))


def _held(dtype):
    """A device without int64 indexes and counts in int32."""
    return sg.int32 if dtype == sg.int64 and dtype not in sg.device().info.dtypes else dtype


def _values(rng, shape, domain, dtype, taken):
    if dtype.kind == "b":
        return rng.permutation(np.arange(math.prod(shape)) % 2 == 0).reshape(shape)
    if dtype.kind in "iu":
        low, high = domain.integers
        return np.asarray(rng.integers(max(low, np.iinfo(dtype).min), high, shape, dtype, endpoint=True))
    # Odd multiples of 1/128 with distinct magnitudes keep finite differences clear of every kink: ties, zero, whole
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
    return values.reshape(shape).astype(dtype)


def _special(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        values = {info.min, info.min + 1, -7, -2, -1, 0, 1, 2, 7, info.bits - 1, info.bits, info.max - 1, info.max}
        return np.array(sorted(value for value in values if value >= info.min), dtype)
    info = np.finfo(dtype)
    edge_of_overflow = math.log(info.max) + 0.25  # exp overflows here, but sinh and cosh do not
    magnitudes = [0, info.smallest_normal, info.eps / 4, 1e-3, 0.5 - info.eps / 4, 0.5, 1 - info.eps, 1, 1 + info.eps]
    magnitudes += [1.5, 2, 2.5, 3, 60, edge_of_overflow, 1e4, 1 / info.eps + 1, info.max, math.inf]
    return np.array([*magnitudes, *(-float(value) for value in magnitudes), math.nan], dtype)
