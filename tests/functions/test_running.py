"""Running sums and products where they are long, or meet zeros and the edges of the range."""

import math

import numpy as np
import pytest

import samegrad as sg
from tests.autograd.leaves import assert_close, tensor


def test_a_long_running_sum_keeps_its_digits(any_device):
    tenths = np.full((300_001, 2), 0.1, np.float32)
    np.testing.assert_allclose(sg.cumulative_sum(sg.asarray(tenths), 0).numpy(), tenths.cumsum(0, np.float64), 2e-6)


def test_half_precision_accumulates_in_single(device):
    assert sg.cumulative_sum(sg.ones(5000, dtype=sg.float16))[-1].item() == 5000


@pytest.mark.parametrize(
    "factors",
    [[0, *[2] * 300], [1e-30, 1, 1e30, 1e30], [1e30, 1, 1e-30, 1e-30], [-2, 0, math.inf, 1], [2, -math.inf, -1, 3]],
    ids=lambda factors: str(factors[:4]),
)
def test_only_a_result_can_overflow(any_device, factors):
    with np.errstate(invalid="ignore"):
        expected = np.cumprod(np.float32(factors), dtype=np.float64)
    np.testing.assert_allclose(sg.cumulative_prod(tensor(factors)).numpy(), expected, 1e-6)
    np.testing.assert_allclose(sg.prod(tensor(factors)).numpy(), expected[-1], 1e-6)


@pytest.mark.parametrize("product", [sg.prod, lambda x: sg.cumulative_prod(x)[-1]], ids=["prod", "cumulative_prod"])
def test_third_derivatives_at_three_zeros(any_device, product):
    second = lambda x: sg.grad(lambda x: sg.grad(product)(x)[0])(x)[2]  # noqa: E731
    assert_close(sg.grad(second)(tensor([0, 3, 0, 5, 0])), [0, 0, 0, 0, 15])


def test_each_length_up_to_a_few_levels_of_pairs():
    for length in range(1, 20):
        x = tensor(np.arange(length) % 3 + 1)
        expected = np.cumprod(x.numpy())[::-1].cumsum()[::-1] / x.numpy()
        assert_close(sg.grad(lambda x: sg.cumulative_prod(x).sum())(x), expected)
