"""The fully connected layer."""

from .._arrays import layouts
from .._autograd.linear import reshape
from .._autograd.tensor import Tensor
from .._functions.operands import NUMBERS, promoted
from .._functions.products import as_rows, times_transposed
from ..contract.errors import InvalidValueError


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input @ weight.T + bias`, for a weight of shape `(outputs, inputs)`.

    >>> F.linear(sg.ones((1, 3)), sg.ones((2, 3)), sg.asarray([0.0, 10.0])).tolist()
    [[3.0, 13.0]]
    """
    x, weight, *biases = promoted(
        "apply linear to", (input, weight) if bias is None else (input, weight, bias), NUMBERS
    )
    if not x.ndim or weight.ndim not in (1, 2) or x.shape[-1] != weight.shape[-1]:
        raise InvalidValueError(
            f"linear needs an input (..., inputs) and a weight (outputs, inputs), not {x.shape} and {weight.shape}"
        )
    shape = (*x.shape[:-1], *weight.shape[:-1])
    if biases and layouts.broadcast_shapes([biases[0].shape, shape]) != shape:
        raise InvalidValueError(f"a bias of shape {biases[0].shape} does not fit an output of shape {shape}")
    product = reshape(times_transposed(as_rows(x), as_rows(weight)), shape)
    return product + biases[0] if biases else product
