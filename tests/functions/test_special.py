"""`erf` over its whole range, and `logsumexp` far from zero."""

import math

import numpy as np
import pytest

import samegrad as sg


@pytest.mark.parametrize(("dtype", "bound"), [("float32", 6e-7), ("float64", 2e-15)])
@pytest.mark.parametrize("wrapper", [lambda f: f, sg.jit], ids=["eager", "compiled"])
def test_erf_is_accurate_everywhere(device, dtype, bound, wrapper):
    if np.dtype(dtype) not in device.info.dtypes:
        pytest.skip(f"{device} has no {dtype}")
    x = np.concatenate([np.linspace(-12, 12, 24_000), np.geomspace(1e-30, 1e38, 2000)]).astype(dtype)
    got = wrapper(sg.erf)(sg.asarray(x)).numpy()
    np.testing.assert_allclose(got, [math.erf(each) for each in x.tolist()], rtol=bound)
    assert (np.abs(got[np.abs(x) > 6.5]) == 1).all()


def test_the_gradient_of_logsumexp_is_accurate_far_from_zero(device):
    x = sg.asarray([1e6, 1e6, 1e6, -math.inf])
    np.testing.assert_allclose(sg.grad(sg.logsumexp)(x).numpy(), [1 / 3, 1 / 3, 1 / 3, 0], rtol=1e-6)


def test_log2_of_a_power_of_two_is_whole(device):
    exponents = list(range(-126, 128))
    assert sg.log2(sg.asarray(np.ldexp(np.float32(1), exponents))).tolist() == exponents
