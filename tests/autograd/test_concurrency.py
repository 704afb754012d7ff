"""Threads and asyncio tasks record apart and commit together."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import samegrad as sg

from .leaves import assert_equal, leaf, refused, run


@pytest.fixture
def pool():
    """Threads that take turns as often as Python lets them."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    with ThreadPoolExecutor(4) as threads:
        yield threads
    sys.setswitchinterval(interval)


@pytest.mark.parametrize(
    ("use", "total"),
    [(lambda x: x * x, [2, 4, 6, 8]), (lambda x: x[:2] + x[1:3], [1, 2, 1, 0])],
    ids=["dense", "patches"],
)
def test_passes_from_several_threads_lose_nothing(device, pool, use, total):
    x = leaf([1, 2, 3, 4], "add")
    list(pool.map(lambda _: run(lambda: use(x)), range(200)))
    assert_equal(x.grad, [200 * each for each in total])


def test_threads_can_share_a_retained_tape(pool):
    x = leaf([1, 2], "add")
    with sg.record():
        y = x * x
        y[0] = y[1] * x[0]
    list(pool.map(lambda _: y.backward(retain_graph=True), range(100)))
    assert_equal(x.grad, [400, 800])


def test_a_thread_does_not_record_for_another(pool):
    x = leaf([3])
    with sg.record():
        y = pool.submit(lambda: x * x).result() * x
    y.backward()
    assert_equal(x.grad, [9])


def test_a_task_does_not_record_or_pause_for_another():
    x = leaf([3])

    async def square(context):
        with context:
            await asyncio.sleep(0)
            y = x * x
            await asyncio.sleep(0)
        return y

    async def both():
        return await asyncio.gather(square(sg.record()), square(sg.pause()), square(sg.default_device("cpu")))

    recorded, *others = asyncio.run(both())
    recorded.backward()
    assert_equal(x.grad, [6])
    for y in others:
        with refused(RuntimeError, "no head reaches"):
            y.backward()
