"""The in-place operators."""

from collections.abc import Callable
from typing import Any

from .._autograd import linear, mutation
from .._autograd.tape import recording
from .._autograd.tensor import Tensor
from ..contract.errors import InvalidTypeError, InvalidValueError
from .operands import common_dtype, common_shape, conformed, placed


def in_place(function: Callable[[Tensor, Any], Tensor], kernel: str | None = None) -> Callable[[Tensor, Any], Tensor]:
    """The operator that stores `function(x, y)` in `x`. For floats, `kernel` does that without a temporary."""

    def operator(x: Tensor, y: Any) -> Tensor:
        spec = x._array.spec
        if kernel is not None and spec.floating and (kernel == "add" or recording.get() is None):
            device, values = placed(kernel, (x, y))
            if common_dtype(kernel, values, device) == spec.dtype and common_shape(kernel, values) == spec.shape:
                (operand,) = conformed(values[1:], spec)
                if recording.get() is None:
                    mutation.update(x, kernel, operand)
                else:
                    mutation.write(x, operand, adds=True)
                return x
        result = function(x, y)
        if result.shape != x.shape:
            raise InvalidValueError(f"cannot store a result of shape {result.shape} in a tensor of shape {x.shape}")
        if result.dtype.kind != x.dtype.kind:
            raise InvalidTypeError(f"cannot store a {result.dtype} result in a {x.dtype} tensor; use .astype()")
        mutation.write(x, linear.as_dtype(result, x.dtype), revises=True)
        return x

    return operator
