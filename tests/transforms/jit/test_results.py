"""What a compiled function returns or stores aliases as it does eagerly."""

import collections
import dataclasses

import numpy as np
import pytest

import samegrad as sg

from .comparing import counted, leaf, outcome, story, tensor


def test_a_result_is_not_overwritten_by_the_next_call(device):
    both = sg.jit(lambda x: (x * 2, sg.asarray([1.0, 2.0]), sg.zeros(2), x + 0, x * 1))
    x = sg.asarray([1.0, 2.0])
    first = both(x)
    for result in both(sg.asarray([5.0, 6.0])) + both(x):
        result += 100
    assert [result.tolist() for result in first] == [[2, 4], [1, 2], [0, 0], [1, 2], [1, 2]]
    assert [result.tolist() for result in both(x)] == [result.tolist() for result in first]
    assert x.tolist() == [1, 2]


def test_identities_are_kept():
    w = leaf(3)

    @sg.jit
    def echo(x):
        y = x * 2
        return x, w, w.grad, x.grad, y, y

    for x in (leaf(3), leaf(3)):
        results = echo(x)
        assert [id(each) for each in results] == [id(x), id(w), id(w.grad), id(x.grad), id(results[4]), id(results[4])]


def test_containers_are_rebuilt():
    Pair = collections.namedtuple("Pair", "first second")

    @dataclasses.dataclass
    class Box:
        content: object

    swap = sg.jit(lambda box: {"pair": Pair(box.content[1] + 1, [None, "text", Box(box.content[0])])})
    for value in (1, 2):
        x = sg.asarray(value)
        pair = swap(Box((x, x * 10)))["pair"]
        assert pair.first.item() == 10 * value + 1
        assert pair.second[:2] == [None, "text"]
        assert pair.second[2].content is x


@story
def test_containers_of_the_arguments_change_as_they_do_eagerly(jit):
    @dataclasses.dataclass
    class State:
        params: dict
        recent: list
        loss: object = None

    @jit
    def step(state, *, batch):
        x = batch.pop("x")
        state.loss = (state.params["v"] * x).sum()
        state.params["w"] = state.params["w"] - 0.1 * x
        state.recent.append(x[1:])
        del state.recent[0]
        return state.params, [state]

    state = State({"w": tensor(3), "v": leaf(3)}, [tensor(2), tensor(2, seed=1)])
    for seed in range(6):
        batch = {"x": tensor(3, seed=seed), "name": "train"}
        with sg.record():
            params, (same,) = step(state, batch=batch)
        state.loss.backward()
        yield params is state.params, same is state, vars(state), batch


def test_rebinding_in_an_argument_needs_no_new_trace(device):
    def body(params):
        params[0] = params[0] * 2

    step, traces = counted(body)
    params = [sg.ones(2)]
    first = params[0]
    for _ in range(4):
        step(params)
    assert (first.tolist(), params[0].tolist(), len(traces)) == ([1, 1], [16, 16], 1)


@story
def test_views_write_through(jit):
    kept = tensor(4, 4, seed=1)

    @jit
    def views(x):
        y = x * 2
        return y, y[1], y.T[::-1], x[0], x.T.reshape(-1), x.detach(), kept[2:]

    data = tensor(6, 3)
    for x in (data[:3], data[3:], data[:3].T, data[3:].T, data[::2], data[1::2], data.T[:, :3], tensor(3, 3)):
        results = views(x)
        for result in results:
            result += 1
            yield results, data, kept


@story
def test_views_of_a_leaf_reach_it(jit):
    pick = jit(lambda x: x[1][::2])
    w = leaf(4, 3, 5)
    for x in (w[0], w[2], w[:, 1], w[:, 2], w[::-1, 0], w[::-1, 1]):
        view = pick(x)
        with sg.record():
            loss = (view * view).sum()
        loss.backward()
        yield w


@story
def test_a_returned_view_follows_a_request_on_the_view_it_came_from(jit):
    pick = jit(lambda x: x[1:])
    data = tensor(3, 4)
    for row in (data[1], data[2]):
        part = pick(row)
        row.attach_grad()
        with sg.record():
            loss = (part * part).sum()
        loss.backward()
        yield row


@story
def test_empty_and_zero_dimensional_tensors(jit):
    run = jit(lambda x, s: (x * s, x.sum(0), x[1:], s + 1, sg.zeros((0, 2))))
    data = tensor(4, 2)
    for x in (sg.zeros((0, 2)), data[2:2], data[4:], data[:0].T):
        yield run(x, data[1, 1])


@story
def test_memory_that_numpy_shares(jit):
    host = np.ones(3, np.float32)
    shared, w = sg.asarray(host, copy=False, device="cpu"), leaf(3)
    times = jit(lambda x: x.to_device(w.device) * w)
    for _ in range(2):
        with sg.record():
            y = times(shared)
        host += 1
        y.backward()
        yield y, w


@story
def test_tensors_that_the_function_stores(jit):
    total, history, w = sg.zeros(3), [], leaf(3)

    @jit
    def step(x):
        nonlocal total
        y = x * w
        total = total + y
        history.extend([y, y[1:], x])
        return y

    with sg.record():
        for seed in range(3):
            assert step(tensor(3, seed=seed)) is history[-3]
        loss = total.sum() + (history[1] * history[4]).sum()
    loss.backward()
    yield total, history, w


def test_state_that_is_made_on_the_first_call():
    state = {}

    def body(x):
        if not state:
            state["total"] = sg.zeros(x.shape)
        state["total"] += x

    step, traces = counted(body)
    for _ in range(5):
        step(sg.ones(2))
    assert state["total"].tolist() == [5, 5]
    assert len(traces) == 2


def test_storing_on_every_call_ends_in_the_plain_function(monkeypatch):
    monkeypatch.setattr("samegrad._transforms.jit.compiled._SINGLE_USES_TO_GIVE_UP", 3)  # each searches all objects
    history = []
    step = sg.jit(lambda x: history.append(x + 1))

    def run():
        for value in range(20):
            step(sg.asarray(value))

    with pytest.warns(RuntimeWarning, match="stores a new tensor"):
        run()
    assert [x.item() for x in history] == list(range(1, 21))


@story
def test_requests_made_inside(jit):
    @jit
    def sensitivity(x):
        x.attach_grad("add")
        own = x.detach() * 3
        own.attach_grad()
        with sg.record():
            loss = (x * x * own).sum()
            later = own * own
        loss.backward()
        return own, own.grad, later

    kept = tensor(3)
    for x in (tensor(3, seed=1), tensor(3, seed=2), kept, kept, kept, tensor(2, 3)[1], tensor(2, 3)[1]):
        own, grad, later = sensitivity(x)
        yield x, own, grad is own.grad
        yield outcome(later.backward), own


@story
def test_requests_changed_inside(jit):
    w = leaf(3)

    @jit
    def switch(x, request):
        w.grad_req = x.grad_req = request

    for request in ("add", "add", "null", "write", "null", "write", "add"):
        x = leaf(3, seed=1)
        switch(x, request)
        yield w, x
