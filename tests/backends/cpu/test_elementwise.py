"""Each elementwise kernel, compiled, gives what NumPy's does on the awkward values of each dtype."""

import itertools

import numpy as np
import pytest

from samegrad.contract import dtypes
from tests.kit.programs import COMPARISONS, Builder, literal, strided

from .running import check, run

pytestmark = pytest.mark.usefixtures("any_compiler")

_BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor"]
_ARITHMETIC = ["add", "subtract", "multiply", "remainder"]
_BY_A_COUNT = ["floor_divide", "remainder", "shift_left", "shift_right"]
_BINARY = {"b": _BITWISE, "f": [*_ARITHMETIC, "divide", "tanh_backward"]}
_BINARY |= dict.fromkeys("iu", (*_ARITHMETIC, *_BITWISE, *_BY_A_COUNT))
_UNARY = {"b": [], "i": ["negative", "abs"], "u": ["negative", "abs"], "f": ["negative", "abs", "floor", "sqrt"]}


def awkward(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        sizes = [0, 0.5, 1, 2.5, 1 / 3, 127.9, 128, 255.5, 65519.99, 65520, 2.0**31, 2.0**32, 2.0**63, 2.0**64, np.inf]
        sizes += [float(limits.max), float(limits.smallest_subnormal), 1 + 2.0**-11 + 2.0**-40, 2.0**-25 * 1.001]
        with np.errstate(over="ignore"):
            return np.array([np.nan, *sizes, *[-float(size) for size in sizes]]).astype(dtype)
    limits = np.iinfo(dtype)
    near = [0, 1, 2, 7, -1, -3, limits.bits - 1, limits.bits, 2049, 2**24 + 1, limits.min, limits.max, limits.max - 1]
    return np.array([value for value in near if limits.min <= value <= limits.max], dtype)


def repeated(values):
    """Long enough that each value meets both the vector loop and its remainder."""
    return np.resize(values, len(values) + 128)


@pytest.mark.parametrize("dtype", dtypes.BASIC_DTYPES, ids=str)
def test_exact_kernels(dtype):
    b = Builder()
    x, y = (b.argument(repeated(grid.ravel())) for grid in np.meshgrid(awkward(dtype), awkward(dtype)))
    for kernel in (*_BINARY[dtype.kind], *COMPARISONS, "maximum", "minimum"):
        b.keep(b.call(kernel, x, y))
    for kernel in _UNARY[dtype.kind]:
        b.keep(b.call(kernel, x))
    b.keep(b.call("where", b.call("less", x, y), x, y))
    check(b)


@pytest.mark.parametrize("dtype", dtypes.BASIC_DTYPES, ids=str)
def test_casts(dtype):
    b = Builder()
    x = b.argument(repeated(awkward(dtype)))
    for target in dtypes.BASIC_DTYPES:
        b.call("copy", x, out=b.result(x.layout.shape, target))
        if target.itemsize == dtype.itemsize and "b" not in (dtype.kind, target.kind):
            b.call("bitcast", x, out=b.result(x.layout.shape, target))
    check(b)


@pytest.mark.parametrize("dtype", [dtypes.int8, dtypes.uint32, dtypes.int64], ids=str)
def test_a_literal_divisor_or_count(dtype):
    b = Builder()
    x = b.argument(repeated(awkward(dtype)))
    for kernel, value in itertools.product(
        _BY_A_COUNT, [0, 3, 64, np.iinfo(dtype).min, -1 if dtype.kind == "i" else 1]
    ):
        b.keep(b.call(kernel, x, literal(value, x)))
    check(b)


def test_every_float16_survives_widening():
    b = Builder()
    x = b.argument(np.arange(1 << 16, dtype=np.uint16).view(np.float16))
    wide = b.call("copy", x, out=b.result(x.layout.shape, np.float32))
    b.call("copy", b.call("multiply", wide, literal(1.37, wide)), out=b.result(x.layout.shape, np.float16))
    check(b)


def test_a_product_is_rounded_before_it_is_added():
    b = Builder()
    x = b.argument(np.full(50, 1 + 2.0**-12, np.float32))
    out = b.keep(b.call("subtract", b.call("multiply", x, x), literal(1 + 2.0**-11, x)))
    assert not b.read(run(b), out).any()


@pytest.mark.parametrize("shape", [(), (1,), (3, 1, 5), (2, 3, 4, 5), (301, 517)], ids=str)
def test_any_strides(shape):
    rng, b = np.random.default_rng(0), Builder()
    for _ in range(3):
        x, y, out = (b.scattered(np.asarray(rng.standard_normal(shape), np.float32), rng) for _ in range(3))
        b.call("multiply", x, strided(y, shape, (0,) * len(shape), y.layout.offset), out=x)
        b.call("add", x, y, out=out)
    check(b)


def test_views_of_one_buffer_see_the_writes_before_them():
    b = Builder()
    x = b.argument(np.arange(400, dtype=np.int32))
    head, tail = strided(x, (399,), (1,)), strided(x, (399,), (1,), 1)
    b.call("copy", b.call("add", head, tail), out=tail)
    b.call("copy", b.call("copy", strided(x, (400,), (-1,), 399)), out=x)
    b.call("copy", b.call("copy", strided(x, (20, 20), (1, 20))), out=strided(x, (20, 20), (20, 1)))
    b.call("subtract", x, b.call("copy", strided(x, (400,), (0,), 5)), out=x)
    check(b)


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.int16])
def test_operands_that_are_transposed_against_the_output(dtype):
    rng, b = np.random.default_rng(0), Builder()
    for sides in [(4, 5), (37, 131), (300, 6), (70, 3, 66)]:
        total = b.argument(rng.integers(-9, 10, sides).astype(dtype))
        for _ in range(6):  # more than can be staged
            backwards = b.argument(rng.integers(-9, 10, sides[::-1]).astype(dtype))
            total = b.keep(b.call("add", total, strided(backwards, sides, backwards.layout.strides[::-1])))
    check(b)
