"""The tensor's methods, and the modes of `pad`, give what the same words give in NumPy."""

import numpy as np
import pytest

import samegrad as sg
from tests.autograd.leaves import leaf, refused

HOST = np.array([[15, -25, 7], [250, 4, -35]])


@pytest.mark.parametrize("dtype", ["int64", "float64"])
@pytest.mark.parametrize(
    "source",
    ["x.prod(1)", "x.cumsum()", "x.cumprod(1)", "x.ravel()", "x.repeat(2, 0)", "x.take([5, 0])", "x.argsort(0)",
     "x.nonzero()[1]", "x.round(-1)", "(x * 0.125).round(2)", "x.std(0, ddof=1)", "x.conj()",
     "x.imag", "x.diagonal(5)", "x.trace()", "x.dot(2)", "divmod(x, 4)[1]", "divmod(99, x)[0]", "x[0].searchsorted(99)",
     "(x.sort(0), x)[1]", "(x[1].fill(3), x)[1]", "x + x.nbytes + x.itemsize", "xp.pad(x, (3, 4), 'linear_ramp')",
     "xp.pad(x, 2, 'median', stat_length=2)", "xp.pad(x * xp.asarray([1, 1, xp.nan]), 1, 'median')"],
)  # fmt: skip
def test_it_reads_as_in_numpy(source, dtype):
    host = HOST.astype(dtype)
    got = eval(source, {"xp": sg, "x": sg.asarray(host)})
    expected = eval(source, {"xp": np, "x": host})
    np.testing.assert_allclose(got.numpy(), expected, 1e-6)


def test_rounding_to_more_places_than_a_float_has_changes_nothing():
    assert sg.asarray([3e38, 0.5]).round(60).tolist() == np.float32([3e38, 0.5]).tolist()


def test_a_product_of_broadcast_vectors_keeps_its_digits():
    x, y = (sg.broadcast_to(sg.asarray(value), (2**18,)) for value in (0.1, 0.3))
    assert (x @ y).item() == pytest.approx(0.03 * 2**18, rel=1e-4)


@pytest.mark.parametrize(
    "source",
    ["np.sum(x)", "np.sum(x, 0, keepdims=True)", "np.prod(x, axis=1)", "np.mean(x)", "np.mean(x, dtype=np.float32)",
     "np.var(x, ddof=1)", "np.std(x, 1, np.float32)", "np.max(x, 1)", "np.min(x)", "np.cumsum(x)", "np.cumprod(x, 0)",
     "np.clip(x, 0, 20)", "np.round(x / 7, 1)", "np.any(x)", "np.all(x > 0, 1)", "np.argmax(x)", "np.argmin(x, 0)"],
)  # fmt: skip
def test_numpy_calls_the_method_and_so_keeps_the_gradient(source):
    host, x = HOST.astype(np.float64), leaf(HOST, dtype=np.float64)
    with sg.record():
        got = eval(source, {"np": np, "x": x})
    np.testing.assert_allclose(got.numpy(), eval(source, {"np": np, "x": host}), 1e-6, strict=True)
    if got.dtype.kind == "f":
        got.backward()
        step = np.array([[1, -2, 3], [4, 5, -6]]) * 1e-3
        above, below = (eval(source, {"np": np, "x": host + side * step}).sum() for side in (1, -1))
        assert (x.grad.numpy() * step).sum() == pytest.approx((above - below) / 2, rel=1e-2, abs=1e-9)


@pytest.mark.parametrize("function", [np.sum, np.mean, np.std, np.max, np.cumsum, np.round])
def test_numpy_cannot_be_given_an_output_for_a_tensor(function):
    with refused(ValueError, "out must be None"):
        function(sg.ones(1), out=np.ones(1, np.float32))
