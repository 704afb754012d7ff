"""Dropout, alone and inside attention."""

import numpy as np
import pytest

import samegrad as sg
import samegrad.nn.functional as F
from samegrad import nn
from tests.autograd.leaves import assert_close, assert_equal, leaf, noise, run, tensor


def test_the_gradient_has_the_mask_and_every_device_the_same(device):
    def dropped():
        sg.random.seed(0)
        x = leaf(np.ones((100, 100)))
        return run(lambda: F.dropout(x, 0.75), noise(100, 100)).numpy(), x.grad

    y, grad = dropped()
    assert set(y.flat) == {0, 4}
    assert abs(y.mean() - 1) < 0.07  # four standard deviations
    assert_equal(grad, y * noise(100, 100))
    with sg.default_device("cpu"):
        np.testing.assert_array_equal(dropped()[0], y)


@pytest.mark.parametrize(
    ("layer", "shape", "axes"),
    [(nn.Dropout1d, (9, 9, 3), 2), (nn.Dropout1d, (99, 3), 1), (nn.Dropout2d, (9, 9, 2, 3), (2, 3))],
)
def test_whole_channels(layer, shape, axes):
    sg.random.seed(0)
    means = layer()(sg.ones(shape)).numpy().mean(axes)
    assert set(means.flat) == {0, 2}
    assert means.std(0).all()


def test_in_place():
    x = sg.ones(64)
    assert nn.Dropout(inplace=True)(x) is x
    assert set(x.tolist()) == {0, 2}


def test_attention_drops_weights_and_its_gradients_follow():
    """With the identity as the value, the result is the weights, which show the mask."""
    inputs, head = [noise(2, 5, 3), noise(2, 6, 3), noise(2, 6, 4), noise(5, 6)], noise(2, 5, 4, seed=1)

    def attend(query, key, value, bias):
        sg.random.seed(0)
        return F.scaled_dot_product_attention(query, key, value, bias, dropout_p=0.5)

    mask = attend(*map(tensor, (*inputs[:2], np.eye(6), inputs[3]))) > 0
    assert 0.3 < mask.numpy().mean() < 0.7

    def spelt_out(query, key, value, bias):
        return (F.softmax(query @ key.mT / 3**0.5 + bias, -1) * mask * 2) @ value

    ours, plain = list(map(leaf, inputs)), list(map(leaf, inputs))
    assert_close(run(lambda: attend(*ours), head), run(lambda: spelt_out(*plain), head).numpy())
    for x, y in zip(ours, plain, strict=True):
        assert_close(x.grad, y.grad.numpy())
    point = tuple(map(tensor, inputs))
    assert_close(sg.jvp(attend, point, point)[1], sg.jvp(spelt_out, point, point)[1].numpy())
