"""One backward pass through a row, from leaves whose gradient buffers are dirty."""

import itertools

import numpy as np

import samegrad as sg
from samegrad.conformance._operations.description import FIRST_DERIVATIVE

from . import differences
from .samples import assert_close, dense


def mixes(sample):
    """Every way to give the float operands their requests, but for the one in which none asks for anything."""
    return list(itertools.product(("null", "write", "add"), repeat=len(sample.floats)))[1:]


class Trial:
    """A write buffer starts as NaN and an add buffer as random numbers."""

    def __init__(self, sample, requests, place=dense):
        self.sample = sample
        self.requests = requests
        self.tensors = [place(x) for x in sample.operands]
        self.leaves = [self.tensors[at] for at in sample.floats]
        self.priors = [sample.like(sample.operands[at], f"prior {at}") for at in sample.floats]
        self.host_head = sample.like(sample.expected(), "head")
        self.head = place(self.host_head)
        for leaf, request, prior in zip(self.leaves, requests, self.priors, strict=True):
            leaf.attach_grad(request)
            if request != "null":
                leaf.grad[...] = sg.asarray(prior if request == "add" else np.full_like(prior, np.nan))

    def __str__(self):
        return f"{self.sample} under {self.requests}"

    def run(self):
        with sg.record():
            result = self.sample.call(*self.tensors)
        result.backward(self.head)
        return result

    def check(self, passes=1):
        totals = differences.gradients(self.sample, self.host_head)
        for leaf, request, prior, total in zip(self.leaves, self.requests, self.priors, totals, strict=True):
            if request == "null":
                assert leaf.grad is None, self
            else:
                expected = prior + passes * total if request == "add" else total
                assert_close(leaf.grad, np.asarray(expected, leaf.dtype), FIRST_DERIVATIVE, self)
        np.testing.assert_array_equal(self.head.numpy(), self.host_head, err_msg=f"{self} changed its head gradient")
