"""Work and memory, counted in kernels and elements."""

import gc

import numpy as np
import pytest

import samegrad as sg
from tests.environment import FULL

from .leaves import assert_equal, leaf, noise, run, tensor


@pytest.fixture(autouse=True)
def _no_collector():
    """Memory must come back at once, not when a cycle is collected."""
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("withdrawn_late", [False, True])
def test_no_kernel_runs_for_a_null_request(probe, withdrawn_late):
    x, w = leaf(noise(2, 2)), leaf(noise(2, 2), "write" if withdrawn_late else "null")
    with sg.record():
        y = x @ sg.sin(w)
    w.grad_req = "null"
    probe.reset()
    y.backward()
    assert (probe.calls.count("matmul"), probe.calls.count("cos")) == (1, 0)


@pytest.mark.parametrize("request_", ["write", "add"])
@pytest.mark.parametrize("whole", [lambda x: x, lambda x: x.T, lambda x: x * 2], ids=["leaf", "view", "computed"])
def test_many_slices_build_no_dense_array_each(probe, whole, request_):
    x = leaf(np.ones((256, 256)), request_)
    with sg.record():
        y = sum(row.sum() for row in whole(x))
    probe.reset()
    y.backward()
    assert probe.allocated <= 3 * x.size
    assert probe.written <= 5 * x.size
    assert_equal(x.grad, whole(np.ones((256, 256))))


def test_filling_a_buffer_row_by_row_costs_its_rows(probe):
    w, states = leaf(np.ones(64)), sg.ones((128, 64))
    probe.reset()
    with sg.record():
        for at in range(1, 128):
            states[at] = states[at - 1] * w
    states[-1].backward()
    assert probe.written < 20 * states.size
    assert_equal(w.grad, np.full(64, 127))


LOOK_UPS = {
    "one": lambda table: table[[5, 900, 5]],
    "several": lambda table: table[[5, 900]] * sg.take(table, tensor([[7], [5]], int), axis=0)[:, 0],
    "rows by number": lambda table: table[5] * table[5] + table[900],
    "through a view": lambda table: table.reshape(500, 8)[100:][[5, 5]],
    "and a slice": lambda table: table[[5, 900]] * table[4:6],
}


@pytest.mark.parametrize("look_up", LOOK_UPS)
@pytest.mark.parametrize("flat_buffer", [False, True])
def test_an_add_into_a_table_touches_only_its_rows(probe, look_up, flat_buffer):
    table, bias, flat = tensor(noise(1000, 4)), tensor(noise(4)), sg.zeros(4004)
    table.attach_grad("add", buffer=flat[4:].reshape(1000, 4) if flat_buffer else None)
    bias.attach_grad("add", buffer=flat[:4] if flat_buffer else None)
    probe.reset()
    run(lambda: LOOK_UPS[look_up](table) + bias.sum())
    assert probe.written < 200
    # To sum a look-up with a slice, room for the table is reserved, though only those rows of it are used.
    assert probe.allocated < 200 + table.size * (look_up == "and a slice")


@pytest.mark.parametrize(
    ("function", "kept"),
    [
        (lambda y: -(y + y - 1), 0),
        (lambda y: y * 2, 0),
        (lambda y: y @ sg.ones((100, 1)), 0),
        (lambda y: sg.concat([y, y])[::2], 0),
        (lambda y: y * y, 1),
        (sg.tanh, 1),
        (sg.nn.functional.relu, 1),
    ],
)
def test_the_tape_keeps_only_what_a_wanted_rule_reads(probe, function, kept):
    x = leaf(noise(100, 100))
    start = probe.live
    with sg.record():
        loss = function(x + 1).sum()
    assert (probe.live - start) // x.size == kept
    loss.backward()
    assert probe.live - start < 100


def test_backward_frees_the_tape_as_it_goes(probe):
    x = leaf(noise(1000))
    start = probe.live
    with sg.record():
        y = x
        for _ in range(50):
            y = sg.tanh(y)
    held = []
    probe.before = lambda name: held.append((probe.live - start) // x.size)
    y.backward()
    assert 50 <= max(held) <= 53
    assert held[len(held) // 2] <= 30
    assert held[-1] <= 3


def test_writing_to_a_tensor_that_no_tape_holds_copies_nothing(probe):
    w, step = leaf(noise(100)), tensor(noise(100))
    loss = run(lambda: (w * w).sum())
    probe.reset()
    w -= step
    assert (probe.calls, loss.ndim) == (["subtract"], 0)


@pytest.mark.parametrize(("in_place", "length"), [(False, 1_000_000), (True, 1_000_000 if FULL else 50_000)])
def test_a_long_tape_runs_and_dies_without_recursion(in_place, length):
    x = leaf(1)
    with sg.record():
        y = x * 1
        for _ in range(length):
            y = y.__iadd__(x) if in_place else y + x
    y.backward(retain_graph=True)
    del y
    assert x.grad.item() == length + 1
