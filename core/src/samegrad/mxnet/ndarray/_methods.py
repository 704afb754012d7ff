"""Give `NDArray` its operators, and a method for each function that MXNet also offers as one."""

from collections.abc import Callable, Mapping
from typing import Any

import samegrad as sg

from .._array import NDArray, dense
from .._calls import invoke
from .._errors import translating
from .._operators import OPERATORS, operation
from . import _arithmetic

_NAMES = """
    abs arccos arccosh arcsin arcsinh arctan arctanh argmax argmax_channel argmin argsort broadcast_axes broadcast_like
    cbrt ceil clip cos cosh degrees depth_to_space diag exp expm1 fix flip floor log log10 log1p log2 log_softmax max
    mean min nanprod nansum norm one_hot ones_like pad pick prod radians rcbrt reciprocal relu repeat reshape_like rint
    round rsqrt shape_array sigmoid sign sin sinh size_array slice slice_axis slice_like softmax softmin sort
    space_to_depth split split_v2 sqrt square sum swapaxes take tan tanh tile topk transpose trunc zeros_like
"""
FLUENT = _NAMES.split()


@translating
def _reshaped(x: NDArray, operator: str, parameters: Mapping[str, Any], view: bool) -> Any:
    if not view:
        return invoke(OPERATORS[operator], (x,), parameters)
    return x._like(dense(operation(operator, parameters, 1)([x._tensor])[0]))


def reshape(x: NDArray, *lengths: Any, shape: Any = None, reverse: bool = False) -> Any:
    """A view with another shape, in which the special lengths are those of the operator Reshape."""
    given = lengths[0] if len(lengths) == 1 else lengths or shape
    return _reshaped(x, "Reshape", {"shape": given, "reverse": reverse}, view=True)


def flatten(x: NDArray, inplace: bool = False) -> Any:
    """A matrix with a row for each entry of the first axis: a copy, or with `inplace` a view."""
    return _reshaped(x, "Flatten", {}, inplace)


def expand_dims(x: NDArray, axis: int, inplace: bool = False) -> Any:
    """With a new axis of length 1: a copy, or with `inplace` a view."""
    return _reshaped(x, "expand_dims", {"axis": axis}, inplace)


def squeeze(x: NDArray, axis: Any = None, inplace: bool = False) -> Any:
    """Without axes of length 1: a copy, or with `inplace` a view."""
    return _reshaped(x, "squeeze", {"axis": axis}, inplace)


@translating
def broadcast_to(x: NDArray, shape: Any) -> NDArray:
    """A copy with that shape. Unlike the operator, it can add axes."""
    return x._like(sg.broadcast_to(x._tensor, shape).copy())


def _transposed(x: NDArray) -> NDArray:
    """A copy with the axes reversed."""
    return x if x.ndim < 2 else x._like(x._tensor.transpose().copy())


def add_methods(functions: Mapping[str, Callable[..., Any]]) -> None:
    members = {
        **{name: functions[name] for name in FLUENT},
        **{method.__name__: method for method in (reshape, flatten, expand_dims, squeeze, broadcast_to)},
        **_arithmetic.METHODS,
        "T": property(_transposed),
    }
    for name, member in members.items():
        setattr(NDArray, name, member)
