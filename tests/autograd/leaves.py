"""Make leaves with dirty gradients, run a pass, and compare."""

import contextlib

import numpy as np
import pytest

import samegrad as sg


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def tensor(values, dtype=np.float32):
    return sg.asarray(np.asarray(values, dtype))


def leaf(values, request="write", prior=None, dtype=np.float32):
    """Its gradient starts as `prior`, or else as NaN under write and zero under add."""
    x = tensor(values, dtype)
    x.attach_grad(request)
    if request != "null":
        x.grad[...] = prior if prior is not None else np.nan if request == "write" else 0
    return x


def run(function, head=None):
    with sg.record():
        y = function()
    y.backward(None if head is None else tensor(head, y.dtype))
    return y


def assert_equal(x, expected):
    np.testing.assert_array_equal(x.numpy(), np.asarray(expected, x.dtype), strict=True)


def assert_close(x, expected, tolerance=1e-5):
    actual = x.numpy().astype(np.float64)
    np.testing.assert_allclose(actual, np.asarray(expected, np.float64), tolerance, tolerance, strict=True)


@contextlib.contextmanager
def refused(kind, match=None):
    """Expect an error that is both of that built-in type and a `samegrad.Error`."""
    with pytest.raises(kind, match=match) as caught:
        yield
    assert isinstance(caught.value, sg.Error)
