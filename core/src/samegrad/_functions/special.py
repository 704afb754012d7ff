"""The error function, and the logarithms of sums of exponentials."""

import math

from .._arrays import error_function, layouts
from .._arrays.layouts import Axes
from .._autograd import linear
from .._autograd.primitive import Primitive
from .._autograd.tensor import Tensor, wrap
from . import logic, reductions
from .arithmetic import log
from .choosing import where
from .elementary import exp
from .operands import FLOATS, single, widened


def _erf_slope(g: Tensor, x: Tensor) -> Tensor:
    wide = widened(x)
    return g * linear.as_dtype(exp(-(wide * wide)) * (2 / math.sqrt(math.pi)), x.dtype)


_erf = Primitive(error_function.erf, _erf_slope)


def erf(x: Tensor, /) -> Tensor:
    """The error function.

    >>> round(sg.erf(sg.asarray(1.0)).item(), 3)
    0.843
    """
    return _erf(single("take erf of", x, FLOATS))


def logsumexp(x: Tensor, /, axis: Axes = None, *, keepdims: bool = False) -> Tensor:
    """`log(sum(exp(x)))`, without overflow. Of nothing it is minus infinity.

    >>> sg.logsumexp(sg.asarray([0.0, 1000.0])).item()
    1000.0
    """
    x = single("take logsumexp of", x, FLOATS)
    wide, axes = widened(x), tuple(sorted(layouts.checked_axes(axis, x.ndim)))
    if not x.size:
        return linear.as_dtype(log(linear.sum_over(wide, axes, keepdims)), x.dtype)
    # The result does not depend on the shift, so to every derivative it is a constant.
    largest = reductions.max(wrap(wide._array), axes, keepdims=True)
    shift = where(logic.isfinite(largest), largest, 0)
    total = linear.sum_over(exp(wide - shift), axes, keepdims)
    return linear.as_dtype(log(total) + linear.reshape(shift, total.shape), x.dtype)
