"""The tensor's methods, and the modes of `pad`, give what the same words give in NumPy."""

import numpy as np
import pytest

import samegrad as sg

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
