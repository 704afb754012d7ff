"""A compiled function gives the eager answer call after call, wherever its arrays are, and costs one graph."""

import numpy as np
import pytest

import samegrad as sg
import samegrad.nn.functional as F
from samegrad_cuda import graphs
from samegrad_cuda.bindings import runtime
from tests.kit.gpu.machine import recurrence
from tests.kit.programs import Builder, literal, strided


def trainer(wrapper, device=None):
    rng = np.random.default_rng(0)
    weights = [sg.asarray(rng.standard_normal(shape, "float32") / 3, device=device) for shape in [(12, 20), (20, 5)]]
    for weight in weights:
        weight.attach_grad()

    def step(x, labels):
        with sg.record():
            loss = F.cross_entropy(sg.tanh(x @ weights[0]) @ weights[1], labels)
        loss.backward()
        for weight in weights:
            weight -= 0.1 * weight.grad
        return loss

    return wrapper(step), weights


def batches(count, device=None):
    rng = np.random.default_rng(1)
    pairs = [(rng.standard_normal((7, 12), "float32"), rng.integers(0, 5, 7)) for _ in range(count)]
    return [[sg.asarray(each, device=device) for each in pair] for pair in pairs]


def train(wrapper, device, order):
    (step, weights), data = trainer(wrapper, device), batches(max(order) + 1, device)
    losses = [step(*data[n]) for n in order]
    return np.concatenate([each.numpy().ravel() for each in (*losses, *weights)])


@pytest.mark.parametrize(
    "order", [[0] * 5, [0, 1, 2, 3, 4], [0, 0, 0, 1, 1, 1, 2, 0, 0, 3]], ids=["staying", "moving", "now and then"]
)
def test_training(order):
    np.testing.assert_allclose(train(sg.jit, "cuda", order), train(lambda f: f, "cpu", order), rtol=1e-4, atol=1e-6)


def test_training_on_another_gpu(second_gpu):
    np.testing.assert_array_equal(train(sg.jit, second_gpu, range(4)), train(sg.jit, "cuda:0", range(4)))


def test_a_step_costs_one_graph_and_waits_only_for_the_check_of_its_labels(cost):
    (step, _), data = trainer(sg.jit), batches(4)
    kept = [step(*batch) for batch in data[:3]]
    spent = cost(lambda: kept.append(step(*data[3])))
    spent.pop("malloc", None)
    assert spent.pop("copy") <= 4  # the verdict, and the arrays that move
    assert spent == {"launch": 2, "wait": 1, "graph": 1}  # the launches drop ignored labels, and check the rest


def test_a_bad_label_changes_nothing_and_the_graph_carries_on():
    (step, weights), (plain, expected), data = trainer(sg.jit), trainer(lambda f: f), batches(5)
    for n, (x, labels) in enumerate(data):
        if n == 3:
            with pytest.raises(IndexError, match="out of range"):
                step(x, labels + 5)
        step(x, labels), plain(x, labels)
    for found, wanted in zip(weights, expected, strict=True):
        np.testing.assert_allclose(found.numpy(), wanted.numpy(), rtol=1e-4, atol=1e-6)


def test_moving_arrays_that_are_partly_written_on_both_sides_of_a_check(machine):
    builder, size = Builder(), 8
    argument, result = builder.argument(np.arange(2 * size)), builder.result((2 * size,), "int64")
    for half in (0, size):
        x = strided(argument, (size,), (1,), half)
        for _ in range(9):
            mirrored = strided(x, (size,), (-1,), x.layout.offset + size - 1)
            x = builder.call("subtract", builder.call("add", mirrored, literal(1, x)), x)
        builder.call("copy", x, out=strided(result, (size,), (1,), half))
        builder.call("copy", x, out=strided(argument, (size,), (1,), half))
        index = builder.call("equal", strided(result, (1,), (1,), half), strided(x, (1,), (1,)))
        builder.call(
            "check_index", builder.call("copy", index, out=builder.result((1,), "int64")), parameters=(2, True)
        )
    compiled = machine.backend.compile(0, builder.program)
    runs = [[machine.upload(values) for values in builder.arrays()] for _ in range(4)]
    for arrays in runs:
        compiled(arrays)
        assert [machine.download(array).tolist() for array in arrays] == [each.tolist() for each in builder.replay()]
    assert compiled._stages[0]._graph is not None


def test_arrays_that_stay_are_not_copied(machine, cost):
    builder = recurrence(5)
    compiled, arrays = machine.backend.compile(0, builder.program), [*map(machine.upload, builder.arrays())]
    assert [cost(compiled, arrays) for _ in range(3)] == [
        {"launch": 5},
        {"launch": 5, "capture": 1, "graph": 1},
        {"graph": 1},
    ]


def test_large_arrays_that_move_are_not_copied_and_a_graph_comes_once_they_settle(machine, cost, monkeypatch):
    monkeypatch.setattr(graphs, "_BYTES_PER_LAUNCH", 100)
    builder = recurrence(5)
    compiled, pairs = (
        machine.backend.compile(0, builder.program),
        [[*map(machine.upload, builder.arrays())] for _ in "ab"],
    )
    assert all(cost(compiled, pairs[n % 2]) == {"launch": 5} for n in range(9))
    assert [cost(compiled, pairs[0]) for _ in range(30)][-1] == {"graph": 1}


@pytest.mark.parametrize("fault", ["capture", "memory"])
def test_without_a_graph_the_kernels_still_run(machine, monkeypatch, recwarn, fault):
    def fail(*_):
        raise runtime.CUDARuntimeError(900) if fault == "capture" else MemoryError

    builder = recurrence(9)
    compiled, runs = (
        machine.backend.compile(0, builder.program),
        [[*map(machine.upload, builder.arrays())] for _ in "abcde"],
    )
    monkeypatch.setattr(*((graphs, "_captured") if fault == "capture" else (machine.device, "allocate")), fail)
    for arrays in runs:
        compiled(arrays)
        np.testing.assert_array_equal(machine.download(arrays[1]), builder.replay()[1])
    assert ["cannot record a CUDA graph" in str(each.message) for each in recwarn] == [True] * (fault == "capture")


def test_an_interrupt_ends_the_capture(machine):
    def interrupt(stream, addresses):
        raise KeyboardInterrupt

    device = machine.device
    stream = device.call(lambda: device.capturing_stream)
    with pytest.raises(KeyboardInterrupt):
        device.call(graphs._captured, stream, interrupt, [])
    builder = recurrence(5)
    compiled, arrays = machine.backend.compile(0, builder.program), [*map(machine.upload, builder.arrays())]
    for _ in range(3):
        compiled(arrays)
    assert compiled._stages[0]._graph is not None
