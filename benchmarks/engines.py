"""Time one workload in one engine, and print the result as JSON. `race.py` runs this in a process of its own."""

import json
import operator
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from workloads import WORKLOADS, Operations, Workload

Step: TypeAlias = Callable[[], tuple[Any, list[Any]]]
"""Runs forward and backward to the end, and returns the loss and the gradients."""


class Measurement(NamedTuple):
    """The times, and enough of the first call's answer to show a fast wrong one."""

    milliseconds: float
    first_seconds: float
    loss: float
    gradient_norms: list[float]
    gradient_projections: list[float]


def torch_step(workload: Workload) -> Step:
    """Eager PyTorch, with sparse gradients for a table, which is its fastest way."""
    import torch
    import torch.nn.functional as F

    ops = Operations(torch.tanh, torch.exp, F.relu, F.cross_entropy, lambda t, rows: F.embedding(rows, t, sparse=True))
    parameters = [torch.tensor(x, requires_grad=True) for x in workload.parameters]
    data = [torch.tensor(x) for x in workload.data]
    for parameter in parameters:
        parameter.grad = torch.zeros_like(parameter)

    def step() -> tuple[Any, list[Any]]:
        if workload.grad_req == "write":
            for parameter in parameters:
                parameter.grad = None
        loss = workload.loss(ops, *parameters, *data)
        loss.backward()
        return loss.detach(), [parameter.grad for parameter in parameters]

    return step


def samegrad_step(workload: Workload, device: str, compiled: bool) -> Step:
    """samegrad, eager or under `sg.jit`."""
    import samegrad as sg
    import samegrad.nn.functional as F

    ops = Operations(sg.tanh, sg.exp, F.relu, F.cross_entropy, operator.getitem)
    parameters = [sg.asarray(x, device=device) for x in workload.parameters]
    data = [sg.asarray(x, device=device) for x in workload.data]
    for parameter in parameters:
        parameter.attach_grad(workload.grad_req)

    def plain(*data: sg.Tensor) -> Any:
        with sg.record():
            loss = workload.loss(ops, *parameters, *data)
        loss.backward()
        return loss

    function = sg.jit(plain) if compiled else plain

    def step() -> tuple[Any, list[Any]]:
        loss = function(*data)
        sg.synchronize(device)
        return loss, [parameter.grad for parameter in parameters]

    return step


def measure(step: Step, seconds: float) -> Measurement:
    """Time the first call, then the median of as many as fit into `seconds`."""
    start = time.perf_counter()
    loss, gradients = step()
    first_seconds = time.perf_counter() - start

    norms, projections = [], []
    for gradient in gradients:
        # Without BLAS, whose threads would go on spinning into the timed calls.
        values = gradient.numpy().astype(np.float64).ravel()
        norms.append(float(np.sqrt(np.sum(values * values))))
        projections.append(float(np.sum(values * np.random.default_rng(0).uniform(-1, 1, values.size))))

    for _ in range(2):
        step()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return Measurement(statistics.median(times) * 1e3, first_seconds, float(loss), norms, projections)


def main(engine: str, name: str, device: str, seconds: str) -> None:
    """`engine` is torch, eager or jit."""
    workload = WORKLOADS[name](np.random.default_rng(0))
    step = torch_step(workload) if engine == "torch" else samegrad_step(workload, device, engine == "jit")
    print(json.dumps(measure(step, float(seconds))._asdict()))


if __name__ == "__main__":
    main(*sys.argv[1:])
