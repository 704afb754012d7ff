"""What only the CUDA kernels have: packs, shuffles and addresses that the host computes."""

import re

import numpy as np
import pytest

from samegrad.contract import dtypes
from tests.environment import FULL
from tests.kit.gpu.machine import assert_same
from tests.kit.programs import Builder, literal, strided


@pytest.mark.parametrize("dtype", dtypes.BASIC_DTYPES[1:] if FULL else ["int8", "float16", "float32", "int64"])
def test_packs_at_any_alignment_and_length(machine, dtype):
    rng = np.random.default_rng(0)
    for columns, pitch, offset in [(128, 128, 0), (131, 132, 4), (130, 133, 1), (129, 140, 2)]:
        builder, shape = Builder(), (machine.device.target.parallelism // 100, columns)

        def table(strides):
            return strided(
                builder.argument(rng.integers(0, 3, 2 * pitch * shape[0] + offset).astype(dtype)),
                shape,
                strides,
                offset,
            )

        x, out, row, column, gapped = map(table, [(pitch, 1), (pitch, 1), (0, 1), (1, 0), (2 * pitch, 2)])
        y = builder.call("add", builder.call("multiply", x, row), builder.call("maximum", column, gapped))
        builder.call("less", y, literal(3, y), out=builder.result(shape, "bool"))
        builder.call("add", y, out, out=out)
        assert "load_pack" in machine.backend.compile(0, builder.program).source
        assert_same(machine.compiled(builder), builder)
        for kernel in ("sum", "max"):
            builder.call(kernel, y, out=builder.result((shape[0], 1), dtype), parameters=((1,),))
        assert_same(machine.compiled(builder), builder)


@pytest.mark.parametrize("shape", [(1, 70_001), (3, 1027), (70, 255), (9000, 129), (5, 33), (300, 7), (1000, 2)])
def test_each_way_to_join_lanes(machine, shape):
    builder = Builder()
    x = builder.argument(np.random.default_rng(0).integers(-9, 0, shape).astype("float32"))
    for kernel in ("sum", "max"):
        builder.call(kernel, x, out=builder.result((shape[0], 1), "float32"), parameters=((1,),))
        builder.call(kernel, x, out=builder.result((1, shape[1]), "float32"), parameters=((0,),))
    assert_same(machine.compiled(builder), builder)
    assert re.search(r"__shfl_down_sync\(", machine.backend.compile(0, builder.program).source)


def test_offsets_beyond_32_bits(machine):
    backend, far = machine.backend, (1 << 31) + 3
    if machine.device.info.memory < 2.2 * far:
        pytest.skip("the GPU is too small")
    memory = backend.allocate(0, (2 * far + 1,), dtypes.int8)
    spread, last = backend.view(memory, (3,), (far,), 0), backend.view(memory, (1,), (1,), 2 * far)
    backend.copy(machine.upload(np.int8([1, 2, 3])), spread)
    backend.add(spread, spread, spread)
    total, picked = machine.upload(np.int8([0])), machine.upload(np.int8([0, 0]))
    backend.sum(spread, (0,), total)
    backend.gather(memory, (machine.upload(np.int64([2 * far, far])),), picked)
    assert [machine.download(each).tolist() for each in (last, total, picked)] == [[6], [12], [6, 4]]


def test_subnormals_are_kept_and_a_product_is_rounded_before_a_sum(machine):
    builder = Builder()
    x, y = builder.argument(np.float32([1e-20, 1 + 2**-12])), builder.argument(np.float32([1e-41, -1]))
    builder.keep(builder.call("add", builder.call("multiply", x, x), y))
    assert_same(machine.compiled(builder), builder)
