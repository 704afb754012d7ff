"""Run a random program on the default device, and hold it to the oracle."""

import functools
import random
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

import samegrad as sg

from ..._devices.accuracy import Host
from ...contract import DType
from ...contract.tolerances import Tolerance
from .._operations.samples import assert_close
from .generator import Program, generate
from .oracle import Truth, consult

Mode: TypeAlias = Literal["eager", "compiled", "compiled inside record"]

_TOLERANCE = Tolerance(np.nan, 1e-4, 1e-12)  # of the largest magnitude in an array, or of 1
_PRIOR = 0.75


class Exercise(NamedTuple):
    """A program, its truth and its requests, of which at least one is for a gradient that is not zero."""

    program: Program
    truth: Truth
    requests: list[Any]

    def check(self, mode: Mode, dtype: DType) -> None:
        program, truth, requests = self

        def tensors(arrays: list[Host]) -> list[sg.Tensor]:
            return [sg.asarray(x.astype(dtype)) for x in arrays]

        def compare(tensor: sg.Tensor | None, expected: Host, what: str) -> None:
            tolerance = _TOLERANCE._replace(floor=max(1, np.abs(expected).max()))
            subject = f"{program.source}\n\n{mode} under {', '.join(requests)} in {dtype}: {what}"
            assert_close(tensor, expected.astype(dtype), tolerance, subject)

        leaves, head_gradients = tensors(program.leaves), tensors(truth.head_gradients)
        for leaf, request in zip(leaves, requests, strict=True):
            leaf.attach_grad(request)
            if leaf.grad is not None:
                leaf.grad[...] = _PRIOR

        forward = program.function(sg, own=lambda x: x)
        if mode == "compiled inside record":
            forward = sg.jit(forward)

        def plain_step(*buffers: sg.Tensor) -> Any:
            with sg.record():
                heads = forward(*leaves, *buffers)
            sg.backward(list(heads), head_gradients)
            return heads

        step = sg.jit(plain_step) if mode == "compiled" else plain_step
        for passes in (1, 2, 3):
            buffers = tensors(program.buffers)
            for what, found, true in (
                ("result", step(*buffers), truth.heads),
                ("buffer", buffers, truth.buffers),
                ("leaf", leaves, program.leaves),
                ("head gradient", head_gradients, truth.head_gradients),
            ):
                for at, (tensor, array) in enumerate(zip(found, true, strict=True)):
                    compare(tensor, array, f"{what} {at + 1}")
            for name, leaf, request, total in zip("abc", leaves, requests, truth.gradients, strict=True):
                if request == "add":
                    compare(leaf.grad, _PRIOR + passes * total, f"the gradient of {name}")
                elif (leaf.grad is None) != (request == "null"):
                    raise AssertionError(f"a leaf under {request} has the gradient {leaf.grad!r}")
                # The oracle cannot tell a leaf whose total is zero from one that is not reached, and keeps its prior.
                elif leaf.grad is not None and (total.any() or (leaf.grad.numpy() != _PRIOR).any()):
                    compare(leaf.grad, total, f"the gradient of {name}")


@functools.lru_cache(maxsize=200)
def exercise(seed: int) -> Exercise:
    for attempt in range(100):
        program = generate(seed * 100 + attempt, length=6 + seed % 15)
        truth = consult(program)
        requests = random.Random(seed * 100 + attempt).choices(("null", "write", "add"), (1, 2, 2), k=3)
        if any(request != "null" and total.any() for request, total in zip(requests, truth.gradients, strict=True)):
            return Exercise(program, truth, requests)
    raise AssertionError(f"no program of seed {seed} has a gradient")
