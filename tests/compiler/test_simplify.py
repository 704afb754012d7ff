"""Simplifying removes work and changes no bit."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import samegrad as sg
from samegrad._arrays import layouts
from samegrad.contract import Layout
from tests.operations.required_only import DEVICES


@pytest.fixture(autouse=True)
def replaying():
    with sg.default_device(DEVICES["required"]):
        yield


def kernels_of(function, *arguments):
    compiled = sg.jit(function)
    compiled(*arguments)
    return [line.partition(" = ")[2].partition("(")[0] for line in compiled.kernels().splitlines()]


def test_unused_work_is_dropped_but_not_its_checks():
    assert kernels_of(lambda x: [sg.exp(x), x[sg.asarray([0, 1])], x + x][2], sg.ones(3)) == ["check_index", "add"]


def test_nothing_is_computed_twice_unless_its_operand_changed():
    def changing(x):
        before = sg.exp(x)
        x += 1
        return before + sg.exp(x)

    assert kernels_of(lambda x: sg.exp(x) + sg.exp(x), sg.ones(3)) == ["exp", "add"]
    assert kernels_of(changing, sg.ones(3)) == ["exp", "add", "exp", "add"]


def test_copies_are_read_through():
    assert kernels_of(lambda x: (x.T.copy()[1:] * 1).copy() + 2, sg.ones((3, 4))) == ["add"]


def test_a_gradient_is_computed_in_its_buffer():
    w = sg.ones((3, 3))
    w.attach_grad()

    def step(x):
        with sg.record():
            y = x @ w
        y.backward(x)

    assert kernels_of(step, sg.ones((2, 3))) == ["matmul"]


def test_an_operand_is_not_overwritten_while_it_is_read():
    def square(x):
        x[...] = x @ x

    def mirror(x):
        x[...] = x[::-1] + 1

    values = np.arange(9, dtype=np.float32).reshape(3, 3)
    x = sg.asarray(values)
    sg.jit(square)(x)
    sg.jit(mirror)(x)
    np.testing.assert_array_equal(x.numpy(), (values @ values)[::-1] + 1)
    assert kernels_of(square, x) == ["matmul", "copy"]


@st.composite
def views(draw, layout):
    for _ in range(draw(st.integers(0, 3))):
        layout = layouts.permute(layout, draw(st.permutations(range(len(layout.shape)))))
        layout = layouts.subscript(layout, [draw(st.slices(n).filter(lambda s: range(n)[s])) for n in layout.shape])
        layout = layouts.reshape(layout, draw(st.sampled_from([layout.shape, (layout.size,)]))) or layout
    return layout


def positions(layout):
    return layout.offset + np.tensordot(layout.strides, np.indices(layout.shape), 1)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.data())
def test_a_window_of_a_copy_is_found_in_the_original(data):
    original = data.draw(views(Layout.dense((4, 3, 5))))
    window = data.draw(views(Layout.dense(original.shape)))
    found = layouts.through(window, original)
    assert found is not None or window != Layout.dense(original.shape)
    if found is not None:
        np.testing.assert_array_equal(positions(found), positions(original).ravel()[positions(window)])
