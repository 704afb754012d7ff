"""What a profile counts, for which line, and for whom."""

import asyncio
import gc
import json
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import samegrad as sg
from samegrad._arrays import monitors
from samegrad._transforms.profiling import mode
from tests.environment import usable_device


def leaf(device="cpu"):
    x = sg.asarray(np.random.default_rng(0).standard_normal((4, 4), np.float32), device=device)
    x.attach_grad()
    return x


def model(x):
    hidden = x @ x
    bent = sg.sin(hidden)
    return bent.sum()


def train(x, function=model):
    with sg.record():
        loss = function(x)
    loss.backward()
    return loss


def calls(p):
    return {row.name: row.calls for row in p.kernels}


def line(p, code):
    (row,) = [row for row in p.lines if row.line.endswith(f"({code})")]
    return row


def test_a_backward_kernel_counts_for_its_forward_line(device):
    x = leaf(device)
    with sg.profile() as p:
        train(x)
    product = line(p, "hidden = x @ x")
    assert calls(p)["matmul"] == 3
    assert product.calls >= 3
    assert 0 < product.backward_seconds < product.seconds
    assert {row.device for row in p.kernels} == {str(x.device)}
    spent = sum(row.seconds for row in p.kernels + p.transfers)
    assert spent == pytest.approx(sum(row.seconds for row in p.lines))
    assert spent < p.seconds


@pytest.mark.parametrize("shadowed", [False, True])
@pytest.mark.parametrize("way", ["whole", "forward", "replayed"])
def test_inside_a_compiled_call(way, shadowed, monkeypatch):
    x = leaf()
    if way == "replayed":
        monkeypatch.delitem(x.device._kernels, "compile")
    inner = sg.jit(model)
    step = (lambda x: train(x, inner)) if way == "forward" else sg.jit(train)
    with sg.shadow("cpu" if shadowed else None), sg.profile() as p:
        step(x), step(x)
    assert calls(p)["matmul"] == 6
    assert any(name.startswith("fused(") for name in calls(p)) == (way != "replayed")
    for code in ("hidden = x @ x", "bent = sg.sin(hidden)"):
        assert 0 < line(p, code).backward_seconds < line(p, code).seconds
    assert [each.function for each in p.compilations] == (
        ["model", "gradient of model"] if way == "forward" else ["train"]
    )


def test_a_backend_that_cannot_tell_its_steps_gives_one_row():
    x, step = leaf(usable_device("opencl")), sg.jit(model)
    with sg.profile() as p:
        step(x)
    assert calls(p) == {"compiled model": 1}
    assert line(p, "step(x)")


def test_a_checkpoint_shows_its_second_run():
    x = leaf()
    with sg.profile() as p:
        train(x, sg.checkpoint(model))
    assert calls(p)["matmul"] == 4
    assert line(p, "loss = function(x)").backward_seconds > 0


def test_shadow_modes_own_work_is_left_out():
    x = leaf(usable_device("opencl"))
    train(x)
    with sg.profile() as plain:
        train(x)
    with sg.profile() as outer, sg.shadow("cpu"), sg.profile() as inner:
        train(x)
    assert calls(outer) == calls(inner) == calls(plain)
    assert len(outer.transfers) == len(plain.transfers)


@pytest.mark.parametrize("transform", [lambda function: function, sg.jit])
def test_no_bit_changes(transform, device):
    x, step = leaf(device), transform(train)
    plain = step(x).item(), x.grad.tolist()
    x.zero_grad()
    with sg.profile():
        assert (step(x).item(), x.grad.tolist()) == plain


@pytest.mark.parametrize("transform", [lambda function: function, sg.jit])
def test_transfers(transform):
    other = usable_device("opencl")

    def move(x):
        return x.to_device(other)

    with sg.profile() as p:
        transform(move)(sg.asarray(np.ones(100, np.float32))).numpy()
    moved = {(row.route, row.bytes, row.line.endswith("x.to_device(other))")) for row in p.transfers}
    assert moved == {
        ("host to cpu:0", 400, False),
        ("cpu:0 to host", 400, True),
        (f"host to {other}", 400, True),
        (f"{other} to host", 400, False),
    }


