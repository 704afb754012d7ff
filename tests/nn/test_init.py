"""The initial values have the distributions that PyTorch gives them."""

import numpy as np
import pytest
import torch

import samegrad as sg
from samegrad import nn
from samegrad.nn import init
from tests.autograd.leaves import assert_close, refused


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("uniform_", (-2, 5)),
        ("normal_", (1, 3)),
        ("trunc_normal_", (1, 2, 0, 4)),
        ("trunc_normal_", (0, 0.02)),
        ("trunc_normal_", (0, 1, -9, -1)),
        ("xavier_uniform_", (2,)),
        ("xavier_normal_", ()),
        ("kaiming_uniform_", (5**0.5,)),
        ("kaiming_normal_", (0, "fan_out", "relu")),
        ("kaiming_normal_", (0, "fan_in", "tanh")),
        ("orthogonal_", (2,)),
        ("constant_", (0.5,)),
    ],
)
def test_quantiles(name, arguments):
    sg.random.seed(0)
    torch.manual_seed(0)
    weight = nn.Parameter(sg.full((100, 40, 3, 2), np.nan))
    with sg.record():
        assert getattr(init, name)(weight, *arguments) is weight
    theirs = getattr(torch.nn.init, name)(torch.empty(weight.shape), *arguments).numpy()
    found, expected = (np.quantile(x, [0.02, 0.25, 0.5, 0.75, 0.98]) for x in (weight.numpy(), theirs))
    np.testing.assert_allclose(found, expected, atol=0.1 * theirs.std())


def test_a_truncation_far_in_the_tail():
    sg.random.seed(0)
    values = init.trunc_normal_(sg.empty(10_000), a=20, b=np.inf).numpy()
    assert values.min() >= 20
    assert values.mean() == pytest.approx(20 + 1 / 20, abs=3e-3)


@pytest.mark.parametrize("shape", [(3, 5), (5, 3)])
def test_orthogonal(device, shape):
    weight = init.orthogonal_(sg.empty(shape))
    assert_close(weight @ weight.T if shape[0] == 3 else weight.T @ weight, np.eye(3))


@pytest.mark.parametrize("shape", [(25,), (7, 3), (2, 25), ()])
def test_a_large_tensor_is_filled_in_parts_that_differ(shape, monkeypatch):
    monkeypatch.setattr(init, "_PART", 10)
    sg.random.seed(0)
    values = init.uniform_(sg.full(shape, np.nan).T).numpy()
    assert np.isfinite(values).all()
    assert len(set(values.flat)) == values.size


def test_skipping_ends_with_the_construction():
    assert not nn.utils.skip_init(nn.Conv2d, 2, 2, 3).weight.any()
    with refused(ValueError, "in_features"):
        nn.utils.skip_init(nn.Linear, -1, 1)
    assert nn.Conv2d(2, 2, 3).weight.all()
