"""Sorting and searching at sizes that the table of operations does not reach."""

import numpy as np
import pytest

import samegrad as sg
from samegrad._devices.device import new_device
from tests.operations.required_only import DEVICES


def awkward(*shape):
    rng = np.random.default_rng(shape)
    values = rng.integers(-50, 50, shape).astype(np.float32)
    return np.where(rng.random(shape) < 0.2, rng.choice(np.float32([np.nan, np.inf, -np.inf, 0, -0.0]), shape), values)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_sort_is_stable_down_to_the_signs_of_zeros(any_device, axis):
    host = awkward(3001, 3)
    np.testing.assert_array_equal(sg.argsort(sg.asarray(host), axis).numpy(), np.argsort(host, axis, stable=True))
    backwards = np.flip(np.sort(np.flip(host, axis), axis, stable=True), axis)
    for descending, expected in {False: np.sort(host, axis, stable=True), True: backwards}.items():
        assert sg.sort(sg.asarray(host), axis, descending=descending).numpy().tobytes() == expected.tobytes()


def test_the_extreme_integers_are_not_taken_for_padding(any_device):
    assert sg.argsort(sg.asarray([2**31 - 1, -(2**31), 2**31 - 1], dtype=sg.int32)).tolist() == [1, 0, 2]


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_search_of_each_length(any_device, side):
    values = awkward(200)
    for length in (*range(10), 1000):
        ordered = np.sort(awkward(length))
        found = sg.searchsorted(sg.asarray(ordered), sg.asarray(values), side=side)
        np.testing.assert_array_equal(found.numpy(), np.searchsorted(ordered, values, side))


def test_a_number_can_be_searched_for():
    x = sg.asarray([1, 3])
    assert (sg.searchsorted(x, 1.5).item(), sg.isin(3, x).item(), sg.isin(x, 3, invert=True).tolist()) == (
        1,
        True,
        [True, False],
    )
    assert [each.tolist() for each in sg.where(x > 1)] == [[1]]


@pytest.mark.parametrize(
    "function",
    [sg.sort, sg.unique_all, sg.cumulative_sum, sg.prod, lambda x: sg.isin(x, x), lambda x: sg.searchsorted(x, x)],
)
def test_no_decomposition_is_quadratic(function):
    written = []

    def counted(kernel):
        return lambda *arguments: (written.append(getattr(arguments[-1], "size", 0)), kernel(*arguments))[1]

    plain, length = DEVICES["required"], 1 << 14
    kernels = {name: counted(kernel) for name, kernel in plain._kernels.items()}
    function(sg.asarray(awkward(length), device=new_device("counting", 0, plain.info, kernels)))
    assert length <= sum(written) < 4 * length * 14**2
    assert len(written) < 25 * 14**2
