"""What `copy` and `pickle` make of a tensor: its values in memory of their own, and its request and gradient."""

import functools
from typing import Any

from .._autograd import linear, requests
from .._autograd.tape import GradReq, pause
from .._autograd.tensor import Tensor
from .conversion import asarray

_Request = tuple[GradReq, Tensor, bool]
"""A leaf's request, its gradient, and whether that is fresh. Pickles hold this, so its form cannot change."""

asarray.__module__ = "samegrad"  # a pickle must name only what is public


def duplicate(x: Tensor) -> Tensor:
    """The copy of a leaf is a new leaf. Through any other copy, gradients flow back."""
    request = _request(x)
    if request is None:
        return linear.copy(x)
    with pause():
        twin = linear.copy(x)
        restore(twin, request)
    return twin


def pickled(x: Tensor) -> tuple[Any, ...]:
    return functools.partial(asarray, device=str(x.device)), (x.numpy(),), _request(x)


def restore(x: Tensor, request: _Request) -> None:
    grad_req, grad, fresh = request
    requests.attach_grad(x, grad_req)
    requests.set_grad(x, grad)
    if not fresh:
        requests.mark_stale(x)


def _request(x: Tensor) -> _Request | None:
    grad = requests.get_grad(x)
    return None if grad is None else (x.grad_req, grad, requests.fresh_grad(x) is not None)
