"""Lengths of vectors and angles between them."""

import math

from .._arrays.layouts import Axes
from .._autograd.linear import as_dtype
from .._autograd.tensor import Tensor
from .._functions.choosing import clip, where
from .._functions.operands import FLOATS, number, single, unify, widened
from ..contract.errors import InvalidValueError
from ._arguments import not_negative


def normalize(input: Tensor, p: float = 2.0, dim: Axes = 1, eps: float = 1e-12) -> Tensor:
    """Divide by the `p`-norm along an axis, or by `eps` if that is larger.

    >>> F.normalize(sg.asarray([[1.0, -3.0]]), p=1).tolist()
    [[0.25, -0.75]]
    """
    x = single("normalize", input, FLOATS)
    if not number(p, "p") > 0:
        raise InvalidValueError(f"p must be above 0, not {p}")
    return as_dtype(_unit(widened(x), float(p), dim, not_negative(eps, "eps")), x.dtype)


def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """The cosine of the angle between vectors along an axis. No length counts as less than `eps`.

    >>> F.cosine_similarity(sg.asarray([[2.0, 0.0]]), sg.asarray([[-5.0, 0.0], [0.0, 1.0]])).tolist()
    [-1.0, 0.0]
    """
    x, y = unify("compare", x1, x2, kinds=FLOATS)
    first, second = (_unit(widened(each), 2, dim, not_negative(eps, "eps")) for each in (x, y))
    return as_dtype((first * second).sum(dim), x.dtype)


def _unit(x: Tensor, p: float, axes: Axes, eps: float) -> Tensor:
    if p == math.inf:
        return x / clip(abs(x).max(axes, keepdims=True), eps)
    powers = (x * x if p == 2 else _power(abs(x), p)).sum(axes, keepdims=True)
    return x / clip(_power(powers, 1 / p), eps)


def _power(x: Tensor, exponent: float) -> Tensor:
    """At 0 a root has no slope, and 0 is taken for it."""
    if exponent >= 1:
        return x**exponent
    zero = x == 0
    return where(zero, 0, where(zero, 1, x) ** exponent)
