"""Activation functions that act on each element."""

import math
from collections.abc import Callable
from typing import Any

from .._arrays import error_function, layouts
from .._arrays.array import Array
from .._autograd.composite import composed
from .._autograd.fusing import elementwise_primitive, elementwise_rule
from .._autograd.linear import as_dtype, reshape
from .._autograd.primitive import Primitive
from .._autograd.tensor import Tensor, checked_tensor
from .._functions import elementary
from .._functions.choosing import where
from .._functions.elementary import exp, expm1
from .._functions.operands import FLOATS, NUMBERS, number, promoted, single, widened
from .._functions.settings import one_of
from .._functions.special import erf
from ..contract.errors import InvalidValueError
from ._steps import compute, update

_ROOT_HALF, _DENSITY = math.sqrt(0.5), 1 / math.sqrt(2 * math.pi)
_LINEAR, _CUBIC = 2 * _DENSITY, 2 * _DENSITY * 0.044715  # the polynomial inside gelu's tanh
_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def _sigmoid_values(x: Array) -> Array:
    return compute("divide", 1, update("add", update("exp", compute("negative", x)), 1))


def _softplus_values(x: Array) -> Array:
    return update("add", update("log1p", update("exp", update("negative", compute("abs", x)))), _relu_values(x))


def _relu_values(x: Array) -> Array:
    return compute("maximum", x, 0)


def _gelu_values(x: Array, exact: bool) -> Array:
    if exact:
        odd = error_function.erf(compute("multiply", x, _ROOT_HALF))
    else:
        factor = update("add", update("multiply", compute("multiply", x, x), _CUBIC), _LINEAR)
        odd = update("tanh", update("multiply", factor, x))
    return update("multiply", update("multiply", update("add", odd, 1), 0.5), x)


def _gelu_rule(g: Tensor, x: Tensor, exact: bool) -> Tensor:
    if exact:
        return g * ((erf(x * _ROOT_HALF) + 1) * 0.5 + x * exp(x * x * -0.5) * _DENSITY)
    square = x * x
    odd = elementary.tanh((square * _CUBIC + _LINEAR) * x)
    return g * ((odd + 1) * ((1 - odd) * x * (square * (1.5 * _CUBIC) + 0.5 * _LINEAR) + 0.5))


def _silu_rule(g: Tensor, x: Tensor) -> Tensor:
    gate = _sigmoid(x)
    return g * (gate * (x * (1 - gate) + 1))


_relu = Primitive(_relu_values, elementwise_rule(lambda g, out: where(out <= 0, 0, g)))
_sigmoid: Primitive = elementwise_primitive(_sigmoid_values, lambda g, out: g * (out * (1 - out)))
_softplus = elementwise_primitive(_softplus_values, lambda g, x: g * _sigmoid(x))
_silu = elementwise_primitive(lambda x: update("multiply", _sigmoid_values(x), x), _silu_rule)
_gelu = elementwise_primitive(_gelu_values, _gelu_rule, arguments="x exact")


def stored(result: Tensor, input: Tensor, inplace: bool) -> Tensor:
    """The result, or for an operation in place, the input once it holds the result."""
    if not inplace:
        return result
    if checked_tensor(input, "the input of an operation in place").dtype != result.dtype:
        raise InvalidValueError(f"cannot store a {result.dtype} result in place in a {input.dtype} tensor")
    input[...] = result
    return input


def _activate(function: Callable[..., Tensor], input: Tensor, *parameters: Any, inplace: bool = False) -> Tensor:
    x = single("activate", input, FLOATS)
    return stored(as_dtype(function(widened(x), *parameters), x.dtype), input, inplace)


def _compose(function: Callable[..., Tensor], input: Tensor, *parameters: Any, inplace: bool = False) -> Tensor:
    """`_activate` for an elementwise function of several primitives."""
    return _activate(lambda x: composed(function, (x,), *parameters), input, inplace=inplace)


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """`maximum(input, 0)`, with slope 0 at 0.

    >>> F.relu(sg.asarray([-1.0, 2.0])).tolist()
    [0.0, 2.0]
    """
    x = single("take relu of", input, NUMBERS)
    # The tape would keep the primitive's result beside the input that takes its values. A mask is smaller.
    return stored(where(x <= 0, 0, x), input, inplace) if inplace else _relu(x)


def _clamped(x: Tensor, low: float, high: float) -> Tensor:
    return where(x <= low, low, where(x >= high, high, x))


def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> Tensor:
    """The input limited to a range, with slope 0 at its ends.

    >>> F.hardtanh(sg.asarray([-2.0, 0.5])).tolist()
    [-1.0, 0.5]
    """
    low, high = number(min_val, "min_val"), number(max_val, "max_val")
    if not low <= high:
        raise InvalidValueError(f"min_val cannot be greater than max_val: {low} and {high}")
    return _compose(_clamped, input, low, high, inplace=inplace)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """`hardtanh` from 0 to 6.

    >>> F.relu6(sg.asarray([-1.0, 7.0])).tolist()
    [0.0, 6.0]
    """
    return hardtanh(input, 0, 6, inplace)


def _leaky(x: Tensor, slope: float) -> Tensor:
    return where(x > 0, x, x * slope)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """The input where it is positive, and `negative_slope` times it elsewhere.

    >>> F.leaky_relu(sg.asarray([-2.0, 2.0]), 0.25).tolist()
    [-0.5, 2.0]
    """
    slope = number(negative_slope, "negative_slope")
    return _compose(_leaky, input, slope, inplace=inplace)


