"""Activation functions."""

from .._arrays import layouts, operations
from .._arrays.array import Array
from .._arrays.operations import elementwise as apply
from .._arrays.promotion import DTypeLike, checked_dtype
from .._autograd.linear import as_dtype
from .._autograd.primitive import Primitive
from .._autograd.tensor import Tensor, checked_tensor
from .._functions.choosing import where
from .._functions.elementary import exp
from .._functions.operands import FLOATS, NUMBERS, single, widened


def _along(kernel: str, x: Array, axes: tuple[int, ...]) -> Array:
    return operations.reduce(kernel, x, axes, keepdims=True)


def _shifted(x: Array, axes: tuple[int, ...]) -> Array:
    """With its largest value at 0, so that no exponential overflows."""
    return apply("subtract", x, operations.broadcast_to(_along("max", x, axes), x.spec.shape))


def _softmax_values(x: Array, axes: tuple[int, ...]) -> Array:
    powers = apply("exp", _shifted(x, axes))
    return apply("divide", powers, operations.broadcast_to(_along("sum", powers, axes), x.spec.shape))


def _log_softmax_values(x: Array, axes: tuple[int, ...]) -> Array:
    x = _shifted(x, axes)
    return apply(
        "subtract", x, operations.broadcast_to(apply("log", _along("sum", apply("exp", x), axes)), x.spec.shape)
    )


_relu = Primitive(lambda x: apply("maximum", x, 0), lambda g, out: where(out <= 0, 0, g))
_softmax = Primitive(
    _softmax_values, lambda g, out, axes: out * (g - (g * out).sum(axes, keepdims=True)), arguments="x axes"
)
_log_softmax = Primitive(
    _log_softmax_values, lambda g, out, axes: g - exp(out) * g.sum(axes, keepdims=True), arguments="x axes"
)


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """`maximum(input, 0)`, with slope 0 at 0.

    >>> F.relu(sg.asarray([-1.0, 2.0])).tolist()
    [0.0, 2.0]
    """
    result = _relu(single("take relu of", input, NUMBERS))
    if inplace:
        checked_tensor(input, "the input of an in-place relu")[...] = result
    return input if inplace else result


def softmax(input: Tensor, dim: int, *, dtype: DTypeLike | None = None) -> Tensor:
    """Exponentials that sum to 1 along an axis.

    >>> F.softmax(sg.zeros(2), dim=0).tolist()
    [0.5, 0.5]
    """
    return _normalized(_softmax, input, dim, dtype)


def log_softmax(input: Tensor, dim: int, *, dtype: DTypeLike | None = None) -> Tensor:
    """The logarithm of `softmax`, which stays finite where that is 0.

    >>> F.log_softmax(sg.asarray([0.0, 1000.0]), dim=0).tolist()
    [-1000.0, 0.0]
    """
    return _normalized(_log_softmax, input, dim, dtype)


def _normalized(primitive: Primitive, x: Tensor, dim: int, dtype: DTypeLike | None) -> Tensor:
    x = single("normalize", x)
    x = single("normalize", x if dtype is None else as_dtype(x, checked_dtype(dtype)), FLOATS)
    axis = layouts.checked_axis(dim, max(x.ndim, 1))
    return as_dtype(primitive(widened(x), (axis,) if x.ndim else ()), x.dtype)
