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


@pytest.mark.parametrize("dtype", dtypes.BASIC_DTYPES, ids=str)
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


@pytest.mark.parametrize("threads", ["1", "3"])
@pytest.mark.parametrize(
    ("shape", "axes"), [((100_000, 17), (0,)), ((2, 9_000_000), (1,)), ((300, 2, 300, 20), (0, 2))]
)
def test_a_long_float64_sum_keeps_to_its_tolerance(shape, axes, threads, monkeypatch):
    monkeypatch.setenv("SAMEGRAD_NUM_THREADS", threads)
    b = Builder()
    x = strided(b.argument(np.full(shape[-1], 0.1)), shape, (*[0] * len(shape[1:]), 1))
    out = b.keep(b.call("sum", x, parameters=(axes,)))
    np.testing.assert_allclose(b.read(run(b), out), 0.1 * (x.layout.size // out.layout.size), rtol=1e-13)


@pytest.mark.usefixtures("any_compiler")
def test_the_largest_or_a_nan_is_found_at_each_place_of_a_row_of_any_length():
    b = Builder()
    for length, odd in itertools.product([2, 3, 4, 7, 8, 9, 15, 16, 17, 24, 25, 33], [-1, np.nan]):
        values = np.where(np.eye(length), odd, -2).astype(np.float32)
        b.keep(b.call("max", b.argument(values), parameters=((1,),)))
    check(b)


@pytest.mark.parametrize("length", [2, 3, 5, 13])
def test_many_short_rows(length):
    rng, b = np.random.default_rng(0), Builder()
    x = b.argument(rng.integers(-9, 10, (20_001, length)).astype(np.float32))
    largest = strided(b.call("max", x, parameters=((1,),)), x.layout.shape, (1, 0))
    shifted = b.keep(b.call("subtract", x, largest))
    for axis in (0, 1):
        b.keep(b.call("sum", shifted, parameters=((axis,),)))
    check(b)


def test_reductions_share_a_loop_with_stores():
    b = Builder()
    x = b.argument(np.random.default_rng(0).integers(-9, 10, (500, 300)).astype(np.float32))
    b.call("multiply", x, x, out=x)
    for kernel in ("sum", "max"):
        b.keep(b.call(kernel, b.call("negative", x), parameters=((1,),)))
    check(b)
