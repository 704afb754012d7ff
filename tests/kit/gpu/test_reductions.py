import itertools

import numpy as np
import pytest

from tests.environment import FULL
from tests.kit.programs import Builder

from .machine import assert_same


def every_choice_of_axes(shape):
    return [axes for count in range(len(shape)) for axes in itertools.combinations(range(len(shape)), count + 1)]


def kept(shape, axes):
    return tuple(1 if axis in axes else length for axis, length in enumerate(shape))


@pytest.mark.parametrize("shape", [(1,), (5000,), (67, 130), (700, 3), (3, 1, 70, 5), (2, 3) * 4])
def test_sums_over_any_axes_and_strides(machine, shape):
    rng, builder = np.random.default_rng(0), Builder()
    values = rng.integers(-4, 5, shape).astype("float32")
    for axes in every_choice_of_axes(shape)[:: 1 if len(shape) < 5 else 17]:
        for x in (builder.argument(values), builder.scattered(values, rng)):
            out = builder.scattered(np.zeros(kept(shape, axes), "float32"), rng)
            builder.call("sum", x, out=out, parameters=(axes,))
    assert_same(machine.eager(builder), builder)


@pytest.mark.parametrize(("shape", "axes"), [((1 << 21,), (0,)), ((1 << 19, 3), (0,)), ((600, 2, 900), (0, 2))])
def test_long_float32_sums_are_accurate(machine, shape, axes):
    # With equal terms, every addition to a running total rounds the same way.
    builder, values = Builder(), np.full(shape, 0.1, "float32")
    builder.call("sum", builder.argument(values), out=builder.result(kept(shape, axes), "float32"), parameters=(axes,))
    np.testing.assert_allclose(machine.eager(builder)[1], values.sum(axes, "float64").ravel(), rtol=1e-6)


def test_infinities_and_nan(machine):
    values = np.ones((5, 300), "float32")
    values[0, 7], values[1, 299], values[2, 130], values[3, :2], values[4] = np.inf, -np.inf, np.nan, np.inf, -np.inf
    values[3, 200] = -np.inf
    builder = Builder()
    for kernel, axes in itertools.product(["sum", "max"], [(0,), (1,)]):
        out = builder.result(kept(values.shape, axes), "float32")
        builder.call(kernel, builder.argument(values), out=out, parameters=(axes,))
    assert_same(machine.eager(builder), builder)


def test_float16_is_rounded_once(machine):
    builder = Builder()
    x = builder.argument(np.resize(np.float16([3000, 1, -3000]), 60_000))
    builder.call("sum", x, out=builder.result((1,), "float16"), parameters=((0,),))
    assert machine.eager(builder)[1] == 20_000


def test_each_dtype(machine):
    rng, builder = np.random.default_rng(0), Builder()
    for dtype in sorted(machine.dtypes, key=str) if FULL else map(np.dtype, ["bool", "int8", "uint64", "float16"]):
        x = builder.argument(rng.integers(-120, 0 if dtype.kind == "i" else 2, (9, 70)).astype(dtype))
        for kernel in ["max"] if dtype.kind == "b" else ["max", "sum"]:
            builder.call(kernel, x, out=builder.result((9, 1), dtype), parameters=((1,),))
    assert_same(machine.compiled(builder), builder)
