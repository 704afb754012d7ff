"""Called while recording, a compiled function is one differentiable primitive."""

import numpy as np
import pytest

import samegrad as sg
import samegrad.nn.functional as F

from .comparing import counted, leaf, outcome, story, tensor


def test_both_passes_are_traced_once(device):
    w = leaf(3, request="add")
    cell, traces = counted(lambda h, x: h * w + x)
    xs, head = tensor(4, 3, seed=1), tensor(3, seed=2)
    with sg.record():
        h = w * 0
        for x in xs:
            h = cell(h, x)
    h.backward(head)
    weight, (a, b, c, _) = w.numpy(), xs.numpy()
    np.testing.assert_allclose(w.grad.numpy(), head.numpy() * (3 * a * weight**2 + 2 * b * weight + c), rtol=1e-5)
    assert len(traces) == 1


@story
def test_each_head_reaches_only_its_own_leaves(jit):
    a, b, c = leaf(3), leaf(3, seed=1), leaf(3, seed=2)
    run = jit(lambda a: (a * a, sg.exp(b), sg.stop_gradient(c) * a, c.detach() * 2, a > 0))
    for head in range(5):
        for x in (a, b, c):
            x.grad[...] = 7
        with sg.record():
            results = run(a)
        yield outcome(lambda: results[head].backward(tensor(3, seed=3))), a, b, c


@story
def test_heads_of_one_call_go_backward_one_by_one(jit):
    a, b = leaf(3), leaf(3, seed=1)
    with sg.record():
        first, second = jit(lambda x: (x * x, x * b))(a[::-1])
    yield first.backward(retain_graph=True), first.backward(), second.backward(), a, b
    yield outcome(first.backward), outcome(second.backward)


@story
def test_a_request_withdrawn_between_the_passes(jit):
    a, b = leaf(3), leaf(3, seed=1)
    with sg.record():
        y = jit(lambda x: x * b)(a)
    b.grad_req = "null"
    yield y.backward(), a, b


@story
def test_writes_after_the_call_do_not_reach_its_tape(jit):
    w, scale = leaf(3), tensor(3, seed=1)
    run = jit(lambda x: sg.exp(x * w * scale))
    for seed in range(2):
        x = tensor(3, seed=seed)
        with sg.record():
            y = run(x)
            y += 1
        x += 1
        scale *= 2
        w -= 1
        yield y.backward(), w


@story
def test_a_call_does_not_spoil_an_earlier_tape(jit):
    w, x = leaf(3), tensor(3, seed=1)

    @jit
    def spoil(x):
        x *= 2
        w[...] += 1

    for _ in range(2):
        with sg.record():
            y = w * w * x
        spoil(x)
        yield y.backward(), w


@story
def test_recorded_writes_to_arguments_and_buffers(jit):
    w, kept = leaf(3), sg.zeros((2, 3))

    @jit
    def fill(out, h, at):
        h *= w
        out[...] = h * h
        kept[at] = h * 3

    for _ in range(3):
        rows, whole = sg.zeros((2, 3)), sg.zeros(3)
        with sg.record():
            h = w * 2
            fill(rows[0], h, 0)
            fill(whole, h, 1)
            fill(rows[1], h[::-1], 1)
            loss = (rows * kept * whole * h).sum()
        yield loss.backward(), w, kept


@story
def test_a_buffer_that_is_refilled_on_each_step(jit):
    w, buffer = leaf(3), sg.zeros((2, 3))

    @jit
    def step(x, rows):
        with sg.record():
            for row in range(rows):
                buffer[row] = w * x
            loss = (buffer * buffer).sum()
        loss.backward()
        return loss

    for seed, rows in enumerate([2, 2, 2, 1, 2]):
        before = buffer.copy()
        loss = outcome(lambda: step(tensor(3, seed=seed), rows))
        if not isinstance(loss, sg.Tensor):
            buffer.detach()[...] = before
        yield loss, w


