"""Time one workload in one engine, and print the result as JSON. Each such measurement has a process of its own."""

import json
import math
import operator
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from workloads import WORKLOADS, Operations, Workload

TOLERANCE = 1e-3
_CACHES = ("SAMEGRAD_CACHE_DIR", "POCL_CACHE_DIR", "XDG_CACHE_HOME", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")

Step: TypeAlias = Callable[[], tuple[Any, list[Any]]]
"""Runs forward and backward to the end, and returns the loss and the gradients."""


class Measurement(NamedTuple):
    """The times, and enough of the first call's answer to show a fast wrong one."""

    milliseconds: float
    first_seconds: float
    loss: float
    gradient_norms: list[float]
    gradient_projections: list[float]


def agrees(ours: Measurement, theirs: Measurement) -> bool:
    """Whether the losses agree, and each gradient in its length and along a random direction."""
    pairs = zip(
        ours.gradient_norms + ours.gradient_projections,
        theirs.gradient_norms + theirs.gradient_projections,
        theirs.gradient_norms * 2,
        strict=True,
    )
    # A gradient that has all but vanished is mostly underflow.
    floor = 1e-20 * max(theirs.gradient_norms)
    gradients_agree = all(abs(got - expected) <= TOLERANCE * norm + floor for got, expected, norm in pairs)
    return gradients_agree and math.isclose(ours.loss, theirs.loss, rel_tol=TOLERANCE)


def environment(caches: Path) -> dict[str, str]:
    """For the process of a measurement, which keeps all compiled code in that folder."""
    # These two override OpenBLAS's own choice of kernels, which would handicap the engines that use it.
    inherited = {k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    return inherited | {name: str(caches / name) for name in _CACHES}


def command(engine: str, workload: str, device: str, seconds: float) -> list[str]:
    """What prints one measurement."""
    return [sys.executable, __file__, engine, workload, device, str(seconds)]


def torch_step(workload: Workload, device: str, compiled: bool) -> Step:
    """PyTorch, eager or under `torch.compile`. Eagerly a table has sparse gradients, which is its fastest way."""
    import torch
    import torch.nn.functional as F

    torch.backends.cudnn.allow_tf32 = False  # samegrad computes in float32, and PyTorch's convolutions would not
    ops = Operations(torch.tanh, torch.exp, torch.permute, lambda t, rows: F.embedding(rows, t, sparse=not compiled), F)
    parameters = [torch.tensor(x, requires_grad=True, device=device) for x in workload.parameters]
    data = [torch.tensor(x, device=device) for x in workload.data]
    for parameter in parameters:
        parameter.grad = torch.zeros_like(parameter)
    forward = torch.compile(workload.loss) if compiled else workload.loss

    def step() -> tuple[Any, list[Any]]:
        if workload.grad_req == "write":
            for parameter in parameters:
                parameter.grad = None
        loss = forward(ops, *parameters, *data)
        loss.backward()
        if device != "cpu":
            torch.cuda.synchronize(device)
        return loss.detach(), [parameter.grad for parameter in parameters]

    return step


def samegrad_step(workload: Workload, device: str, compiled: bool) -> Step:
    """samegrad, eager or under `sg.jit`."""
    import samegrad as sg
    import samegrad.nn.functional as F

    ops = Operations(sg.tanh, sg.exp, sg.permute_dims, operator.getitem, F)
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
        values = (gradient.cpu() if hasattr(gradient, "cpu") else gradient).numpy().astype(np.float64).ravel()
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
    """`engine` is torch or torch.compile, or samegrad's eager or jit."""
    workload = WORKLOADS[name](np.random.default_rng(0))
    make_step = torch_step if engine.startswith("torch") else samegrad_step
    step = make_step(workload, device, engine in ("torch.compile", "jit"))
    print(json.dumps(measure(step, float(seconds))._asdict()))


if __name__ == "__main__":
    main(*sys.argv[1:])