def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """`leaky_relu` with one slope, or one for each channel along axis 1.

    >>> F.prelu(sg.asarray([[-2.0, -2.0]]), sg.asarray([0.5, 2.0])).tolist()
    [[-1.0, -4.0]]
    """
    x, slopes = promoted("take prelu of", (input, weight), FLOATS)
    channels = x.shape[1] if x.ndim > 1 else 1
    if slopes.ndim > 1 or slopes.size not in (1, channels):
        raise InvalidValueError(f"prelu needs 1 slope or one for each of {channels} channels, not {slopes.shape}")
    return where(x > 0, x, x * reshape(slopes, (slopes.size, *[1] * (x.ndim - 2)) if x.ndim > 1 else ()))


def _exponential(x: Tensor, alpha: float, inner: float = 1, outer: float = 1) -> Tensor:
    positive = x > 0
    below = expm1(where(positive, 0, x if inner == 1 else x * inner))  # an overflow would make the gradient NaN
    return where(positive, x if outer == 1 else x * outer, below * (alpha * outer))


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """The input where it is positive, and `alpha * (exp(input) - 1)` elsewhere.

    >>> F.elu(sg.asarray([-100.0, 2.0])).tolist()
    [-1.0, 2.0]
    """
    return _compose(_exponential, input, number(alpha, "alpha"), inplace=inplace)


def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """The input where it is positive, and `alpha * (exp(input / alpha) - 1)` elsewhere.

    >>> F.celu(sg.asarray([-100.0, 2.0]), 0.5).tolist()
    [-0.5, 2.0]
    """
    if not number(alpha, "alpha"):
        raise InvalidValueError("the alpha of celu cannot be 0")
    return _compose(_exponential, input, float(alpha), 1 / float(alpha), inplace=inplace)


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """The scaled `elu` that keeps mean 0 and variance 1.

    >>> round(F.selu(sg.asarray(1.0)).item(), 4)
    1.0507
    """
    return _compose(_exponential, input, _SELU_ALPHA, 1, _SELU_SCALE, inplace=inplace)


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """The input times the normal distribution function of it, which `approximate="tanh"` approximates.

    >>> round(F.gelu(sg.asarray(1.0)).item(), 4)
    0.8413
    """
    return _activate(_gelu, input, one_of(approximate, ("none", "tanh"), "approximate") == "none")


def sigmoid(input: Tensor) -> Tensor:
    """`1 / (1 + exp(-input))`.

    >>> F.sigmoid(sg.asarray([-1000.0, 0.0])).tolist()
    [0.0, 0.5]
    """
    return _activate(_sigmoid, input)


def _log_sigmoid(x: Tensor) -> Tensor:
    return -_softplus(-x)


def logsigmoid(input: Tensor) -> Tensor:
    """The logarithm of `sigmoid`, which stays finite where that is 0.

    >>> F.logsigmoid(sg.asarray(-1000.0)).item()
    -1000.0
    """
    return _compose(_log_sigmoid, input)


def tanh(input: Tensor) -> Tensor:
    """`samegrad.tanh`.

    >>> F.tanh(sg.asarray(100.0)).item()
    1.0
    """
    return elementary.tanh(input)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """`input * sigmoid(input)`, also called swish.

    >>> round(F.silu(sg.asarray(1.0)).item(), 4)
    0.7311
    """
    return _activate(_silu, input, inplace=inplace)


def _scaled_softplus(x: Tensor, beta: float, threshold: float) -> Tensor:
    scaled = x * beta
    return where(scaled > threshold, x, _softplus(scaled) / beta)


def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """`log(1 + exp(beta * input)) / beta`, or the input itself where `beta * input` is above the threshold.

    >>> round(F.softplus(sg.asarray(0.0)).item(), 4)
    0.6931
    """
    return _compose(_scaled_softplus, input, number(beta, "beta"), number(threshold, "threshold"))


def _mish(x: Tensor) -> Tensor:
    return x * elementary.tanh(_softplus(x))


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """`input * tanh(softplus(input))`.

    >>> round(F.mish(sg.asarray(1.0)).item(), 4)
    0.8651
    """
    return _compose(_mish, input, inplace=inplace)


def _softsign(x: Tensor) -> Tensor:
    return x / (abs(x) + 1)


def softsign(input: Tensor) -> Tensor:
    """`input / (1 + abs(input))`.

    >>> F.softsign(sg.asarray(-3.0)).item()
    -0.75
    """
    return _compose(_softsign, input)


def _ramp(x: Tensor) -> Tensor:
    return where(x <= -3, 0, where(x >= 3, 1, (x + 3) / 6))


def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """0 up to -3, 1 from 3 on, and a straight line between.

    >>> F.hardsigmoid(sg.asarray([-4.0, 0.0, 4.0])).tolist()
    [0.0, 0.5, 1.0]
    """
    return _compose(_ramp, input, inplace=inplace)


def _hardswish(x: Tensor) -> Tensor:
    return x * _ramp(x)


def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """`input * hardsigmoid(input)`.

    >>> F.hardswish(sg.asarray([1.5, 4.0])).tolist()
    [1.125, 4.0]
    """
    return _compose(_hardswish, input, inplace=inplace)


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """The first half of an axis times the `sigmoid` of the second.

    >>> F.glu(sg.asarray([3.0, 0.0])).tolist()
    [1.5]
    """
    x = single("gate", input, FLOATS)
    axis = layouts.checked_axis(dim, x.ndim)
    half, odd = divmod(x.shape[axis], 2)
    if odd:
        raise InvalidValueError(f"glu halves axis {dim}, whose length is odd in the shape {x.shape}")
    before = [slice(None)] * axis
    return _activate(lambda x: x[*before, :half] * _sigmoid(x[*before, half:]), x)