@story
def test_a_buffer_that_is_refilled_and_read_in_one_call(jit):
    w, buffer = leaf(3), sg.zeros((2, 3))

    @jit
    def forward(x):
        buffer[1] = w * x
        return buffer.sum(0) * w

    for seed in range(3):
        with sg.record():
            y = forward(tensor(3, seed=seed))
        yield y.backward(), w


@story
def test_a_write_through_an_alias_ends_the_tape(jit):
    w = leaf(3)

    @jit
    def spoil(h, alias):
        alias += 1
        return h * h

    with sg.record():
        h = w * 2
        y = spoil(h, h.detach())
    yield outcome(y.backward), outcome(h.backward), w


@story
def test_a_write_to_a_leaf_is_refused_while_recording(jit):
    @jit
    def bump(x):
        x += 1

    w = leaf(2, 3)
    with sg.record():
        yield outcome(lambda: bump(w)), outcome(lambda: bump(w[0]))
    yield bump(w), bump(w[0]), w


@story
def test_a_tape_that_is_recorded_inside_and_used_outside(jit):
    w = leaf(3)

    @jit
    def forward(x):
        with sg.record():
            return F.layer_norm(x * w, (3,), w, w)

    for seed in range(2):
        yield forward(tensor(2, 3, seed=seed)).backward(tensor(2, 3, seed=5)), w


@story
def test_a_tape_that_was_freed_inside(jit):
    w = leaf(3)

    @jit
    def step(retain):
        with sg.record():
            y = w * w
            z = y * 2
        y.backward(retain_graph=retain)
        return y, z

    for retain in (False, True, False, True):
        y, z = step(retain)
        yield outcome(z.backward), outcome(y.backward), w


@story
def test_backward_inside_reaches_a_leaf_through_a_view_argument(jit):
    w = leaf(3, 2, request="add")

    @jit
    def step(row):
        with sg.record():
            loss = (row * row).sum()
        loss.backward()

    for at in (0, 1, 0, 2):
        yield step(w[at]), w


def test_backward_inside_cannot_enter_an_earlier_tape():
    w = leaf(3)
    with sg.record():
        y = w * w
    with pytest.raises(sg.TraceError, match=r"test_recording.py:\d+ .*recorded before"):
        sg.jit(lambda y: y.backward())(y)
    y.backward()
    np.testing.assert_array_equal(w.grad.numpy(), 2 * w.numpy())


@story
def test_transforms_nest_with_it_in_any_order(jit):
    scale = leaf(3, seed=1)

    def body(x):
        y = sg.tanh(x * scale)
        y[0] = y[1] * x[2]
        return (F.layer_norm(y, (3,)) * x[[0, 0, 2]]).sum()

    def slope(function):
        return lambda x: (sg.grad(function)(x) ** 2).sum()

    x, direction = tensor(3), tensor(3, seed=2)
    compiled = jit(body)
    for function in (compiled, slope(compiled), jit(slope(compiled)), slope(jit(slope(body)))):
        for _ in range(2):
            yield sg.value_and_grad(function)(x), sg.jvp(function, (x,), (direction,)), scale
            with sg.record():
                penalty = sg.grad(function)(x)
            yield penalty.backward(direction), scale


@story
def test_closing_over_the_argument_of_a_transform(jit):
    outer = None
    inner = jit(lambda x: (x * outer * outer).sum())

    def function(w):
        nonlocal outer
        outer = w
        return inner(w[::-1])

    for seed in range(2):
        yield sg.grad(function)(tensor(3, seed=seed))


@story
def test_gradients_across_devices(jit):
    w = leaf(3)
    run = jit(lambda x: ((x * w).to_device("cpu") ** 2).sum().to_device(w.device) * sg.ones(()).to_device(w.device))
    for seed in range(2):
        with sg.record():
            loss = run(tensor(3, seed=seed))
        yield loss.backward(), loss, w
