"""The activations at extremes and in place."""

import numpy as np
import pytest

import samegrad as sg
import samegrad.nn.functional as F
from tests.autograd.leaves import assert_close, assert_equal, leaf, refused, run, tensor


def test_softmax_of_huge_and_masked_logits(device):
    x = leaf([[1e4, 1e4, -np.inf]])
    assert_close(run(lambda: F.softmax(x, -1), [[1, 5, 100]]), [[0.5, 0.5, 0]])
    assert_close(x.grad, [[-1, 1, 0]])


@pytest.mark.parametrize("function", [F.softmax, F.log_softmax])
def test_shapes_and_dtypes_of_softmax(function):
    assert [function(sg.zeros(shape), 0).shape for shape in [(), (0, 2), (2, 0)]] == [(), (0, 2), (2, 0)]
    half = sg.zeros(2, dtype=sg.float16)
    assert (function(half, 0).dtype, function(half, 0, dtype=sg.float64).dtype) == (sg.float16, sg.float64)
    with refused(IndexError, "axis 1"):
        function(half, 1)


def test_relu_in_place():
    x = leaf([-1, 2])
    with sg.record():
        y = x * 3
        assert F.relu(y, inplace=True) is y
    y.backward(tensor([10, 100]))
    assert_equal(y, [0, 6])
    assert_equal(x.grad, [0, 300])
    with refused(TypeError, "must be a tensor"):
        F.relu([1.0], inplace=True)
