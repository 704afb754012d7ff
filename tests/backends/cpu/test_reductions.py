"""Sums and maxima along any axes, however they are cut into tasks."""

import itertools

import numpy as np
import pytest

from samegrad.contract import dtypes
from tests.kit.programs import Builder, dirty, strided

from .running import check, run


def reduce_every_way(b, values, rng, kernels):
    x = b.scattered(values, rng)
    for count, kernel in itertools.product(range(1, values.ndim + 1), kernels):
        for axes in itertools.combinations(range(values.ndim), count):
            out = b.scattered(dirty(values.max(axes, keepdims=True).shape, values.dtype), rng)
            b.call(kernel, x, out=out, parameters=(axes,))


@pytest.mark.parametrize("dtype", dtypes.ALL_DTYPES, ids=str)
def test_every_dtype(dtype):
    rng, b = np.random.default_rng(0), Builder()
    values = rng.integers(-120, 3, (37, 70)).astype(dtype)
    reduce_every_way(b, values, rng, ["max"] if dtype.kind == "b" else ["sum", "max"])
    check(b)


@pytest.mark.parametrize("shape", [(1,), (1, 5, 1), (300_001,), (3, 70_001), (70_001, 3), (41, 53, 67)], ids=str)
def test_every_set_of_axes(shape):
    rng, b = np.random.default_rng(0), Builder()
    for _ in range(2):
        reduce_every_way(b, rng.integers(-9, 10, shape).astype(np.float32), rng, ["sum", "max"])
    check(b)


def test_a_nan_or_an_infinity_is_found_anywhere():
    b = Builder()
    for odd in (np.nan, np.inf, -np.inf):
        values = np.full((1100, 1100), -1, np.float32)
        np.fill_diagonal(values[::2], odd)
        np.fill_diagonal(values[1::2, ::-1], odd)
        x = b.argument(values)
        for kernel, axes in itertools.product(["sum", "max"], [(0,), (1,), (0, 1)]):
            b.keep(b.call(kernel, x, parameters=(axes,)))
    check(b)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_long_sum_does_not_drift(dtype, axis):
    b, term, count = Builder(), dtype(0.001), 5_000_000
    shape, strides = ((count, 2), (0, 1)) if axis == 0 else ((2, count), (1, 0))
    out = b.keep(b.call("sum", strided(b.argument([term, term]), shape, strides), parameters=((axis,),)))
    np.testing.assert_array_equal(b.read(run(b), out), dtype(float(term) * count))


def test_reductions_share_a_loop_with_stores():
    b = Builder()
    x = b.argument(np.random.default_rng(0).integers(-9, 10, (500, 300)).astype(np.float32))
    b.call("multiply", x, x, out=x)
    for kernel in ("sum", "max"):
        b.keep(b.call(kernel, b.call("negative", x), parameters=((1,),)))
    check(b)
