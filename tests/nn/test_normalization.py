"""`layer_norm`, by a device's fused kernels and by its decomposition."""

import itertools

import numpy as np
import pytest

import samegrad as sg
import samegrad.nn.functional as F
from tests.autograd.leaves import assert_close, leaf, noise, refused, run, tensor
from tests.operations.required_only import DEVICES

from .differences import check


@pytest.fixture(params=["cpu", DEVICES["required"]], ids=["fused", "decomposed"], autouse=True)
def _either_way(request):
    with sg.default_device(request.param):
        yield


def normalized(x, count, eps=1e-5):
    axes = tuple(range(-count, 0))
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + eps)


@pytest.mark.parametrize("names", [(), ("weight",), ("bias",), ("weight", "bias")], ids=str)
@pytest.mark.parametrize(("shape", "count"), [((4,), 1), ((3, 4), 1), ((2, 3, 4), 2), ((3, 1), 1), ((0, 4), 1)])
def test_options(shape, count, names):
    def reference(x, *affine):
        given = dict(zip(names, affine, strict=True))
        return normalized(x, count, 0.1) * given.get("weight", 1) + given.get("bias", 0)

    def function(x, *affine):
        return F.layer_norm(x, shape[-count:], eps=0.1, **dict(zip(names, affine, strict=True)))

    check(function, reference, noise(*shape), *[noise(*shape[-count:], seed=len(name)) for name in names])


def test_each_gradient_has_the_same_bits_whichever_others_are_wanted():
    found = set()
    for requests in list(itertools.product(["write", "null"], repeat=3))[:-1]:
        x, weight, bias = leaves = list(map(leaf, (noise(3, 4), noise(4), noise(4, seed=1)), requests))
        run(lambda: F.layer_norm(x, 4, weight, bias), noise(3, 4, seed=2))
        found |= {(at, each.grad.numpy().tobytes()) for at, each in enumerate(leaves) if each.grad is not None}
    assert len(found) == 3


def test_a_large_mean_does_not_swamp_the_variance():
    values = np.float32([[10_000, 10_001, 10_002, 10_005]])
    assert_close(F.layer_norm(tensor(values), 4), normalized(values.astype(np.float64), 1))


def test_half_precision_is_computed_in_single():
    y = F.layer_norm(tensor([-1000, 1000], np.float16), 2)
    assert (y.dtype, y.tolist()) == (sg.float16, [-1, 1])


def test_shapes_must_agree():
    with refused(ValueError, "normalized_shape"):
        F.layer_norm(sg.zeros((2, 3)), (2,))
    with refused(ValueError, "weight"):
        F.layer_norm(sg.zeros((2, 3)), (3,), sg.ones(1))
