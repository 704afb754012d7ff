"""What cannot be compiled is refused at the user's line, and nothing has changed."""

import asyncio

import numpy as np
import pytest

import samegrad as sg

from .comparing import leaf, tensor

NEEDS_VALUES = {
    "branch": lambda x: x if x.sum() > 0 else -x,
    "number": lambda x: x * float(x[0]),
    "mask": lambda x: x[x > 0],
    "numpy": lambda x: np.asarray(x),
    "length": lambda x: sg.zeros(x.argmax()),
}


@pytest.mark.parametrize("function", NEEDS_VALUES.values(), ids=NEEDS_VALUES)
def test_needing_a_value_names_the_line(function):
    with pytest.raises(RuntimeError, match=f"test_refusals.py:{function.__code__.co_firstlineno} ") as caught:
        sg.jit(function)(tensor(3))
    assert isinstance(caught.value, sg.TraceError)


def test_a_failed_trace_changes_nothing():
    w, buffer, plain, stored = leaf(3, request="add"), sg.zeros(3), tensor(3), []

    @sg.jit
    def step():
        plain.attach_grad()
        with sg.record():
            buffer[...] = w * 2
        buffer.backward()
        w.grad_req = "write"
        stored.append(w * 2)
        return buffer.tolist()

    with pytest.raises(sg.TraceError):
        step()
    assert (w.grad.tolist(), w.grad_req, buffer.tolist(), plain.grad) == ([0, 0, 0], "add", [0, 0, 0], None)
    with pytest.raises(sg.AutogradError, match="no head reaches"):
        buffer.backward()
    for use in (sg.Tensor.numpy, sg.exp, lambda x: x + w, sg.jit(sg.exp), lambda x: sg.jit(lambda: x * 2)()):
        with pytest.raises(sg.TraceError, match="has no values"):
            use(stored[0])


def test_changing_a_container_that_is_reached_in_two_ways():
    state = {"w": sg.zeros(())}

    @sg.jit
    def twice(first, second):
        first["w"] = first["w"] + 1
        return second["w"]

    @sg.jit
    def closing(first):
        first["w"] = first["w"] + 1
        return state["w"]

    assert twice(dict(state), dict(state)).item() == 0
    with pytest.raises(sg.TraceError, match="passed twice"):
        twice(state, state)
    with pytest.raises(sg.TraceError, match="also closes over"):
        closing(state)
    assert state["w"].item() == 0


def test_an_allocation_too_large(device):
    for function in (lambda: sg.zeros(2**50), lambda: sg.ones(2**50).sum()):
        with pytest.raises(MemoryError) as caught:
            sg.jit(function)()
        assert isinstance(caught.value, sg.Error)


def generator():
    yield


async def coroutine():
    pass


@pytest.mark.parametrize("thing", [3, generator, coroutine])
def test_only_a_plain_callable_is_taken(thing):
    with pytest.raises(TypeError, match="compiled|jit takes a function") as caught:
        sg.jit(thing)
    assert isinstance(caught.value, sg.Error)


def test_a_tensor_can_be_printed_while_tracing():
    assert "<traced>, shape=(3,)" in sg.jit(repr)(tensor(3))


def test_the_generated_code_can_be_read(device):
    function = sg.jit(lambda x: sg.tanh(x * x))
    with pytest.raises(sg.TraceError, match="call it first"):
        function.source()
    function(tensor(3))
    assert [line.split()[2].partition("(")[0] for line in function.kernels().splitlines()] == ["multiply", "tanh"]
    assert "tanh" in function.source()
    assert "{" in function.source()


def test_a_task_that_the_function_starts_cannot_lose_a_write():
    total, tasks = sg.zeros(2), []

    async def add():
        total[...] += 1

    async def main():
        sg.jit(lambda: tasks.append(asyncio.create_task(add())))()
        await tasks[0]

    with pytest.raises(sg.TraceError, match="start the task outside"):
        asyncio.run(main())
