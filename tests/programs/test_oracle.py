"""The oracle is itself checked without samegrad: NumPy runs the same source, and complex steps give its slopes."""

import numpy as np
import pytest

from samegrad.conformance._programs.generator import generate
from samegrad.conformance._programs.oracle import consult
from tests.environment import FULL

from . import oracle


@pytest.mark.parametrize("seed", range(100 if FULL else 10))
def test_views_writes_and_gradients_are_numpys(seed):
    program = generate(seed, length=15)
    truth = consult(program)
    buffers = list(map(oracle.asarray, program.buffers))
    heads, pull_back = oracle.vjp(
        lambda *leaves: program.function(oracle, oracle.Tensor.copy)(*leaves, *buffers),
        *map(oracle.asarray, program.leaves),
    )
    found = [*heads, *buffers, *pull_back(map(oracle.asarray, truth.head_gradients))]
    for x, expected in zip(found, [*truth.heads, *truth.buffers, *truth.gradients], strict=True):
        np.testing.assert_allclose(x.numpy(), expected, rtol=0, atol=1e-11, strict=True)


def test_nested_derivatives_keep_their_variables_apart():
    def inner(x, y):
        return oracle.grad(lambda z: oracle.sin(x * y * z), 0)(x)  # x y cos(x² y)

    def middle(x):
        return oracle.jvp(lambda y: inner(x, y), [oracle.asarray(2.0)], [x])[1]

    def by_hand(x):
        return x**2 * np.cos(2 * x**2) - 2 * x**4 * np.sin(2 * x**2)

    value, slope = oracle.value_and_grad(middle, 0)(oracle.asarray(0.7))
    np.testing.assert_allclose([value.numpy(), slope.numpy()], [by_hand(0.7), by_hand(0.7 + 1e-30j).imag * 1e30], 1e-13)
