"""A compiled function follows what it gets from a class or a default, and what comes to hide that."""

import numpy as np
import pytest

import samegrad as sg

from .comparing import counted, story, tensor


def filled(value):
    return sg.full(3, float(value))


@pytest.mark.parametrize(
    ("base", "make", "is_argument"),
    [
        (object, filled, True),
        (object, filled, False),
        (object, float, True),
        (sg.nn.Module, filled, True),
        (sg.nn.Module, filled, False),
        (sg.nn.Module, float, True),
        (sg.nn.Module, float, False),
    ],
)
def test_each_place_where_python_looks_for_an_attribute(base, make, is_argument):
    class Parent(base):
        scale = make(1)

        def forward(self, x):
            return x * self.scale

    class Mixin:
        pass

    class Child(Mixin, Parent):
        pass

    layer, x = Child(), tensor(3)
    run, traces = counted((lambda x, layer: layer.forward(x)) if is_argument else (lambda x: layer.forward(x)))
    arguments = (x, layer) if is_argument else (x,)
    for value, place in enumerate([Parent, Parent, Mixin, Child, layer], start=2):
        place.scale = make(value)
        for _ in range(2):
            np.testing.assert_array_equal(run(*arguments).numpy(), x.numpy() * value)
    assert len(traces) == 5
    del layer.scale
    np.testing.assert_array_equal(run(*arguments).numpy(), x.numpy() * 5)


@story
def test_an_attribute_that_was_missing(jit):
    class Settings:
        pass

    class Layer(sg.nn.Module):
        def forward(self, x):
            return x * getattr(self, "gain", 1.0)

    layer, settings = Layer(), Settings()
    run = jit(lambda x, settings: layer(x) + (settings.shift if hasattr(settings, "shift") else 0))
    yield run(tensor(3), settings)
    settings.shift = 1.0
    yield run(tensor(3), settings)
    layer.gain = 2.0
    yield run(tensor(3), settings)


@story
def test_a_method_that_is_overridden(jit):
    class Parent:
        def apply(self, x):
            return x + 1

    class Child(Parent):
        pass

    run, layer = jit(lambda layer, x: layer.apply(x)), Child()
    yield run(layer, tensor(3))
    for place, method in [(Parent, lambda _, x: x + 2), (Child, lambda _, x: x + 3), (layer, lambda x: x + 4)]:
        place.apply = method
        yield run(layer, tensor(3))


@story
def test_a_call_that_hides_what_it_read(jit):
    class State:
        first, shared_first, weight = True, True, tensor(3)

    def flag(state):
        result, state.first = tensor(3) * state.first, False
        return result

    def shared_flag(state):
        result, State.shared_first = tensor(3) * state.shared_first, False
        return result

    def swap(state):
        result, state.weight = state.weight * 2, other
        return result

    other = tensor(3, seed=1)
    for function in (flag, shared_flag, swap):
        run, state = jit(function), State()
        yield [run(state) for _ in range(3)]


@story
def test_default_values(jit):
    def affine(x, weight=tensor(3), *, bias=tensor(3)):  # noqa: B008
        return x * weight + bias

    run = jit(affine)
    yield run(tensor(3))
    affine.__defaults__ = (tensor(3, seed=1),)
    yield run(tensor(3))
    affine.__kwdefaults__["bias"] = tensor(3, seed=2)
    yield run(tensor(3))
    affine.__kwdefaults__ = {"bias": tensor(3, seed=3)}
    yield run(tensor(3))


def test_attributes_that_the_code_does_not_read_need_no_new_trace():
    class State:
        scale, epoch = 2.0, 0

    def step(state):
        state.visited = True
        return tensor(3) * state.scale

    (run, traces), state = counted(step), State()
    for epoch in range(3):
        run(state)
        State.epoch = state.best = epoch
    assert len(traces) == 1
