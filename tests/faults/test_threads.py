"""Eight threads share leaves, compiled functions and a device, while its caches fill and overflow. So do tasks."""

import asyncio
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import samegrad as sg
from samegrad._compiler import eager_fusion
from samegrad_cpu.compiled import libraries
from samegrad_cpu.eager import blocks, launching
from tests.environment import by_length

THREADS, ROUNDS = 8, by_length(2, 6, 40)


def together(work):
    """What `work(number)` returns in each thread. They start at once, and take turns as often as Python lets them."""
    interval, start = sys.getswitchinterval(), threading.Barrier(THREADS)
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(lambda number: (start.wait(), work(number))[1], range(THREADS)))
    finally:
        sys.setswitchinterval(interval)


@pytest.fixture
def cramped(monkeypatch):
    """Each thread's entries push out those of the others."""
    monkeypatch.setattr(eager_fusion, "MOST_PROGRAMS", 4)
    monkeypatch.setattr(launching, "MOST_GEOMETRIES", 8)
    monkeypatch.setattr(blocks, "MOST_BYTES", 1 << 22)
    monkeypatch.setattr(blocks, "SPARE_BYTES", 1 << 19)


@pytest.mark.parametrize("room", ["ample", pytest.param("cramped", marks=pytest.mark.full)])
def test_passes_into_shared_leaves_give_the_bits_of_one_thread(training, room, request, record_property):
    def backward(rows):
        with sg.record():
            loss = training.loss(rows)
        loss.backward()
        return loss

    def gradients(run):
        training.rewind()
        training.forget()
        function = training.wrap(backward)
        losses = run(lambda _: [function(training.rows).item() for _ in range(ROUNDS)])
        return losses, training.bits()[0]

    alone = gradients(lambda work: list(map(work, range(THREADS))))
    if room == "cramped":
        request.getfixturevalue(room)
    assert gradients(together) == alone
    record_property("passes from threads", THREADS * ROUNDS)


def test_steps_of_a_shared_optimizer_are_each_taken_whole(training):
    training.rewind()
    training.forget()
    counts = [training.optimizer.state[x]["step"] for x in training.params[:-1]]  # the last may be unused
    before = counts[0].item()
    together(lambda _: [training.step() for _ in range(ROUNDS)])
    (taken,) = {count.item() - before for count in counts}
    assert ROUNDS <= taken <= ROUNDS * THREADS  # an eager step may find that another has used its gradients
    assert all(np.isfinite(x.numpy()).all() for x in training.params)


def test_large_arrays_of_changing_sizes_stay_each_threads_own(cramped):
    def work(number):
        rng = np.random.default_rng(number)
        for _ in range(4 * ROUNDS):
            x = sg.full(int(rng.integers(1 << 15, 1 << 17)), float(number), device="cpu")
            y = sg.maximum(x, x + 1)[1:]
            del x
            assert sg.maximum(y, y).sum().item() == y.size * (number + 1)

    together(work)


def test_code_is_unloaded_only_when_no_thread_can_run_it(monkeypatch):
    monkeypatch.setattr(libraries, "MOST_LIBRARIES", 1)
    functions = [sg.negative, sg.sqrt, sg.floor, sg.abs]
    x = sg.full(3, 6.25, device="cpu")

    def work(number):
        return {sg.jit(functions[number % 4])(x)[0].item() for _ in range(3 * ROUNDS)}

    kept = sg.jit(sg.square)
    kept(x)
    assert together(work) == [{-6.25}, {2.5}, {6}, {6.25}] * 2
    assert kept(x)[0].item() == 6.25**2


def test_a_trace_that_searches_for_its_tensors_disturbs_no_other_thread():
    stored, done = [], threading.Event()

    def work(number):
        if number:
            while number == 1 and not done.is_set():
                tuple(n for n in range(1000))  # it fails if someone else holds the tuple while that grows
            return
        try:
            for _ in range(ROUNDS):
                sg.jit(lambda x: stored.append(x + 1))(sg.ones(1, device="cpu"))
        finally:
            done.set()

    together(work)
    assert [x.item() for x in stored] == [2] * ROUNDS


def test_tasks_that_take_turns_at_random_record_apart(record_property):
    x, count = sg.ones(1, device="cpu"), by_length(20, 200, 10_000)
    x.attach_grad("add")
    rng = random.Random(0)

    async def task(records):
        y = x
        with sg.record() if records else sg.pause():
            for _ in range(3):
                for _ in range(rng.randrange(4)):
                    await asyncio.sleep(0)
                y = y * 2
        try:
            y.backward()
        except sg.AutogradError:
            return False
        return True

    async def all_of(kinds):
        return await asyncio.gather(*map(task, kinds))

    kinds = [rng.random() < 0.5 for _ in range(count)]
    assert asyncio.run(all_of(kinds)) == kinds
    assert x.grad.item() == 8 * sum(kinds)
    record_property("asyncio tasks", count)
