"""Which leaves a backward pass commits to, and when it refuses to run."""

import pytest

import samegrad as sg

from .leaves import assert_equal, leaf, refused, run, tensor

ZERO = [sg.stop_gradient, sg.floor, sg.ceil, sg.round, sg.trunc, sg.sign, lambda x: x**0, lambda x: x // 2]
CUT = [sg.Tensor.detach, lambda x: x > 0, lambda x: x.astype(sg.int32), sg.argmax, sg.ones_like]


@pytest.mark.parametrize("flat", [*ZERO, lambda x: x[:0].sum()])
@pytest.mark.parametrize(("request_", "expected"), [("write", 0), ("add", 7)])
def test_a_zero_derivative_gives_a_total_of_zero(flat, request_, expected):
    x = leaf([1.5], request_, 7)
    run(lambda: flat(sg.exp(x)) * sg.inf)
    assert_equal(x.grad, [expected])


@pytest.mark.parametrize("cut", CUT)
def test_a_cut_path_keeps_the_gradient(cut):
    x, y = leaf([1.5], prior=7), leaf([1])
    run(lambda: cut(x * 2) + y)
    assert_equal(x.grad, [7])
    assert_equal(y.grad, [1])
    with refused(RuntimeError, "no head reaches"):
        run(lambda: cut(x * 2))


def test_a_leaf_of_another_head_keeps_its_gradient():
    x, y = leaf([1], prior=7), leaf([2])
    with sg.record():
        _, head = x * y, y * 3
    head.backward()
    assert_equal(x.grad, [7])


def test_what_was_not_recorded_is_a_constant():
    x = tensor([3])
    with sg.record():
        before_the_request = x * x
    x.attach_grad()
    outside = x * x
    with sg.record():
        with sg.pause():
            paused = x * x
        y = (before_the_request + outside + paused) * x
    y.backward()
    assert_equal(x.grad, [27])


def test_a_view_reaches_its_leaf_whenever_it_was_taken():
    x = tensor([[1, 2], [3, 4]])
    early = x.T[0]
    x.attach_grad()
    outside = x.reshape(4)[::-3]
    run(lambda: early * outside, [1, 10])
    assert_equal(x.grad, [[34, 0], [10, 1]])


def test_a_view_of_a_view_that_becomes_a_leaf_reaches_it_or_raises():
    base = tensor([1, 2, 3, 4])
    dense, strided = base[1:], base[::2]
    of_dense, of_strided = dense[1:], strided[1:]
    dense.attach_grad()
    strided.attach_grad()
    run(lambda: of_dense, [5, 6])
    assert_equal(dense.grad, [0, 5, 6])
    with refused(RuntimeError, "take it again"):
        run(lambda: of_strided * 2)


def test_one_head_that_reaches_a_leaf_is_enough():
    x = leaf([3])
    with sg.record():
        y = x * x
        z = y * 10
    sg.backward([tensor([1]), y, z], [None, tensor([2]), None])
    assert_equal(x.grad, [72])


def test_a_freed_tape_is_refused_wherever_it_is_met():
    x, other = leaf([3], "add"), leaf([1], prior=7)
    y = run(lambda: x * x)
    with refused(RuntimeError, "retain_graph"):
        run(lambda: y * other + x)
    assert (x.grad.item(), other.grad.item()) == (6, 7)
    run(lambda: sg.stop_gradient(y) * other)
    assert_equal(other.grad, [9])


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        (ValueError, lambda y: y.backward(tensor([1]))),
        (ValueError, lambda y: y.backward(tensor([[1, 1]]))),
        (TypeError, lambda y: y.backward([1, 1])),
        (ValueError, lambda y: sg.backward([y, y], [y])),
        (TypeError, lambda y: sg.backward([y, 1.0])),
        (RuntimeError, lambda y: sg.backward([])),
    ],
)
def test_a_bad_call_keeps_the_gradient_and_the_tape(kind, call):
    x = leaf([1, 2], "add", 7)
    with sg.record():
        y = x * x
    with refused(kind):
        call(y)
    y.backward()
    assert_equal(x.grad, [9, 11])


def test_gradients_cross_devices_and_operands_do_not(opencl):
    x = leaf([1, 2])
    with sg.record():
        there = x.to_device(opencl)
        y = there * there
    for mixed in (lambda: x + there, lambda: sg.concat([x, there]), lambda: y.backward(x), lambda: x[there > 0]):
        with refused(RuntimeError, "to_device"):
            mixed()
    y.backward(tensor([1, 10]).to_device(opencl))
    assert x.grad.device is x.device
    assert_equal(x.grad, [2, 40])
