"""Random programs with shared leaves, views and mutation agree with an oracle that shares no code with samegrad."""

import functools
import random

import numpy as np
import pytest

import samegrad as sg
from tests.environment import FULL, usable_device
from tests.operations.required_only import DEVICES

from .generator import generate
from .oracle import consult

TOLERANCE = {sg.float32: 1e-4, sg.float64: 1e-12}  # of the largest magnitude in an array, or of 1
PRIOR = 0.75

# How many programs run in the quick and the full form. Each compiled one is a dozen or more new kernels.
COUNTS = {
    ("cpu", "eager"): (150, 1000),
    ("cpu", "compiled"): (10, 40),
    ("cpu", "compiled inside record"): (10, 40),
    ("opencl", "eager"): (15, 100),
    ("opencl", "compiled"): (2, 8),
    ("opencl", "compiled inside record"): (2, 8),
    ("replayed", "compiled"): (60, 400),
    ("replayed", "compiled inside record"): (60, 400),
}
RUNS = [(name, mode, seed) for (name, mode), counts in COUNTS.items() for seed in range(counts[FULL])]


@functools.lru_cache(maxsize=200)
def exercise(seed):
    """A program, its truth and its requests, of which at least one is for a gradient that is not zero."""
    for attempt in range(100):
        program = generate(seed * 100 + attempt, length=6 + seed % 15)
        truth = consult(program)
        requests = random.Random(seed * 100 + attempt).choices(("null", "write", "add"), (1, 2, 2), k=3)
        if any(request != "null" and total.any() for request, total in zip(requests, truth.gradients, strict=True)):
            return program, truth, requests
    raise AssertionError(f"no program of seed {seed} has a gradient")


def assert_close(tensor, expected, source):
    absolute = TOLERANCE[tensor.dtype] * max(1, np.abs(expected).max())
    np.testing.assert_allclose(tensor.numpy().astype(np.float64), expected, 0, absolute, err_msg=source, strict=True)


@pytest.fixture
def device(request):
    """Here also a device without a compile hook, on which tracing can be tried on many programs cheaply."""
    with sg.default_device(
        DEVICES["required"] if request.param == "replayed" else usable_device(request.param)
    ) as found:
        yield found


@pytest.mark.parametrize(("device", "mode", "seed"), RUNS, indirect=["device"])
def test_program(device, mode, seed):
    program, truth, requests = exercise(seed)
    dtype = sg.float64 if seed % 2 and sg.float64 in device.info.dtypes else sg.float32
    source = f"{program.source}\nunder {requests} in {dtype}"

    def tensors(arrays):
        return [sg.asarray(x.astype(dtype)) for x in arrays]

    leaves, head_gradients = tensors(program.leaves), tensors(truth.head_gradients)
    for leaf, request in zip(leaves, requests, strict=True):
        leaf.attach_grad(request)
        if request != "null":
            leaf.grad[...] = PRIOR

    forward = program.function(sg, own=lambda x: x)
    if mode == "compiled inside record":
        forward = sg.jit(forward)

    def step(*buffers):
        with sg.record():
            heads = forward(*leaves, *buffers)
        sg.backward(list(heads), head_gradients)
        return heads

    if mode == "compiled":
        step = sg.jit(step)

    for passes in (1, 2, 3):
        buffers = tensors(program.buffers)
        heads = step(*buffers)
        expected = (*truth.heads, *truth.buffers, *program.leaves, *truth.head_gradients)
        for tensor, array in zip((*heads, *buffers, *leaves, *head_gradients), expected, strict=True):
            assert_close(tensor, array, source)
        for leaf, request, total in zip(leaves, requests, truth.gradients, strict=True):
            if request == "null":
                assert leaf.grad is None, source
            elif request == "add":
                assert_close(leaf.grad, PRIOR + passes * total, source)
            # The oracle cannot tell a leaf whose total is zero from one that is not reached, and keeps its prior.
            elif total.any() or (leaf.grad.numpy() != PRIOR).any():
                assert_close(leaf.grad, total, source)
