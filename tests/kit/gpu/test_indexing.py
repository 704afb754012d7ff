import numpy as np
import pytest

from samegrad.contract import Role
from tests.kit.programs import Builder, literal

from .machine import assert_same

# The table's shape, how many of its axes are indexed, and the number of indices.
CASES = [
    ((1,), 1, 1),
    ((50,), 1, 9),
    ((3, 70), 1, 1500),
    ((4, 5, 3, 2), 2, 40),
    ((6000,), 1, 5001),
    ((3,), 1, 8192),
    ((2, 3, 2), 3, 700),
]


@pytest.mark.parametrize(("shape", "leading", "count"), CASES)
def test_gather_and_scatters(machine, shape, leading, count):
    rng, builder = np.random.default_rng(0), Builder()

    def filled(shape):
        return builder.scattered(rng.integers(-99, 99, shape).astype("float32"), rng)

    indices = [builder.scattered(rng.integers(0, size, count), rng) for size in shape[:leading]]
    listed = (count, *shape[leading:])
    builder.call("gather", filled(shape), *indices, out=filled(listed))
    builder.call("scatter", filled(listed), *indices, out=filled(shape))
    builder.call("scatter_add", filled(listed), *indices, out=filled(shape))
    assert_same(machine.eager(builder), builder)


def test_many_repeats_are_summed_accurately(machine):
    builder, count = Builder(), 100_000
    values = builder.argument(np.full(count, 0.1, "float32"))
    builder.call("scatter_add", values, builder.argument(np.arange(count) % 2), out=builder.argument(np.zeros(2, "f4")))
    np.testing.assert_allclose(machine.eager(builder)[-1], count / 20, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_repeats_are_summed_and_rounded_before_they_are_added(any_machine, dtype):
    builder, large = Builder(), 2 / np.finfo(dtype).eps
    values = builder.argument(np.array([1, 1, large, 1], dtype))
    table = builder.argument(np.array([large, -large], dtype))
    builder.call("scatter_add", values, builder.argument([0, 0, 1, 1]), out=table)
    assert any_machine.eager(builder)[1].tolist() == [large + 2, 0]


@pytest.mark.parametrize("length", [1, 64, 65, 20_000])
def test_nonzero(machine, length):
    rng, builder = np.random.default_rng(0), Builder()
    mask = np.append(rng.random(length - 1) < 0.3, True)
    builder.call("nonzero", builder.scattered(mask, rng), out=builder.scattered(np.zeros(mask.sum(), "int64"), rng))
    assert_same(machine.eager(builder), builder)


def test_check_index_wraps(machine):
    rng, builder = np.random.default_rng(0), Builder()
    index = builder.scattered(rng.integers(-7, 7, (30, 4, 11)), rng)
    builder.call("check_index", index, out=builder.scattered(np.zeros((30, 4, 11), "i8"), rng), parameters=(7, True))
    assert_same(machine.eager(builder), builder)


@pytest.mark.parametrize(("bad", "wrap"), [(7, True), (-8, True), (-1, False), (-(2**63), True), (2**32, False)])
def test_check_index_raises_and_recovers(machine, bad, wrap):
    def check(last):
        builder = Builder()
        builder.call("check_index", builder.argument([0] * 999 + [last]), parameters=(7, wrap))
        machine.eager(builder)

    with pytest.raises(IndexError, match=f"index {bad} is out of range for an axis of size 7"):
        check(bad)
    check(6)


def test_a_failed_check_stops_a_program_where_it_stands(machine):
    builder = Builder()
    before, after, checked = (builder.argument(np.zeros(2, "int64")) for _ in range(3))
    builder.call("copy", literal(1, before), out=before)
    good = builder.call("check_index", builder.argument([1, 0]), parameters=(2, True), origin="first")
    builder.call("check_index", builder.argument([0, 1 << 40]), out=checked, parameters=(2, True), origin="second")
    builder.call("check_index", builder.argument([0, 5]), parameters=(2, True), origin="third")
    builder.call("gather", before, checked, out=builder.argument(np.zeros(2, "int64"), Role.RESULT))
    builder.call("scatter", before, good, out=after)
    arrays = [machine.upload(values) for values in builder.arrays()]
    with pytest.raises(IndexError, match=str(1 << 40)) as caught:
        machine.backend.compile(0, builder.program)(arrays)
    assert caught.value.__notes__ == ["second"]
    assert [machine.download(array).tolist() for array in arrays[:3]] == [[1, 1], [0, 0], [0, 0]]
