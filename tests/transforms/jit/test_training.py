"""A compiled step keeps the library's own state live: requests, staleness, the optimizer and the random stream."""

import gc
import signal
import threading
import tracemalloc

import numpy as np
import pytest

import samegrad as sg
import samegrad.nn.functional as F
from samegrad._devices.device import new_device
from samegrad._devices.validation import resolve_hooks
from samegrad.contract import DeviceInfo, hookimpl
from samegrad.optim import SGD
from tests.devices.plugin import Sound, variant

from .comparing import counted, leaf, outcome, story, tensor


def device_with(**hooks):
    return new_device("toy", 0, DeviceInfo(description="toy"), resolve_hooks(variant(**hooks)))


def trainer(weights, optimizer):
    def step(x, labels):
        optimizer.zero_grad()
        with sg.record():
            loss = F.cross_entropy(F.relu(x @ weights[0]) @ weights[1], labels)
        loss.backward()
        optimizer.step()
        return loss

    return step


def test_a_schedule_needs_no_new_trace(device):
    def train(compile):
        weights = [leaf(4, 5, request="add"), leaf(5, 3, seed=1)]
        optimizer = SGD(weights, lr=0.1, momentum=0.9, weight_decay=0.01)
        step, traces = compile(trainer(weights, optimizer))
        for epoch in range(5):
            optimizer.param_groups[0].update(lr=0.1 / (1 + epoch), momentum=0.9 - 0.1 * epoch)
            step(tensor(6, 4, seed=epoch), sg.arange(6) % 3)
        return np.concatenate([w.numpy().ravel() for w in weights]), traces

    compiled, traces = train(counted)
    np.testing.assert_allclose(compiled, train(lambda step: (step, None))[0], rtol=1e-4, atol=1e-6)
    assert len(traces) == 1


def test_parameters_may_be_both_arguments_and_the_optimizer_s():
    w = leaf(3)
    optimizer, start = SGD([w], lr=0.25), w.numpy()

    def body(params):
        with sg.record():
            loss = (params["w"] ** 2).sum()
        loss.backward()
        optimizer.step()

    step, traces = counted(body)
    for _ in range(3):
        step({"w": w})
    np.testing.assert_allclose(w.numpy(), start / 8, rtol=1e-6)
    assert len(traces) == 1


@story
def test_changes_to_the_optimizer(jit):
    a, b = leaf(3), leaf(3, seed=1)
    optimizer = SGD([a], lr=0.1, dampening=0.5)

    @jit
    def step():
        with sg.record():
            loss = (a * a * b).sum()
        loss.backward()
        optimizer.step()

    group = optimizer.param_groups[0]
    for change in ({}, {"momentum": 0.5}, {"weight_decay": 0.1}, {"maximize": True}, {"lr": sg.asarray(0.3)}):
        group.update(change)
        yield step(), step(), step(), a, [dict(state) for state in optimizer.state.values()]
    group["lr"] *= 0.5
    optimizer.add_param_group({"params": [b], "lr": 0.2})
    yield step(), step(), a, b
    optimizer.state[a]["momentum_buffer"] = tensor(3, seed=2)
    yield step(), a
    optimizer = SGD([b], lr=0.01)
    yield step(), a, b


@story
def test_a_schedule_inside_the_step(jit):
    w = leaf(3)
    optimizer = SGD([w], lr=0.5)

    @jit
    def step():
        w.grad[...] = 1
        optimizer.step()
        optimizer.param_groups[0]["lr"] *= 0.5

    for _ in range(4):
        yield step(), w, optimizer.param_groups[0]["lr"]


@story
def test_stale_gradients_are_skipped(jit):
    a, b = leaf(3), leaf(3, seed=1, request="add")
    optimizer = SGD([a, b], lr=0.1, momentum=0.9, weight_decay=0.1)

    @jit
    def gradient(x):
        with sg.record():
            loss = (x * x).sum()
        loss.backward()

    update, clear, clear_one = jit(optimizer.step), jit(optimizer.zero_grad), jit(lambda x: x.zero_grad())
    actions = [lambda: gradient(a), lambda: gradient(b), update, optimizer.step, clear, lambda: clear_one(a)]
    for choice in np.random.default_rng(0).integers(len(actions), size=80):
        actions[choice]()
        yield a, b


@story
def test_random_numbers_stay_live(jit):
    @jit
    def draw(reseed):
        sg.random.uniform(2)  # unused, and still drawn
        first = sg.random.normal(3)
        if reseed:
            sg.random.seed(5)
        return first, sg.random.uniform(3)

    for reseed in (False, False, True, False, True):
        yield draw(reseed), sg.random.uniform(2)


def test_random_bits_are_the_eager_ones(device):
    draw = sg.jit(lambda: sg.random.uniform(1001))
    sg.random.seed(3)
    compiled = [draw().numpy(), draw().numpy()]
    sg.random.seed(3)
    np.testing.assert_array_equal(compiled, [sg.random.uniform(1001, device="cpu").numpy() for _ in range(2)])


