"""The kit's bounds check and scatter-add meet the contract on a backend that shares no array type with the kit."""

import numpy as np
import pytest

import samegrad as sg
from samegrad import kit
from tests.devices.smallest import Opaque, Smallest

NUMPY = kit.NumPyKernels()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("count", [1, 2, 7, 300])
def test_repeats_are_summed_first_and_added_once(dtype, count):
    rng = np.random.default_rng(count)
    indices = rng.integers(0, 3, count), rng.integers(0, 4, 2 * count)[::-2]
    # Whole numbers, so that each total is exact and a second rounding at the large prior would show.
    values = rng.integers(-9, 10, (2, count)).astype(dtype).T
    prior = (rng.normal(size=(2, 4, 3)) * 4 / np.finfo(dtype).eps).astype(dtype)
    totals = np.zeros((3, 4, 2))
    np.add.at(totals, indices, values)
    out, before = prior.copy().T, values.copy()
    kit.scatter_add(NUMPY, values, indices, out)
    np.testing.assert_array_equal(out, prior.T + totals.astype(dtype))
    np.testing.assert_array_equal(values, before)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float16, 1e-3), (np.float32, 1e-6)])
def test_a_long_run_of_repeats_stays_accurate(dtype, tolerance):
    values, out = np.full(100_003, 0.1, dtype), np.zeros(2, dtype)
    kit.scatter_add(NUMPY, values, (np.ones(len(values), np.int32),), out)
    np.testing.assert_allclose(out, [0, values.sum(dtype=np.float64)], rtol=tolerance)


def test_opaque_arrays_will_do():
    out, values, index = np.float32([-0.0, 1, 2]), np.float32([1, 2, 4]), np.int32([2, 1, 2])
    kit.scatter_add(Smallest(), Opaque(values, True), (Opaque(index, True),), Opaque(out, True))
    assert out.tobytes() == np.float32([-0.0, 3, 7]).tobytes()


@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_negative_indices_wrap(shape):
    index, out = np.resize(np.int32([-5, 4, 0, -1]), shape), np.empty(shape[::-1], np.int32).T
    kit.check_index(NUMPY, index, 5, True, out)
    np.testing.assert_array_equal(out, index % 5)


@pytest.mark.parametrize(("value", "wrap"), [(5, True), (-6, True), (-1, False), (-(2**31), True)])
def test_an_index_out_of_range_is_named(value, wrap):
    with pytest.raises(IndexError, match=f"index {value} is out of range for an axis of size 5") as caught:
        kit.check_index(NUMPY, np.int32([0, value, 1]), 5, wrap, np.empty(3, np.int32))
    assert isinstance(caught.value, sg.Error)
