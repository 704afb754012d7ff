"""A write gives the right gradient, or an error that names it."""

import operator

import numpy as np
import pytest

import samegrad as sg

from .leaves import assert_close, assert_equal, leaf, refused, run, tensor


def test_writing_to_what_the_tape_has_saved(device):
    x, v = leaf([1, 2, 3]), leaf([5])
    with sg.record():
        y = x * x
        before = y * y
        y += v
        y[0] = v[0]
        y[1:] *= y[:-1]
        head = before + y
    head.backward(tensor([1, 10, 100]))
    assert_equal(y, [5, 45, 126])
    assert_equal(x.grad, [4, 320 + 200 + 5600, 10800 + 5400])
    assert_equal(v.grad, [1 + 140 + 2300])


def test_the_last_write_wins_and_alone_gets_the_gradient(device):
    x, v = leaf([1, 2, 3]), leaf([10, 20, 30])
    with sg.record():
        assigned, added = x * 1, x * 1
        assigned[[2, 0, 2]] = v
        added[[1, 1, 1]] += v
    sg.backward([assigned, added], [tensor([1, 2, 3]), tensor([10, 20, 30])])
    assert (assigned.tolist(), added.tolist()) == ([20, 2, 30], [1, 32, 3])
    assert_equal(v.grad, [0, 1, 23])
    assert_equal(x.grad, [10, 22, 30])


def test_an_earlier_view_of_a_plain_buffer_sees_a_recorded_write():
    x, buffer = leaf([2]), sg.zeros(3)
    tail = buffer[1:]
    with sg.record():
        buffer[2:] = x * x
    run(lambda: tail * tail, [1, 10])
    assert_equal(x.grad, [320])


def test_later_changes_to_inputs_do_not_reach_the_tape(device):
    x, factor, index, mask = leaf([1, 2]), tensor([3, 4]), tensor([1, 1], np.int32), tensor([1, 0], bool)
    listed = np.array([0, 0])
    with sg.record():
        y = x * x * factor + x[index] + x[listed] + sg.where(mask, x, 0)
    x[...], factor[...], index[...], mask[...], listed[...] = 100, 100, 0, True, 1
    y.backward(tensor([1, 10]))
    assert_equal(x.grad, [6 + 11 + 1, 160 + 11])


def test_the_tape_copies_memory_that_is_shared_with_numpy():
    x, host = leaf([1, 2]), np.float32([3, 4])
    with sg.record():
        y = x * sg.asarray(host, copy=False)[::-1]
    host[:] = 100
    y.backward()
    assert_equal(x.grad, [4, 3])


def test_a_buffer_can_be_refilled_step_after_step():
    x, buffer = leaf([1, 2]), sg.zeros(2)
    for step in (1, 2, 3):
        with sg.record():
            buffer[0] = x[1] * step
            buffer[1] = buffer[0] * x[0]
        buffer.backward(tensor([1, 10]))
        assert_equal(x.grad, [20 * step, 11 * step])
    with sg.record():
        buffer[0] = x[0]
    with refused(RuntimeError, "freed"):
        buffer.backward()


@pytest.mark.parametrize("wrapper", [lambda function: function, sg.jit], ids=["eager", "compiled"])
def test_a_buffer_can_be_refilled_though_its_last_write_was_never_read(probe, wrapper):
    x, states = leaf([2]), sg.ones((4, 1))

    @wrapper
    def step():
        with sg.record():
            for at in (1, 2):
                states[at] = states[at - 1] * x
            loss = states[2] * 10
            states[3] = states[2] * x
        loss.backward()

    for _ in range(4):
        step()
        assert_equal(x.grad, [40])
    with refused(RuntimeError, "freed"):
        states[3].backward()


@pytest.mark.parametrize("write", [lambda x: operator.iadd(x, 1), lambda x: operator.setitem(x[::-1], 0, 5)])
def test_a_leaf_is_written_only_while_nothing_is_recorded(write):
    x = leaf([1, 2])
    with sg.record(), refused(RuntimeError, "in place"):
        write(x)
    assert_equal(x, [1, 2])
    write(x)
    run(lambda: x * x)
    assert_equal(x.grad, 2 * x.numpy())


@pytest.mark.parametrize("rewritten", [False, True])
def test_a_write_through_a_detached_alias_is_named(rewritten):
    x = leaf([1, 2], prior=7)
    with sg.record():
        y = x * x
        earlier = y * 2
        y.detach()[0] = 0
        if rewritten:
            y[1] = x[1]
    with refused(RuntimeError, "changed in place through another tensor"):
        y.backward()
    assert_equal(x.grad, [7, 7])
    earlier.backward()
    assert_equal(x.grad, [4, 8])


@pytest.mark.parametrize("operation", [operator.iadd, operator.itruediv, operator.ipow])
@pytest.mark.parametrize("part", [..., slice(1)])
@pytest.mark.parametrize("wrapper", [lambda function: function, sg.jit], ids=["eager", "compiled"])
def test_an_unrecorded_operator_on_a_recorded_tensor_is_named(probe, operation, part, wrapper):
    change = wrapper(lambda y: operation(y[part], 2))
    for _ in range(2):
        x = leaf([1, 2], prior=7)
        with sg.record():
            y = x * x
        change(y)
        assert_close(y[part], operation(np.float32([1, 4])[part], 2))
        with refused(RuntimeError, "while nothing was being recorded"):
            y.backward()
        assert_equal(x.grad, [7, 7])


@pytest.mark.parametrize("key", [lambda: 1, lambda: [1], lambda: tensor([0, 1, 0], bool)])
def test_an_unrecorded_assignment_cuts_only_what_it_replaces(key):
    x = leaf([1, 2, 3])
    with sg.record():
        y = x * x
    y[key()] = 0
    y.backward(tensor([1, 10, 100]))
    assert_equal(x.grad, [2, 0, 600])


def test_clearing_a_buffer_outside_record_makes_it_a_constant():
    x, other, buffer = leaf([1], prior=7), leaf([2]), sg.zeros(1)
    with sg.record():
        buffer += x
    buffer[...] = 3
    run(lambda: buffer * other)
    assert (x.grad.item(), other.grad.item()) == (7, 3)


def test_elements_that_share_memory_take_no_write():
    x, repeated = leaf([1, 2]), sg.broadcast_to(sg.zeros(2), (3, 2))
    with refused(ValueError, "broadcast"):
        repeated += 1
    with sg.record(), refused(ValueError, "broadcast"):
        repeated.detach()[0] = x


@pytest.mark.parametrize("part", [lambda y: y, lambda y: y[:]], ids=["whole", "view"])
def test_a_commit_into_a_computed_buffer_ends_its_tape(part):
    w, x = leaf([3]), leaf([1])
    with sg.record():
        y = w * 2
    x.attach_grad(buffer=part(y))
    run(lambda: x * 5)
    with refused(RuntimeError, "changed in place"):
        run(lambda: y * y)


def test_sorting_in_place_is_recorded_or_ends_the_tape():
    x = leaf([2, 1])
    with sg.record():
        y, z = x * 1, x * 1
        y.sort()
    z.sort()
    y.backward(tensor([1, 10]))
    assert_equal(x.grad, [10, 1])
    with refused(RuntimeError, "changed in place"):
        run(lambda: z + x)
