"""Gradients at kinks, ties and extremes, where finite differences cannot judge."""

import math

import numpy as np
import pytest

import samegrad as sg
from tests.autograd.leaves import assert_close, leaf, run, tensor

NAN, INF = math.nan, math.inf

SLOPES = {
    "abs": (abs, [-2, -0.0, 0, 2], [-1, 0, 0, 1]),
    "relu": (sg.nn.functional.relu, [-2, 0, 2], [0, 0, 1]),
    "maximum": (lambda x: sg.maximum(x, 1), [0, 1, 2], [0, 0.5, 1]),
    "minimum": (lambda x: sg.minimum(1, x), [0, 1, 2], [1, 0.5, 0]),
    "maximum with itself": (lambda x: sg.maximum(x, x), [0, 1], [1, 1]),
    "clip": (lambda x: x.clip(0, 1), [-1, 0, 0.5, 1, 2], [0, 1, 1, 1, 0]),
    "crossed clip": (lambda x: x.clip(2, 0), [-1, 1, 3], [0, 0, 0]),
    "sqrt": (sg.sqrt, [0, 4], [INF, 0.25]),
    "first power": (lambda x: x**1, [0, -2], [1, 1]),
    "cube": (lambda x: x**3, [0, -2], [0, 12]),
    "powers of zero": (lambda x: x ** tensor([0, 1, 2, 0.5]), [0, 0, 0, 0], [0, 1, 0, INF]),
    "exponents of zero": (lambda x: 0.0**x, [0, 2], [0, 0]),
    "atan2 at the origin": (lambda x: sg.atan2(x, 0), [0], [0]),
    "atan2 far out": (lambda x: sg.atan2(x * 1e30, 1e30), [1], [0.5]),
    "asinh far out": (lambda x: sg.asinh(x * 1e30), [1], [1]),
    "hypot at the origin": (lambda x: sg.hypot(x, 0), [0, -2], [0, -1]),
    "hypot far out": (lambda x: sg.hypot(x * 1e30, 4e30) / 1e30, [3], [0.6]),
    "logaddexp far out": (lambda x: sg.logaddexp(x, 1e6), [1e6, -1e6, 2e6, INF], [0.5, 0, 1, 1]),
    "logaddexp of two infinities": (lambda x: sg.logaddexp(x, -INF), [-INF, 0], [0.5, 1]),
    "copysign": (lambda x: sg.copysign(x, -0.0), [-2, 0, 2], [1, 0, -1]),
    "ties in a sort": (sg.sort, [5, 1, 5], [3 / 2, 2 / 3, 1]),
    "ties in a descending sort": (lambda x: sg.sort(x, descending=True), [5, 1, 5], [1, 4 / 3, 3 / 4]),
    "remainder": (lambda x: 7 % x, [2, -2], [-3, 4]),
}


@pytest.mark.parametrize(("function", "points", "slopes"), SLOPES.values(), ids=SLOPES)
def test_slopes(function, points, slopes):
    x, head = leaf(points), np.arange(2.0, 2 + len(points))
    run(lambda: function(x), head)
    assert_close(x.grad, head * slopes)


@pytest.mark.parametrize(("extreme", "sign"), [(sg.max, 1), (sg.min, -1)])
def test_ties_share_evenly(device, extreme, sign):
    x = leaf(sign * np.array([[3, 1, 3], [2, 2, 2], [-INF, -INF, -INF], [1, NAN, 5]]))
    run(lambda: extreme(x, axis=1), [2, 30, 300, 7])
    assert_close(x.grad, [[1, 0, 1], [10, 10, 10], [100, 100, 100], [0, 7, 0]])


def test_the_first_extreme_is_the_one_found(device):
    x = tensor([[3, 1, 3, 1], [1, NAN, 5, NAN]])
    assert (x.argmax(1).tolist(), x.argmin(1).tolist()) == ([0, 1], [1, 1])


def test_a_constant_has_a_deviation_with_slope_zero():
    x = leaf([2, 2, 2])
    run(x.std)
    assert_close(x.grad, [0, 0, 0])


def test_a_branch_not_taken_gets_zero_even_from_an_infinite_head():
    x = leaf([-1, 1])
    run(lambda: sg.where(x > 0, x, 0) + sg.nn.functional.relu(x) + sg.maximum(x, 0), [INF, 1])
    assert_close(x.grad, [0, 3])
