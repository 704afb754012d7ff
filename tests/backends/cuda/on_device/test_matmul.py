import itertools

import numpy as np
import pytest

from samegrad.contract import Buffer, Call, Layout, Role, View, dtypes
from samegrad_cuda import matmul
from samegrad_cuda.blas import Gemm
from tests.environment import FULL
from tests.kit.gpu.machine import assert_same
from tests.kit.programs import Builder, random_layout


def operand(builder, rng, shape, dtype, repeats):
    """Mostly in a layout that cuBLAS can take, with any order of the batch and of the two sides."""
    layout = random_layout(rng, shape, steps=(1,) * 12 + (2, -1))
    if rng.random() < 0.7:
        order = [*rng.permutation(len(shape) - 2).tolist(), *(len(shape) - 2 + rng.permutation(2)).tolist()]
        dense = Layout.dense(tuple(shape[axis] + (axis == order[-1]) * int(rng.integers(2)) for axis in order))
        layout = Layout(
            shape, tuple(dense.strides[order.index(axis)] for axis in range(len(shape))), int(rng.integers(3))
        )
    if repeats:
        layout = layout._replace(strides=tuple(s * (rng.random() < 0.75) for s in layout.strides))
    return View(builder.argument(rng.integers(-4, 5, layout.extent[1] + 2).astype(dtype)).buffer, layout)


@pytest.mark.parametrize("large_call", [0, 1 << 28], ids=["several calls", "packed"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_any_layouts_through_cublas(machine, monkeypatch, dtype, large_call):
    monkeypatch.setattr(matmul, "_SMALL_PRODUCT", 0)
    monkeypatch.setattr(matmul, "_LARGE_CALL", large_call)
    rng, builder = np.random.default_rng(large_call), Builder()
    for _ in range(300 if FULL else 50):
        batch = tuple(rng.integers(1, 4, rng.integers(4)).tolist())
        rows, depth, columns = rng.choice([1, 2, 5, 7], 3).tolist()
        depth = depth if rng.random() < 0.85 or len(batch) > 1 else int(rng.choice([4097, 8192]))
        sides = [(rows, depth), (depth, columns), (rows, columns)]
        x, y, out = (operand(builder, rng, (*batch, *each), dtype, n < 2) for n, each in enumerate(sides))
        builder.call("matmul", x, y, out=out)
    assert_same(machine.compiled(builder), builder)


def test_a_long_inner_axis_is_summed_accurately(machine):
    rng, builder = np.random.default_rng(0), Builder()
    x, y = rng.random((2, 500_003), "float32"), rng.random((500_003, 3), "float32")
    builder.call("matmul", builder.argument(x), builder.argument(y), out=builder.result((2, 3), "float32"))
    np.testing.assert_allclose(machine.eager(builder)[2], (x.astype(float) @ y).ravel(), rtol=1e-5)


def steps(machine, x, y):
    """The batch of each call of cuBLAS, and None for each other step."""
    out = Layout.dense((*x.shape[:-1], y.shape[-1]))
    x, y, out = (View(Buffer(dtypes.float32, 1 << 40, Role.ARGUMENT), layout) for layout in (x, y, out))
    planned = matmul.plan_product(Call("matmul", (x, y), out), machine.device.target)
    return [step.batch if isinstance(step, Gemm) else None for step in planned]


def test_transposed_sliced_and_batched_operands_are_not_copied(machine):
    sides = [(512, 1), (1, 512), (600, 1), (1, 600)]
    for first, second in itertools.product(sides, sides):
        assert steps(machine, Layout((512, 512), first), Layout((512, 512), second, 1)) == [1]
        assert steps(machine, *[Layout((2, 3, 512, 512), (3 << 20, 1 << 20, *each)) for each in (first, second)]) == [6]


def test_a_weight_that_serves_a_batch_makes_one_product(machine):
    assert steps(machine, Layout.dense((4, 8, 64, 128)), Layout((4, 8, 128, 32), (0, 0, 1, 128))) == [1]


@pytest.mark.parametrize(("length", "expected"), [(16, [None]), (128, [None, 64]), (1024, [16] * 4)])
def test_heads_that_are_no_single_axis(machine, length, expected):
    heads = Layout((16, 4, length, 64), (length * 256, 64, 256, 1))
    assert steps(machine, heads, Layout.dense((16, 4, 64, length))) == expected


def test_a_long_inner_axis_becomes_a_batch_that_fills_the_gpu(machine, monkeypatch):
    monkeypatch.setattr(machine.device, "target", machine.device.target._replace(parallelism=1 << 18))
    assert steps(machine, Layout.dense((32, 32768)), Layout.dense((32768, 27)))[:2] == [128, None]
    assert steps(machine, Layout.dense((1024, 8200)), Layout.dense((8200, 1024)))[:3] == [2, 1, None]
    assert steps(machine, Layout.dense((4096, 8192)), Layout.dense((8192, 4096))) == [1]
