import numpy as np
import pytest

from samegrad.contract import dtypes
from tests.environment import FULL
from tests.kit.programs import COMPARISONS, Builder, literal, strided

from .machine import assert_same

EXTREMES = ["maximum", "minimum", *COMPARISONS]
BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor"]
ARITHMETIC = ["add", "subtract", "multiply", "remainder", *EXTREMES]
INTEGER = (["negative", "abs"], [*ARITHMETIC, *BITWISE, "floor_divide", "shift_left", "shift_right"])
EXACT = {"b": ([], [*EXTREMES, *BITWISE]), "i": INTEGER, "u": INTEGER, "f": (["negative", "abs", "floor"], ARITHMETIC)}
# The units in the last place that OpenCL allows, which covers CUDA's, and one more for NumPy's own error.
ROUNDED = {"sqrt": 4, "exp": 4, "expm1": 4, "log": 4, "log1p": 3, "sin": 5, "cos": 5, "tan": 6, "tanh": 6}
ROUNDED |= {"divide": 4, "pow": 17, "atan2": 7}


def chosen(machine, *usual):
    return [dtype for dtype in dtypes.BASIC_DTYPES if dtype in machine.dtypes and (FULL or dtype.name in usual)]


def awkward(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        values = [0, 0.001, 0.5, 1, 2, 2.5, 3, 20, 127.5, 256, 60000, limits.max, np.inf, np.nan]
        return np.concatenate([np.array(values, dtype), -np.array(values, dtype)])
    limits = np.iinfo(dtype)
    small = np.array([0, 1, 2, 7, 8, 31, 32, 63, 64, 100, -1, -2, -7]).astype(dtype)
    return np.concatenate([small, np.array([limits.min, limits.max, limits.max - 1], dtype)])


def pairs(builder, dtype):
    return [builder.argument(each) for each in np.meshgrid(awkward(dtype), awkward(dtype))]


def test_exact_kernels(any_machine):
    builder = Builder()
    for dtype in chosen(any_machine, "bool", "int8", "uint16", "int64", "float16", "float32"):
        x, y = pairs(builder, dtype)
        unary, binary = EXACT[dtype.kind]
        for kernel in unary + binary:
            builder.keep(builder.call(kernel, *[x, y][: 1 + (kernel in binary)]))
    assert_same(any_machine.compiled(builder), builder)


def test_rounded_kernels(machine):
    builder, outs = Builder(), []
    for dtype in chosen(machine, "float32", "float64"):
        if dtype.kind == "f":
            x, y = pairs(builder, dtype)
            for kernel in ROUNDED:
                inputs = (x, y) if kernel in ("divide", "pow", "atan2") else (x,)
                outs.append((kernel, builder.keep(builder.call(kernel, *inputs))))
    found, expected = machine.compiled(builder), builder.replay()
    for kernel, out in outs:
        limits = np.finfo(out.buffer.dtype)
        tolerance = {"rtol": ROUNDED[kernel] * limits.eps, "atol": limits.tiny}  # a GPU may flush subnormals
        np.testing.assert_allclose(builder.read(found, out), builder.read(expected, out), **tolerance, err_msg=kernel)


def test_casts(any_machine):
    builder = Builder()
    for source in chosen(any_machine, "int64", "uint8", "float16", "float32", "float64"):
        x = builder.argument(awkward(source))
        for target in sorted(any_machine.dtypes, key=str):
            builder.call("copy", x, out=builder.result(x.layout.shape, target))
    assert_same(any_machine.compiled(builder), builder)


def test_eager_kernels_that_several_dtypes_share(any_machine):
    builder = Builder()
    for dtype in chosen(any_machine, "int32", "uint32", "float32"):
        x, y = pairs(builder, dtype)
        builder.keep(builder.call("where", builder.argument(np.eye(x.layout.shape[0], dtype=bool)), x, y))
        if dtype.kind != "b":
            builder.call("bitcast", x, out=builder.result(x.layout.shape, f"i{dtype.itemsize}"))
        if dtype.kind in "iu":
            builder.call("copy", x, out=builder.result(x.layout.shape, "int64"))
            for kernel in ["multiply", "shift_left", "equal"]:
                builder.keep(builder.call(kernel, x, y))
    assert_same(any_machine.eager(builder), builder)


def test_one_kernel_serves_all_small_layouts(machine, monkeypatch):
    rng, builder = np.random.default_rng(0), Builder()
    for shape in [(), (1,), (9001,), (300, 3), (3, 300), (2, 3, 1, 4, 5), (2,) * 7]:
        x, y, out = (builder.scattered(rng.standard_normal(shape, "float32"), rng) for _ in range(3))
        builder.call("add", x, y, out=out)
        builder.call("add", out, literal(1, out), out=out)
    load, names = machine.device.library.load, set()
    monkeypatch.setattr(machine.device.library, "load", lambda *given: names.update(loaded := load(*given)) or loaded)
    assert_same(machine.eager(builder), builder)
    assert len(names) == 1


def test_large_operands_that_are_broadcast_or_in_place(machine):
    rng, builder = np.random.default_rng(0), Builder()
    x, row = (builder.argument(rng.standard_normal(shape, "float32")) for shape in [(301, 259), (259,)])
    builder.call("multiply", x, strided(row, (301, 259), (0, 1)), out=x)
    builder.call("multiply", x, x, out=x)
    builder.keep(strided(x, (259, 301), (1, 259)))
    assert_same(machine.eager(builder), builder)


@pytest.mark.parametrize("run", ["eager", "compiled"])
def test_a_geometry_too_large_for_the_arguments(any_machine, monkeypatch, run):
    monkeypatch.setattr(any_machine.device, "target", any_machine.device.target._replace(parameter_bytes=256))
    rng, builder = np.random.default_rng(0), Builder()
    x, y, out = (builder.scattered(rng.standard_normal((2,) * 11, "float32"), rng) for _ in range(3))
    builder.call("subtract", x, y, out=out)
    assert_same(getattr(any_machine, run)(builder), builder)
    assert "*geometry" in any_machine.backend.compile(0, builder.program).source
