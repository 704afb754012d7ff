"""The vectorized math functions are as accurate as the headers say, and keep C's special values."""

import numpy as np
import pytest

from tests.environment import FULL
from tests.kit.programs import Builder

from .running import run

pytestmark = pytest.mark.usefixtures("any_compiler")

FUNCTIONS = ["exp", "expm1", "tanh", "log", "log1p", "sin", "cos", "tan"]
COUNT = 1_000_000 if FULL else 20_000


def special(dtype):
    limits = np.finfo(dtype)
    sizes = [0, 0.5, 1, 2, 3, 2.5, 2047, 2048, np.inf, limits.max, limits.smallest_normal, limits.smallest_subnormal]
    return np.array([np.nan, *sizes, *[-float(size) for size in sizes]], dtype)


def samples(dtype, rng):
    limits = np.finfo(dtype)
    any_bits = np.frombuffer(rng.bytes(COUNT * limits.bits // 8), dtype)
    edges = np.log([float(limits.max), float(limits.smallest_subnormal), float(limits.smallest_normal)])
    near = rng.choice([*edges, 0, 1, -1], COUNT) + rng.standard_normal(COUNT) * 10 ** rng.uniform(-8, 0.5, COUNT)
    parts = [special(dtype), any_bits, near, rng.uniform(-25, 25, COUNT), np.arange(2000) * np.pi / 2]
    return np.concatenate([part.astype(dtype) for part in parts])


def assert_within(ulps, got, exact, name):
    with np.errstate(all="ignore"):
        rounded = exact.astype(got.dtype)
        errors = abs(got - exact) / np.spacing(np.minimum(abs(rounded), np.finfo(got.dtype).max / 2))
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(got[~finite], rounded[~finite], name)
    np.testing.assert_array_equal(got[exact == 0], 0, name)
    np.testing.assert_array_equal(np.signbit(got[rounded == rounded]), np.signbit(rounded[rounded == rounded]), name)
    assert errors[finite].max() <= ulps, name


@pytest.mark.parametrize(("dtype", "ulps"), [(np.float16, 1), (np.float32, 3), (np.float64, 4)])
def test_accuracy(dtype, ulps):
    values, b = samples(dtype, np.random.default_rng(0)), Builder()
    x = b.argument(values)
    outs = [b.keep(b.call(name, x)) for name in FUNCTIONS]
    arrays = run(b)
    for name, out in zip(FUNCTIONS, outs, strict=True):
        with np.errstate(all="ignore"):
            exact = getattr(np, name)(values.astype(np.longdouble if dtype is np.float64 else np.float64))
        assert_within(ulps, b.read(arrays, out), exact, name)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_pow_and_atan2(dtype):
    rng, b = np.random.default_rng(0), Builder()
    grids = [grid.ravel() for grid in np.meshgrid(special(dtype), special(dtype))]
    x = np.concatenate([grids[0], rng.uniform(-4, 30, COUNT).astype(dtype)])
    y = np.concatenate([grids[1], (rng.integers(-120, 120, COUNT) / 3).astype(dtype)])
    outs = [b.keep(b.call(name, b.argument(x), b.argument(y))) for name in ("pow", "atan2")]
    arrays = run(b)
    for function, out in zip((np.power, np.arctan2), outs, strict=True):
        with np.errstate(all="ignore"):
            exact = function(x.astype(np.longdouble), y.astype(np.longdouble))
        assert_within(2, b.read(arrays, out), exact, function.__name__)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_tanh_saturates_exactly(dtype):
    b = Builder()
    out = b.keep(b.call("tanh", b.argument(np.array([20, -20, 1e30, -np.inf] * 10, dtype))))
    assert b.read(run(b), out).tolist() == [1, -1] * 20
