"""What the oracle cannot vouch for: requests other than `write`, mutation, and higher derivatives."""

import numpy as np
import pytest

import samegrad.mxnet as mx
from samegrad.mxnet import autograd, nd

HEAD = np.float32([0.5, -3])


def leaf(values, req="write", ctx=None):
    x = nd.array(values, ctx)
    x.attach_grad(req)
    return x


def test_marked_buffers_take_each_request():
    with mx.cpu(1):
        xs, buffers = [nd.array([1, 2]) for _ in range(3)], [nd.full(2, 7) for _ in range(3)]
        autograd.mark_variables(xs, buffers, ["write", "add", "null"])
        for _ in range(2):
            with autograd.record():
                y = (xs[0] + xs[1] + xs[2]) * 1
            y.backward(nd.array(HEAD, mx.cpu()))
    np.testing.assert_array_equal([each.asnumpy() for each in buffers], [HEAD, 7 + 2 * HEAD, [7, 7]])
    assert xs[2].grad is None


def test_variables_share_a_buffer_only_under_add():
    xs, flat = [nd.ones(2), nd.ones(2)], nd.zeros(3)
    for buffers, reqs in (([flat[:2]] * 2, "write"), ([flat[:2], flat[1:]], ["add", "write"])):
        with pytest.raises(mx.MXNetError, match="variable 0 and variable 1 would overwrite"):
            autograd.mark_variables(xs, buffers, reqs)
    assert xs[0].grad is None
    autograd.mark_variables(xs, [flat[:2], flat[1:]], "add")
    with autograd.record():
        y = xs[0] + 10 * xs[1]
    y.backward()
    assert flat.asnumpy().tolist() == [1, 11, 10]


@pytest.mark.full
def test_a_gradient_crosses_contexts(opencl):
    x = leaf([1, 2])
    with autograd.record():
        y = x.as_in_context(mx.gpu()) ** 2
    y.backward(nd.array(HEAD, mx.gpu()))
    assert (x.grad.context, x.grad.asnumpy().tolist()) == (mx.cpu(), [1, -12])


def test_writes_inside_record_and_before_backward():
    x, factor = leaf([1, 2]), nd.array([3, 4])
    with autograd.record():
        y = x * factor
        y *= x
        y[1] = 5 * x[0]
        nd.square(y, out=y)
    factor[:] = 0
    y.backward(nd.array(HEAD))
    assert x.grad.asnumpy().tolist() == [0.5 * 36 - 3 * 50, 0]


def test_an_update_by_hand_and_a_scaling_off_the_record():
    x = leaf([1, 2], "add")
    with autograd.record():
        y, z = x * x, x * x
    y.backward()
    x[:] = x - 0.25 * x.grad
    x -= 0.25 * x.grad
    x.grad[:] = 0
    assert x.asnumpy().tolist() == x.grad.asnumpy().tolist() == [0, 0]
    z /= 2
    with pytest.raises(mx.MXNetError, match="while nothing was being recorded"):
        z.backward()


def test_grad_leaves_the_buffers_alone_and_nests():
    x, unused = leaf([1, 2], "add"), leaf([1])
    with autograd.record():
        slopes = [x**3]
        for _ in range(4):
            slopes += autograd.grad(slopes[-1], [x], create_graph=True)
        with pytest.raises(mx.MXNetError, match="no head was computed from variable 1"):
            autograd.grad(slopes[0], [x, unused], retain_graph=True)
        with pytest.raises(mx.MXNetError, match="variable 0 asks for no gradient"):
            autograd.grad(slopes[0], nd.ones(1))
    assert [each.asnumpy().tolist() for each in slopes[1:]] == [[3, 12], [6, 12], [6, 6], [0, 0]]
    assert x.grad.asnumpy().tolist() == [0, 0]


def test_the_gradients_of_grad_share_no_memory():
    a, b, head = leaf([1, 2]), leaf([3, 4]), nd.array(HEAD)
    with autograd.record():
        y = a + b
    first, *others = autograd.grad(y, [a, b, a], head)
    first[:] = 0
    np.testing.assert_array_equal([each.asnumpy() for each in (*others, head)], [HEAD] * 3)


class Square(autograd.Function):
    def forward(self, x):
        self.save_for_backward(x)
        return x * x

    def backward(self, grad):
        grad *= 2 * self.saved_tensors[0]
        return grad


def test_a_function_keeps_what_each_call_saved():
    x, square, head = leaf([1, 2], "add"), Square(), nd.array(HEAD)
    with autograd.record():
        y = square(square(x))
    x[:] = 0
    y.backward(head, retain_graph=True)
    y.backward(head)
    np.testing.assert_array_equal(x.grad.asnumpy(), 2 * HEAD * [4, 32])
    np.testing.assert_array_equal(head.asnumpy(), HEAD)


def test_a_function_has_no_second_derivative():
    x = leaf([1, 2])
    with pytest.raises(mx.MXNetError, match="create_graph through Square"), autograd.record():
        autograd.grad(Square()(x), [x], create_graph=True)


def test_training_mode_reaches_the_operators():
    x = nd.ones(100)
    with autograd.record():
        trained = nd.Dropout(x)
        with autograd.predict_mode():
            predicted = nd.Dropout(x)
    assert (set(trained.asnumpy()), set(predicted.asnumpy())) == ({0, 2}, {1})
