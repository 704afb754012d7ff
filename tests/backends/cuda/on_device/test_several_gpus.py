from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import samegrad as sg
from samegrad_cuda.bindings import runtime


def square_sum(device):
    x = sg.asarray(np.arange(9, dtype="float32").reshape(3, 3), device=device)
    return (x @ x).sum().item(), runtime.getDevice()


def test_a_new_thread_can_launch_at_once():
    x = sg.ones(3)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(x.__iadd__, x).result()
    assert x.numpy().tolist() == [2, 2, 2]


@pytest.mark.parametrize("current", [None, 0, 1])
def test_each_thread_keeps_its_current_gpu(second_gpu, current):
    with ThreadPoolExecutor(3, initializer=lambda: current is None or runtime.setDevice(current)) as threads:
        assert set(threads.map(square_sum, [second_gpu, "cuda:0"] * 10)) == {(486, current or 0)}


@pytest.mark.parametrize("wrapper", [lambda f: f, sg.jit], ids=["eager", "compiled"])
def test_gradients_cross_between_gpus(second_gpu, wrapper):
    x, y = sg.asarray([1.0, 2.0]), sg.asarray([3.0, 4.0], device=second_gpu)
    x.attach_grad("add"), y.attach_grad("add")

    @wrapper
    def step():
        with sg.record():
            loss = ((x * x).to_device(second_gpu) * y).to_device("cpu").sum()
        loss.backward()

    for _ in range(3):
        step()
    assert (x.grad.numpy().tolist(), y.grad.numpy().tolist()) == ([18, 48], [3, 12])
    with pytest.raises(sg.Error, match="cuda:0 and cuda:1"):
        x + y
