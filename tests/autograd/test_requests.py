"""What `write`, `add` and `null` do, and the one buffer that they do it to."""

import itertools

import numpy as np
import pytest

import samegrad as sg

from .leaves import assert_close, assert_equal, leaf, noise, refused, run, tensor

USES = {
    "whole": lambda x: x * x + x,
    "disjoint slices": lambda x: x[:2] * x[4:],
    "overlapping slices": lambda x: x[1:3] * x[2:4] + x[1:3] + x[4:] * x[:3:-1],
    "one row thrice": lambda x: x[3] * x[3] + x[3] + x[0],
    "look-ups": lambda x: x[[1, 1, 4]] * x[[4, 1, 0]],
    "look-up and slice": lambda x: x[[2, 2]] * x[1:3],
}
BUFFERS = {
    "own": lambda: None,
    "strided": lambda: sg.zeros((3, 6)).T,
    "offset": lambda: sg.zeros((8, 3))[2:],
}


@pytest.mark.parametrize("buffer", BUFFERS.values(), ids=BUFFERS)
@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_add_leaves_exactly_the_prior_plus_what_write_gives(device, use, buffer):
    values, prior = noise(6, 3), noise(6, 3, seed=1)
    head = noise(*use(values).shape, seed=2)
    written, added = leaf(values), tensor(values)
    added.attach_grad("add", buffer=buffer())
    added.grad[...] = prior
    run(lambda: use(written), head)
    run(lambda: use(added), head)
    steps = np.eye(18).reshape(18, 6, 3) * 1e-20j
    assert_close(written.grad, np.reshape([(use(values + step).imag * head).sum() * 1e20 for step in steps], (6, 3)))
    assert_equal(added.grad, prior + written.grad.numpy())


def test_a_total_does_not_depend_on_who_else_asks(device):
    totals = []
    for others in itertools.product(("null", "write", "add"), repeat=2):
        x, y, z = (leaf(noise(6, 3, seed=seed), request) for seed, request in enumerate(("write", *others)))
        run(lambda: (x * y + z) * x + (y + x) * z * x[2], noise(6, 3, seed=3))
        totals.append(x.grad.numpy().tobytes())
    assert len(set(totals)) == 1


@pytest.mark.parametrize("of_view", ["null", "write"])
@pytest.mark.parametrize("view_first", [False, True])
def test_any_request_on_a_view_parts_it_from_its_base(of_view, view_first):
    x = tensor([1, 2, 3])
    view = x[1:]
    for each, request in [(x, "write"), (view, of_view)][:: -1 if view_first else 1]:
        each.attach_grad(request)
    run(lambda: x[:2] * view, [1, 10])
    assert_equal(x.grad, [2, 30, 0])
    assert view.grad is None if of_view == "null" else view.grad.tolist() == [1, 20]


def test_attaching_to_a_computed_tensor_starts_a_leaf():
    x = leaf([1, 2], prior=7)
    with sg.record():
        y = x * 3
    y.attach_grad()
    run(lambda: y * y, [1, 10])
    assert_equal(y.grad, [6, 120])
    assert_equal(x.grad, [7, 7])


def test_the_buffer_stays_until_the_request_is_withdrawn(device):
    x = tensor([1, 2])
    assert (x.grad, x.grad_req) == (None, "null")
    x.attach_grad()
    grad, last = x.grad, x.grad[1:]
    assert_equal(grad, [0, 0])
    run(lambda: x * x)
    x.grad_req = "add"
    run(lambda: x * x)
    assert_equal(last, [8])
    x.grad *= 2
    x.grad = x.grad + 1
    assert_equal(grad, [9, 17])
    x.attach_grad("add")
    assert x.grad is grad
    assert_equal(last, [0])
    x.grad_req = "null"
    assert x.grad is None


def test_the_request_at_the_time_of_the_pass_counts():
    x, y = leaf([1], "write", 10), leaf([2], "write", 10)
    withdrawn = y.grad
    with sg.record():
        z = x * y
    x.grad_req, y.grad_req = "add", "null"
    z.backward()
    assert_equal(x.grad, [12])
    assert_equal(withdrawn, [10])


