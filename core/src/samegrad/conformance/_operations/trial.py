"""One backward pass through a row, from leaves whose gradient buffers are dirty."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import samegrad as sg

from ..._devices.accuracy import Host
from ...contract.tolerances import EXACT
from .description import FIRST_DERIVATIVE
from .samples import Sample, assert_close, dense


def mixes(count: int) -> list[tuple[Any, ...]]:
    """Every way to give so many leaves their requests, but for the one in which none asks for anything."""
    return list(itertools.product(("null", "write", "add"), repeat=count))[1:]


class Trial:
    """The operation runs `uses` times on the same leaves, each time with a random head gradient of its own.

    A write buffer starts as NaN and an add buffer as random numbers.
    """

    def __init__(
        self, sample: Sample, requests: Sequence[Any], place: Callable[[Host], sg.Tensor] = dense, uses: int = 1
    ) -> None:
        self.sample = sample
        self.requests = requests
        self.tensors = [place(x) for x in sample.operands]
        self.leaves = [self.tensors[at] for at in sample.floats]
        self.priors = [sample.like(sample.operands[at], f"prior {at}") for at in sample.floats]
        self.host_heads = sample.like(np.stack([sample.expected()] * uses), "heads")
        self.heads = [place(self.host_heads[use, ...]) for use in range(uses)]
        for leaf, request, prior in zip(self.leaves, requests, self.priors, strict=True):
            leaf.attach_grad(request)
            if leaf.grad is not None:
                leaf.grad[...] = sg.asarray(prior if request == "add" else np.full_like(prior, np.nan))

    def __str__(self) -> str:
        times = f", used {len(self.heads)} times," if len(self.heads) > 1 else ""
        return f"{self.sample}{times} under {', '.join(self.requests)}"

    def run(self) -> sg.Tensor:
        with sg.record():
            results: list[sg.Tensor] = [self.sample.call(*self.tensors) for _ in self.heads]
        sg.backward(results, self.heads)
        return results[-1]

    def check(self, passes: int = 1) -> None:
        """Hold the gradients to finite differences."""
        totals = self.sample.jacobians.gradients(self.host_heads.sum(0, np.float64))
        tolerance = FIRST_DERIVATIVE._replace(floor=len(self.heads))
        self._compare([passes * x if r == "add" else x for x, r in zip(totals, self.requests, strict=True)], tolerance)
        for head, host in zip(self.heads, self.host_heads, strict=True):
            assert_close(head, np.asarray(host), EXACT, f"the head gradient of {self}")

    def check_against(self, written: "Trial") -> None:
        """Hold the gradients, to the bit, to those of the same trial with every request `write`."""
        self._compare([leaf.grad.numpy() for leaf in written.leaves if leaf.grad is not None], EXACT)

    def _compare(self, totals: list[Host], tolerance: Any) -> None:
        for at, (leaf, request, prior, total) in enumerate(
            zip(self.leaves, self.requests, self.priors, totals, strict=True)
        ):
            if request != "null":
                expected = np.asarray(prior + total if request == "add" else total, leaf.dtype)
                assert_close(leaf.grad, expected, tolerance, f"gradient {at + 1} of {self}")
            elif leaf.grad is not None:
                raise AssertionError(f"leaf {at + 1} of {self} has a gradient")
