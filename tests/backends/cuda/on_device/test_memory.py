import gc

import numpy as np
import pytest

import samegrad as sg
import samegrad.nn.functional as F
from samegrad_cuda import library, uploads
from tests.kit.gpu.machine import Machine, recurrence
from tests.kit.programs import Builder


def test_the_host_may_change_its_array_at_once_however_much_is_queued():
    sizes = [1, 1000, uploads._HALF // 4 - 7, 3, 5 * uploads._HALF // 8, uploads._HALF // 4, 2]
    tensors = []
    for size in sizes:
        host = np.arange(size, dtype="int32") + size
        tensors.append(sg.asarray(host))
        host[:] = 0
    for size, tensor in zip(sizes, tensors, strict=True):
        np.testing.assert_array_equal(tensor.numpy(), np.arange(size) + size)


def test_an_eager_pass_neither_waits_nor_asks_the_driver_for_memory(cost):
    w = sg.ones((4, 3))
    w.attach_grad()

    def step():
        with sg.record():
            loss = F.log_softmax(F.relu(sg.asarray(np.ones((5, 4), "float32")) @ w * 0.5), -1)[:, 1].mean()
        loss.backward()

    step()
    assert cost(step).keys() == {"launch", "gemm", "copy"}


def test_old_kernels_are_unloaded_but_none_that_is_queued_or_in_a_live_graph(machine, monkeypatch):
    monkeypatch.setattr(library, "MOST_KERNELS", 1)
    machine = Machine(type(machine.backend)())

    def started(builder, calls):
        compiled, arrays = machine.backend.compile(0, builder.program), [*map(machine.upload, builder.arrays())]
        for _ in range(calls):
            compiled(arrays)
        return compiled, arrays

    kept = recurrence(5)
    graphed, arrays = started(kept, 2)
    assert graphed._stages[0]._graph is not None
    finished = []
    for kernel in ("add", "multiply", "subtract", "add"):
        builder = Builder()
        x = builder.argument(np.arange(5, dtype="int32"))
        builder.call(kernel, x, x, out=builder.result((5,), "int32"))
        finished.append((started(builder, 1)[1][1], builder.replay()[1]))
        gc.collect()
        assert len(machine.device.library._functions) == len(graphed._schedule.kernels) + 1
    graphed(arrays)
    for array, expected in [*finished, (arrays[1], kept.replay()[1])]:
        np.testing.assert_array_equal(machine.download(array), expected)


def test_idle_memory_makes_room(emulator, monkeypatch):
    monkeypatch.setattr(emulator.settings, "memory", emulator.gpus[0].reserved + (100 << 20))
    for megabytes in (60, 70, 80, 90):
        assert sg.empty(megabytes << 20, dtype=sg.int8).size == megabytes << 20


def test_running_out_in_a_backward_pass_gives_the_sizes_and_changes_no_gradient(monkeypatch):
    x, y = sg.ones(2), sg.ones(3)
    for leaf in (x, y):
        leaf.attach_grad()
        leaf.grad[...] = 7
    with sg.record():
        loss = (x * x).sum() + (y * y).sum()
    allocate = x.device._kernels["allocate"]
    monkeypatch.setitem(
        x.device._kernels,
        "allocate",
        lambda n, shape, dtype: allocate(n, (1 << 40,) if shape == (2,) else shape, dtype),
    )
    with pytest.raises(MemoryError, match=r"cuda:0.* bytes were asked for; samegrad uses [\d,]+ of the") as caught:
        loss.backward()
    assert isinstance(caught.value, sg.Error)
    assert (x.grad.numpy().tolist(), y.grad.numpy().tolist()) == ([7, 7], [7, 7, 7])