def test_queued_work_counts_for_the_kernel_that_queued_it(monkeypatch):
    x, clock, queue = leaf(), [0.0], []

    def synchronize(device):
        clock[0] += sum(queue)
        queue.clear()

    monkeypatch.setattr(mode, "perf_counter", lambda: clock[0])
    monkeypatch.setitem(x.device._kernels, "synchronize", synchronize)
    monkeypatch.setitem(x.device._kernels, "exp", lambda x, out: queue.append(5.0))
    sg.exp(x)
    with sg.profile() as p:
        x + x, sg.exp(x), x * x
    assert {row.name: row.seconds for row in p.kernels} == {"add": 0, "exp": 5, "multiply": 0}


def test_threads_keep_their_own_kernels_and_lines(monkeypatch):
    together, exp = threading.Barrier(2, timeout=60), sg.device("cpu")._kernels["exp"]

    def meeting(x, out):
        together.wait()
        exp(x, out)

    def first(x):
        return sg.exp(x)

    def second(y):
        return sg.exp(y)

    def work(function):
        x = leaf()
        with sg.profile() as p:
            train(x, function)
        return calls(p)["exp"], [row.line.partition(" (")[2] for row in p.lines if row.backward_seconds]

    monkeypatch.setitem(sg.device("cpu")._kernels, "exp", meeting)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(work, [first, second])) == [(1, ["return sg.exp(x))"]), (1, ["return sg.exp(y))"])]


def test_another_task_is_not_counted_nor_one_that_outlives_the_block():
    x = leaf()

    async def run(function):
        function(x)

    async def main():
        other = asyncio.create_task(run(sg.sin))
        with sg.profile() as p:
            await other
            await asyncio.create_task(run(sg.exp))
            late = asyncio.create_task(run(sg.cos))
        await late
        return calls(p)

    assert asyncio.run(main()) == {"exp": 1}


def test_an_error_ends_it_and_keeps_what_was_counted():
    x, look_up = leaf(), sg.jit(lambda x, rows: x[rows])
    with pytest.raises(IndexError, match="9"), sg.profile() as p:
        look_up(sg.exp(x), sg.asarray([9]))
    assert calls(p) == {"exp": 1}
    assert monitors.timer.get() is None
    assert not monitors.detoured.get()


def test_the_timeline_is_bounded_and_no_tensor_is_kept(tmp_path):
    x = leaf()
    with sg.profile(max_events=5) as p:
        for _ in range(20):
            y = x * x
        result = weakref.ref(y._array)
        del y
    gc.collect()
    assert result() is None
    assert calls(p) == {"multiply": 20}
    p.save_trace(tmp_path / "trace.json")
    trace = json.loads((tmp_path / "trace.json").read_text())
    *events, track = trace["traceEvents"]
    assert (len(events), trace["otherData"], track["args"]) == (5, {"dropped_events": 15}, {"name": "cpu:0"})
    assert {(event["ph"], event["name"], event["tid"]) for event in events} == {("X", "multiply", track["tid"])}
    assert 0 < events[0]["ts"] < events[0]["ts"] + events[0]["dur"] < events[1]["ts"] < 1e6 * p.seconds
    assert events[0]["args"] == {"lines": [line(p, "y = x * x").line], "shape": [4, 4]}


def test_the_table():
    with sg.profile() as p:
        assert "kernels 0.000 (0)" in str(p)
        sg.jit(train)(leaf()).item()
    for words in ("matmul", "(hidden = x @ x)", "cpu:0 to host", "train  first call"):
        assert words in p.table(None)
    assert "more" not in p.table(None)
    assert f"and {len(p.kernels) - 1} more" in p.table(1)
    with pytest.raises(ValueError, match="rows"):
        p.table(0)
    with pytest.raises(ValueError, match="max_events"):
        sg.profile(max_events=-1)


def test_the_listing_of_a_compiled_function_names_its_lines():
    step = sg.jit(train)
    step(leaf())
    products = [text for text in step.kernels().splitlines() if "= matmul(" in text]
    assert products[0].endswith("(hidden = x @ x)")
    assert "# gradient of " in products[1]
