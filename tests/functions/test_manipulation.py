"""Padding, and which rearrangements are views."""

import numpy as np
import pytest

import samegrad as sg
from tests.autograd.leaves import assert_close, assert_equal, leaf, noise, refused, run, tensor


@pytest.mark.parametrize("widths", [0, 1, (2, 0), ((0, 1), (7, 8)), ((3,), (1,))], ids=str)
@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric", "wrap"])
@pytest.mark.parametrize("shape", [(2, 3), (1, 2)], ids=str)
def test_pad(shape, mode, widths):
    values = noise(*shape)
    numbers = np.pad(np.arange(1, values.size + 1).reshape(shape), widths, mode)
    x, head = leaf(values), noise(*numbers.shape, seed=1)
    y = run(lambda: sg.pad(x, widths, mode), head)
    assert_equal(y, np.pad(values, widths, mode))
    assert_close(x.grad, np.bincount(numbers.ravel(), head.ravel())[1:].reshape(shape))
    y[...] = 0
    assert_equal(x, values)


def test_pad_of_nothing():
    assert_equal(sg.pad(sg.zeros((0, 1)), (1, 0), constant_values=7), [[7, 7]])
    assert_equal(sg.pad(tensor(3), ()), 3)
    with refused(ValueError, "empty axis"):
        sg.pad(sg.zeros(0), 1, "edge")


@pytest.mark.parametrize("shape", [(-1,), (2, -1), (-1, 2), (2, 2, -1), (1, -1, 1, 2)], ids=str)
@pytest.mark.parametrize(
    "strided",
    [lambda x: x, lambda x: x.T, lambda x: x[::2], lambda x: x[:, ::2], lambda x: x[:, :4], lambda x: x[::-1, ::-1]],
)
def test_reshape_writes_through_exactly_where_numpy_does(strided, shape):
    expected = noise(4, 6)
    x = tensor(expected)
    assert_equal(strided(x).reshape(shape), strided(expected).reshape(shape))
    strided(x).reshape(shape)[0] = 0
    strided(expected).reshape(shape)[0] = 0
    assert_equal(x, expected)
