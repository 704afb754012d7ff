"""The error function, and the formulas that would overflow if they were written out."""

import math

from .._arrays import error_function, formulas
from .._arrays.layouts import Axes
from .._autograd import linear
from .._autograd.fusing import elementwise_primitive
from .._autograd.tensor import Tensor, wrap
from . import logic, reductions
from .arithmetic import log
from .choosing import where
from .elementary import exp
from .operands import FLOATS, Operand, single, unify, widened


def _erf_slope(g: Tensor, x: Tensor) -> Tensor:
    wide = widened(x)
    return g * linear.as_dtype(exp(-(wide * wide)) * (2 / math.sqrt(math.pi)), x.dtype)


def _share_of_exponentials(g: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """`g * exp(x) / (exp(x) + exp(y))`. Equal infinities share evenly."""
    return g * exp(-logaddexp(where((x == y) & logic.isinf(x), 0, y - x), 0))


def _cosine(g: Tensor, side: Tensor, length: Tensor) -> Tensor:
    origin = length == 0
    return g * where(origin, 0, side / where(origin, 1, length))


_erf = elementwise_primitive(error_function.erf, _erf_slope)
_hypot = elementwise_primitive(
    formulas.hypot, lambda g, x, out: _cosine(g, x, out), lambda g, y, out: _cosine(g, y, out)
)
_logaddexp = elementwise_primitive(
    formulas.logaddexp, _share_of_exponentials, lambda g, x, y: _share_of_exponentials(g, y, x)
)


def erf(x: Tensor, /) -> Tensor:
    """The error function.

    >>> round(sg.erf(sg.asarray(1.0)).item(), 3)
    0.843
    """
    return _erf(single("take erf of", x, FLOATS))


def hypot(x1: Operand, x2: Operand, /) -> Tensor:
    """`sqrt(x1 ** 2 + x2 ** 2)`, without overflow. At the origin its gradient is 0.

    >>> sg.hypot(sg.asarray(3.0), 4).item()
    5.0
    """
    return _hypot(*unify("take hypot of", x1, x2, kinds=FLOATS))


def logaddexp(x1: Operand, x2: Operand, /) -> Tensor:
    """`log(exp(x1) + exp(x2))`, without overflow.

    >>> sg.logaddexp(sg.asarray(1000.0), 0).item()
    1000.0
    """
    return _logaddexp(*unify("take logaddexp of", x1, x2, kinds=FLOATS))


def logsumexp(x: Tensor, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """`log(sum(exp(x)))`, without overflow. Of nothing it is minus infinity.

    >>> sg.logsumexp(sg.asarray([0.0, 1000.0])).item()
    1000.0
    """
    x = single("take logsumexp of", x, FLOATS)
    wide, axes = widened(x), reductions.sorted_axes(x, axis)
    if not x.size:
        return linear.as_dtype(log(linear.sum_over(wide, axes, keepdims)), x.dtype)
    # The result does not depend on the shift, so to every derivative it is a constant.
    largest = reductions.max(wrap(wide._array), axes, keepdims=True)
    shift = where(logic.isfinite(largest), largest, 0)
    total = linear.sum_over(exp(wide - shift), axes, keepdims)
    return linear.as_dtype(log(total) + linear.reshape(shift, total.shape), x.dtype)
