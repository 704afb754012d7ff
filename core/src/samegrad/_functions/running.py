"""Running sums and products, the product, and differences."""

import math

from .._arrays import layouts, operations, scans
from .._arrays.layouts import Axes
from .._arrays.promotion import DTypeLike
from .._autograd import joining, linear, views
from .._autograd.primitive import Primitive
from .._autograd.tensor import Tensor
from ..contract.errors import InvalidValueError
from .manipulation import along, concat, flip, resized, swapaxes
from .operands import Operand, as_tensors, single, widened
from .reductions import accumulating, sorted_axes


def _after(first: int, x: Tensor, axis: int) -> Tensor:
    """`x` with one more entry at the start of the axis."""
    return joining.concatenate([linear.constant(first, x._array.spec.reshaped(resized(x.shape, axis, 1))), x], axis)


def _recurrence(factors: Tensor, terms: Tensor) -> Tensor:
    """`s[i] = factors[i] * s[i - 1] + terms[i]` along the first axis, by solving it for the pairs."""
    if len(terms) < 2:
        return terms
    later = factors[1::2]
    odd = _recurrence(later * factors[:-1:2], later * terms[:-1:2] + terms[1::2])
    result = linear.copy(terms)
    result[1::2] = odd
    result[2::2] += factors[2::2] * odd[: (len(terms) - 1) // 2]
    return result


def _running_product_rule(g: Tensor, x: Tensor, out: Tensor, axis: int) -> Tensor:
    """Nothing is divided by `x`, so this and its own derivatives hold at zeros."""
    g, x, out = (swapaxes(each, 0, axis) for each in (g, x, out))
    onward = _recurrence(_after(1, x[:0:-1], 0), g[::-1])[::-1]
    return swapaxes(_after(1, out, 0)[:-1] * onward, 0, axis)


def _product_rule(g: Tensor, x: Tensor) -> Tensor:
    before, after = (_running_product(_after(1, part, 1), 1) for part in (x[:, :-1], x[:, :0:-1]))
    return before * after[:, ::-1] * g[:, None]


_running_sum: Primitive = Primitive(
    scans.running_sum, lambda g, axis: flip(_running_sum(flip(g, axis), axis), axis), arguments="x axis"
)
_running_product = Primitive(scans.running_product, _running_product_rule, arguments="x axis")
_product = Primitive(
    lambda x: operations.copy(operations.subscript(scans.running_product(x, 1), slice(None), -1)),
    _product_rule,
)


def cumulative_sum(
    x: Tensor, /, axis: int | None = None, *, dtype: DTypeLike | None = None, include_initial: bool = False
) -> Tensor:
    """The running sum along an axis, in the dtype of `sum`. With `include_initial` it starts from 0.

    >>> sg.cumulative_sum(sg.asarray([1, 2, 3])).tolist()
    [1, 3, 6]
    """
    return _scanned(_running_sum, accumulating("sum", x, dtype), axis, 0 if include_initial else None)


def cumulative_prod(
    x: Tensor, /, axis: int | None = None, *, dtype: DTypeLike | None = None, include_initial: bool = False
) -> Tensor:
    """The running product along an axis, in the dtype of `sum`. With `include_initial` it starts from 1.

    >>> sg.cumulative_prod(sg.asarray([2, 3, 4]), include_initial=True).tolist()
    [1, 2, 6, 24]
    """
    return _scanned(_running_product, accumulating("multiply", x, dtype), axis, 1 if include_initial else None)


def prod(x: Tensor, /, axis: Axes = None, *, dtype: DTypeLike | None = None, keepdims: bool = False) -> Tensor:
    """The product, in the dtype of `sum`.

    >>> sg.prod(sg.asarray([[1, 2], [3, 4]]), axis=0).tolist()
    [3, 8]
    """
    x = accumulating("multiply", x, dtype)
    axes = sorted_axes(x, axis)
    kept = [at for at in range(x.ndim) if at not in axes]
    rows, count = (math.prod([x.shape[at] for at in group]) for group in (kept, axes))
    factors = linear.reshape(views.view(widened(x), layouts.permute, [*kept, *axes]), (rows, count))
    shape = tuple([length if at in kept else 1 for at, length in enumerate(x.shape) if keepdims or at in kept])
    return linear.as_dtype(linear.reshape(_product(factors if count else _after(1, factors, 1)), shape), x.dtype)


def diff(
    x: Tensor, /, n: int = 1, axis: int = -1, *, prepend: Operand | None = None, append: Operand | None = None
) -> Tensor:
    """The differences of neighbours along an axis, taken `n` times, after joining `prepend` and `append` to `x`.

    >>> sg.diff(sg.asarray([1, 4, 9]), prepend=0).tolist()
    [1, 3, 5]
    """
    x, n = single("take differences of", x), layouts.integer(n, "n")
    axis = layouts.checked_axis(axis, x.ndim)
    if n < 0:
        raise InvalidValueError(f"the order of a difference cannot be negative: {n}")
    if prepend is not None or append is not None or not n:
        parts = as_tensors("join", [part for part in (prepend, x, append) if part is not None])
        x = concat([part if part.ndim else views.broadcast(part, resized(x.shape, axis, 1)) for part in parts], axis)
    for _ in range(min(n, x.shape[axis] + 1)):
        later, earlier = along(x, axis, slice(1, None)), along(x, axis, slice(-1))
        x = later != earlier if x.dtype.kind == "b" else later - earlier
    return x


def _scanned(scan: Primitive, x: Tensor, axis: int | None, initial: int | None) -> Tensor:
    if axis is None and x.ndim > 1:
        raise InvalidValueError(f"name the axis to run along in this tensor of shape {x.shape}")
    x = x if x.ndim else linear.reshape(x, (1,))
    axis = layouts.checked_axis(0 if axis is None else axis, x.ndim)
    result = linear.as_dtype(scan(widened(x), axis), x.dtype)
    return result if initial is None else _after(initial, result, axis)
