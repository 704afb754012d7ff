"""Five wrong gradients that users of MXNet reported. Each function takes `sg.jit`, or a wrapper that does nothing."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

import samegrad as sg

from ...contract.tolerances import ACCUMULATED
from .._operations.samples import assert_close, seeded
from .._operations.trial import mixes

Wrap: TypeAlias = Callable[[Any], Any]

_PRIOR = 7


def leaf_used_many_times(wrap: Wrap) -> None:
    """apache/mxnet#17989: add gave 62, 126 and 254 for 5, 6 and 7 uses."""

    def product(uses: int) -> Callable[[sg.Tensor], sg.Tensor]:
        def head(a: sg.Tensor) -> sg.Tensor:
            b = sg.asarray(2.0)
            for _ in range(uses):
                b = b * a
            return b

        return head

    _check(wrap, [_Case(product(uses), [1], [2 * uses]) for uses in range(1, 13)])


def sign_under_other_requests(wrap: Wrap) -> None:
    """apache/mxnet#20471: the target's gradient changed sign once the input asked for none."""

    def loss(x: sg.Tensor, target: sg.Tensor) -> sg.Tensor:
        return sg.sum(sg.abs(x - target), axis=1) / sg.asarray([3.0])

    _check(wrap, [_Case(loss, [[[1, 2, 3]], [[4, 5, 6]]], [[[-1 / 3] * 3], [[1 / 3] * 3]])])


def gradient_passed_through(wrap: Wrap) -> None:
    """apache/mxnet#20293: a sum followed by a copy lost the one gradient that was asked for."""
    _check(wrap, [_Case(lambda a, b: sg.asarray(a + b, copy=True), [[0.4], [0.5]], [[2021], [2021]], [2021])])


def pad(wrap: Wrap) -> None:
    """apache/mxnet#19043: the gradient was all ones, whatever the head gradient."""
    head = seeded("pad").standard_normal((3, 3, 3))
    total = np.concatenate([np.zeros((3, 1, 3)), head[:, :2]], axis=1)
    _check(wrap, [_Case(lambda a: sg.pad(a[:, 1:], ((0, 0), (0, 1), (0, 0))), [np.ones((3, 3, 3))], [total], head)])


def two_masks(wrap: Wrap) -> None:
    """apache/mxnet#15172: the entry that neither mask selects held garbage."""
    masks = [sg.asarray(np.array(mask, bool)) for mask in ([1, 1, 0, 0, 0], [1, 0, 0, 1, 0])]
    # A compiled shape cannot depend on a mask, so there the positions stand in for it.
    keys = [sg.asarray([0, 1]), sg.asarray([0, 3])] if wrap is sg.jit else masks
    _check(wrap, [_Case(lambda a: a[keys[0]].sum() + a[keys[1]].sum(), [[1, 2, 3, 4, 5]], [[2, 1, 0, 1, 0]])])


REPORTS = (leaf_used_many_times, sign_under_other_requests, gradient_passed_through, pad, two_masks)


class _Case:
    def __init__(self, function: Callable[..., Any], values: list[Any], totals: list[Any], head: Any = None) -> None:
        self.function = function
        self.values = [np.asarray(x, np.float32) for x in values]
        self.totals = [np.asarray(x, np.float32) for x in totals]
        self.head = None if head is None else sg.asarray(np.asarray(head, np.float32))

    def leaves(self, requests: tuple[Any, ...]) -> list[sg.Tensor]:
        leaves = [sg.asarray(x) for x in self.values]
        for leaf, request in zip(leaves, requests, strict=True):
            leaf.attach_grad(request)
            if leaf.grad is not None:
                leaf.grad[...] = _PRIOR if request == "add" else np.nan
        return leaves


def _check(wrap: Wrap, cases: list[_Case]) -> None:
    """Every case under every mix of requests, as one step that runs twice."""
    runs = [(case, mix, case.leaves(mix)) for case in cases for mix in mixes(len(case.values))]

    def step() -> None:
        for case, _, leaves in runs:
            with sg.record():
                head = case.function(*leaves)
            head.backward(case.head)

    wrapped = wrap(step)
    for passes in (1, 2):
        wrapped()
        for case, mix, leaves in runs:
            for at, (leaf, request, total) in enumerate(zip(leaves, mix, case.totals, strict=True)):
                if request != "null":
                    expected = np.asarray(_PRIOR + passes * total if request == "add" else total, np.float32)
                    assert_close(leaf.grad, expected, ACCUMULATED, f"gradient {at + 1} under {', '.join(mix)}")
