import threading

import numpy as np
import pytest

from samegrad_opencl.driver import cl
from tests.environment import FULL
from tests.kit.programs import Builder, literal, strided
from tests.kit.random_programs import random_program

from .machine import assert_same


def recurrence(steps, size=500):
    """`x = 2 * x[::-1] - x`, so that no two steps can share a loop."""
    builder = Builder()
    first = x = builder.argument(np.arange(size, dtype="int32"))
    for _ in range(steps):
        mirrored = strided(x, (size,), (-1,), size - 1)
        x = builder.call("subtract", builder.call("multiply", mirrored, literal(2, x)), x)
    builder.call("copy", x, out=builder.result(first.layout.shape, "int32"))
    return builder


@pytest.mark.parametrize("seed", range(25 if FULL else 2))
def test_random_programs(machine, seed):
    builders = (random_program(100 * seed + attempt, 30, longest=40) for attempt in range(100))
    builder = next(filter(machine.can_run, builders))
    assert_same(machine.compiled(builder), builder)


def test_elementwise_work_and_reductions_share_a_kernel(machine):
    builder = Builder()
    x = builder.argument(np.arange(600, dtype="float32").reshape(20, 30) % 7)
    y = builder.call("add", builder.call("multiply", x, x), literal(0.5, x))
    builder.keep(y)
    for kernel in ("sum", "max"):
        builder.call(kernel, y, out=builder.result((20, 1), "float32"), parameters=((1,),))
    assert_same(machine.compiled(builder), builder)
    compiled = machine.backend.compile(0, builder.program)
    assert compiled.launch_count == compiled.source.count("__kernel") == 1
    assert "v1 = v0 * v0;" in compiled.source
    assert "double" not in compiled.source


def test_equal_kernels_compile_once_and_temporaries_share_memory(any_machine):
    builder, pool = recurrence(50), any_machine.device.pool
    before = pool.lent
    compiled = any_machine.backend.compile(0, builder.program)
    assert pool.lent - before <= 2 * 2048
    assert compiled.launch_count == 50
    assert compiled.source.count("__kernel") == 1
    assert_same(any_machine.compiled(builder), builder)


def test_a_call_allocates_nothing(any_machine, monkeypatch):
    builder = recurrence(5)
    compiled = any_machine.backend.compile(0, builder.program)
    arrays = [any_machine.upload(values) for values in builder.arrays()]
    monkeypatch.setattr(any_machine.device.pool, "take", None)
    compiled(arrays)
    assert_same(map(any_machine.download, arrays), builder)


def test_threads_share_a_program_and_its_kernels(any_machine):
    builder = recurrence(9)
    compiled, expected, wrong = any_machine.backend.compile(0, builder.program), builder.replay()[1], []

    def work(factor):
        for _ in range(50):
            x, out = (any_machine.upload(values * factor) for values in builder.arrays())
            compiled([x, out])
            any_machine.backend.add(out, out, out)
            wrong.append(not np.array_equal(any_machine.download(out), 2 * factor * expected))

    threads = [threading.Thread(target=work, args=(factor,)) for factor in range(1, 5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert wrong == [False] * 200


def test_the_host_does_not_run_far_ahead(any_machine):
    builder, device, calls = recurrence(10), any_machine.device, []
    compiled = any_machine.backend.compile(0, builder.program)
    arrays = [any_machine.upload(values) for values in builder.arrays()]
    gate = cl.UserEvent(device.context)
    cl.enqueue_barrier(device.queue, wait_for=[gate])
    thread = threading.Thread(target=lambda: [calls.append(compiled(arrays)) for _ in range(500)])
    try:
        thread.start()
        thread.join(0.5)
        queued = len(calls)
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
        thread.join()
    assert queued <= 52
    assert len(calls) == 500