def test_a_bad_index_changes_no_gradient_or_parameter(device):
    table = leaf(5, 2, request="add")
    optimizer = SGD([table], lr=1, weight_decay=0.5)

    @sg.jit
    def step(rows):
        with sg.record():
            loss = table[rows].sum()
        loss.backward()
        optimizer.step()

    step(sg.asarray([0, 4]))
    values, grad = table.numpy(), table.grad.numpy()
    with pytest.raises(IndexError, match=r"(?s)index 5 is out of range.*table\[rows\]") as caught:
        step(sg.asarray([0, 5]))
    assert isinstance(caught.value, sg.Error)
    optimizer.step()
    np.testing.assert_array_equal(table.numpy(), values)
    np.testing.assert_array_equal(table.grad.numpy(), grad)
    step(sg.asarray([1, -1]))
    np.testing.assert_array_equal(table.grad.numpy()[:, 0], [1, 1, 0, 0, 2])


@story
def test_what_came_before_a_bad_index_is_done(jit):
    table = leaf(5, 2, request="add")
    optimizer = SGD([table], lr=1, weight_decay=0.5)

    @jit
    def step(parts):
        optimizer.zero_grad()
        for rows in parts:
            with sg.record():
                loss = table[rows].sum()
            loss.backward()

    for parts in ([[0], [1]], [[9], [1]], [[0], [9]]):
        table.grad[...] = 1
        yield outcome(lambda: step(sg.asarray(parts))), optimizer.step(), table


def test_an_interrupt_waits_for_the_last_write():
    armed = []

    @hookimpl
    def add(self, x, y, out):
        Sound().add(x, y, out)
        if armed:
            signal.raise_signal(armed.pop())

    with sg.default_device(device_with(add=add)):
        a, b = leaf(3, request="add"), leaf(3, seed=1, request="add")

        @sg.jit
        def step():
            with sg.record():
                loss = (a * b).sum()
            loss.backward()

        step()
        armed.append(signal.SIGINT)
        with pytest.raises(KeyboardInterrupt):
            step()
    np.testing.assert_array_equal([a.grad.numpy(), b.grad.numpy()], [2 * b.numpy(), 2 * a.numpy()])


def test_a_step_allocates_only_its_results():
    shapes = []
    counting = hookimpl(lambda self, device, shape, dtype: shapes.append(shape) or np.empty(shape, dtype))
    with sg.default_device(device_with(allocate=counting)):
        weights = [leaf(4, 5, request="add"), leaf(5, 3, seed=1)]
        step = sg.jit(trainer(weights, SGD(weights, lr=0.1, momentum=0.9)))
        batch = tensor(6, 4), sg.arange(6) % 3
        step(*batch)
        shapes.clear()
        step(*batch)
    assert shapes == [()]


def test_memory_is_flat_over_ten_thousand_steps():
    with sg.default_device("cpu"):
        weights = [leaf(64, 512, request="add"), leaf(512, 3, seed=1)]
        step = sg.jit(trainer(weights, SGD(weights, lr=1e-4, momentum=0.9)))
        data, labels = tensor(8, 64), sg.arange(4) % 3
        for _ in range(2500):  # Python's lists of free tuples fill up first
            step(data[:4], labels)
        tracemalloc.start()
        try:
            for count in range(10_000):
                step(data[count % 4 : count % 4 + 4], labels)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert peak < weights[0].size  # a quarter of one gradient, and 3 bytes a step


def test_dropping_a_function_frees_its_backward_program_at_once():
    with sg.default_device("cpu"):
        w = leaf(512, 512)
    gc.disable()
    tracemalloc.start()
    try:
        with sg.record():
            loss = sg.jit(lambda w: sg.tanh(w @ w).sum())(w)
        loss.backward()
        del loss
        held = tracemalloc.take_snapshot().filter_traces([tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)])
    finally:
        tracemalloc.stop()
        gc.enable()
    assert sum(trace.size for trace in held.traces) < w.size


@pytest.mark.parametrize("inside", [True, False], ids=["backward inside", "backward outside"])
def test_a_look_up_costs_what_it_touches(inside):
    sizes = []

    def watched(name):
        return hookimpl(lambda self, x, out: sizes.append(out.size) or getattr(Sound(), name)(x, out))

    add = hookimpl(lambda self, x, y, out: sizes.append(out.size) or Sound().add(x, y, out))
    with sg.default_device(device_with(copy=watched("copy"), tanh=watched("tanh"), add=add)):
        table, rows = leaf(1000, 4, request="add"), sg.asarray([3, 7, 3])
        forward = sg.jit(lambda table, rows: sg.tanh(table[rows]).sum())

        def step():
            with sg.record():
                loss = forward(table[1:], rows)
            loss.backward()

        sizes.clear()
        (sg.jit(step) if inside else step)()
        assert 0 < max(sizes) <= 12
    assert np.flatnonzero(table.grad.numpy().any(1)).tolist() == [4, 8]


def test_steps_from_several_threads_lose_nothing(device):
    w = leaf(100, request="add")

    @sg.jit
    def step(x):
        with sg.record():
            loss = (w * x).sum()
        loss.backward()

    def work():
        for _ in range(100):
            step(sg.ones(100))

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert w.grad.tolist() == [400] * 100