def test_gradients_share_no_memory_with_each_other_or_the_head(device):
    x, y, head = leaf([1, 2]), leaf([3, 4]), tensor([5, 6])
    with sg.record():
        z = x + y
    z.backward(head)
    x.grad[...] = 0
    head[0] = 9
    assert_equal(y.grad, [5, 6])
    assert_equal(head, [9, 6])


def test_a_gradient_can_be_the_head_gradient_or_an_operand(device):
    x, y = leaf([1, 2], "write", [3, 4]), leaf([5, 6], "add", [7, 8])
    with sg.record():
        z, later = x[::-1] + y, y * x.grad
    z.backward(x.grad)
    assert_equal(x.grad, [4, 3])
    assert_equal(y.grad, [10, 12])
    later.backward()
    assert_equal(y.grad, [13, 16])


@pytest.mark.parametrize(("second", "expected"), [(0, [22, 22, 0, 1, 1]), (1, [2, 22, 20, 1, 1])])
def test_leaves_that_add_to_one_supplied_buffer_lose_nothing(device, second, expected):
    flat, x, y = tensor([0, 0, 0, 1, 1]), tensor([0, 0, 0]), tensor([0, 0, 0])
    x.attach_grad("add", buffer=flat[:3])
    y.attach_grad("add", buffer=flat[second : second + 3])
    run(lambda: (x[0] + x[0] + x[1] * 2) + (y[0] + y[0] + y[1] * 2) * 10)
    assert_equal(flat, expected)


@pytest.mark.parametrize(
    ("requests", "windows", "expected"),
    [
        (("write", "write"), (slice(2), slice(2)), [11, 22, 7, 7]),
        (("write", "write"), (slice(2), slice(1, 3)), [1, 12, 20, 7]),
        (("add", "write"), (slice(2), slice(1, 3)), [8, 12, 20, 7]),
        (("write", "add"), (slice(2), slice(1, 3)), [1, 12, 27, 7]),
        (("write", "add"), (slice(0, 4, 2), slice(1, 4, 2)), [1, 17, 2, 27]),
    ],
)
def test_leaves_that_write_to_one_supplied_buffer_leave_their_sum(device, requests, windows, expected):
    flat, x, y = tensor([7, 7, 7, 7]), tensor([0, 0]), tensor([0, 0])
    for each, request, window in zip((x, y), requests, windows, strict=True):
        each.attach_grad(request, buffer=flat[window])
    run(lambda: x + y * 10, [1, 2])
    assert_equal(flat, expected)


@pytest.mark.parametrize(
    ("kind", "ask"),
    [
        (ValueError, lambda x: x.attach_grad("sum")),
        (ValueError, lambda x: x.attach_grad(None)),
        (ValueError, lambda x: setattr(x, "grad_req", "Write")),
        (TypeError, lambda x: x.astype(sg.int32).attach_grad()),
        (TypeError, lambda x: setattr(x > 0, "grad_req", "add")),
        (ValueError, lambda x: x.attach_grad(buffer=sg.zeros(3))),
        (TypeError, lambda x: x.attach_grad(buffer=sg.zeros(2, dtype=sg.float16))),
        (TypeError, lambda x: x.attach_grad(buffer=np.zeros(2, np.float32))),
        (ValueError, lambda x: x.attach_grad(buffer=x)),
        (ValueError, lambda x: x.attach_grad(buffer=sg.broadcast_to(sg.zeros(1), (2,)))),
        (ValueError, lambda x: x.attach_grad("null", buffer=sg.zeros(2))),
        (ValueError, lambda x: setattr(x, "grad", sg.zeros(3))),
    ],
)
def test_a_bad_request_changes_nothing(kind, ask):
    x = leaf([1, 2], "add", 7)
    with refused(kind):
        ask(x)
    assert (x.grad_req, x.grad.tolist()) == ("add", [7, 7])
