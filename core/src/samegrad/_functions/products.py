"""Matrix products."""

import math

from .._arrays import dispatch, layouts, operations
from .._autograd import linear, views
from .._autograd.primitive import Primitive
from .._autograd.tensor import Tensor
from ..contract.errors import InvalidValueError
from .operands import NUMBERS, promoted

_product: Primitive = Primitive(operations.matmul, lambda g, y: times_transposed(g, y), lambda g, x: _product(x.mT, g))

# With a rule of its own, the gradient of `y` comes out in the layout of `y` and needs no transposing copy.
times_transposed: Primitive = Primitive(
    lambda x, y: operations.matmul(x, dispatch.view(y, layouts.transpose(y.layout))),
    lambda g, y: _product(g, y),
    lambda g, x: _product(g.mT, x),
)


def matmul(x1: Tensor, x2: Tensor, /) -> Tensor:
    """`x1 @ x2`, for vectors, matrices, and stacks of matrices whose leading axes broadcast.

    >>> sg.matmul(sg.ones((2, 3)), sg.ones(3)).tolist()
    [3.0, 3.0]
    """
    x, y = promoted("multiply as matrices", (x1, x2), NUMBERS)
    batch = layouts.broadcast_shapes([x.shape[:-2], y.shape[:-2]])
    if not x.ndim or not y.ndim or x.shape[-1] != y.shape[-min(2, y.ndim)] or batch is None:
        raise InvalidValueError(f"cannot multiply matrices of shapes {x.shape} and {y.shape}")
    columns = y.shape[-1:] if y.ndim > 1 else ()
    shape = (*batch, *x.shape[-2:-1], *columns)
    if y.ndim <= 2:  # one product with all the rows of x
        x, y = as_rows(x), linear.reshape(y, (y.shape[0], math.prod(columns)))
    else:
        x = views.broadcast(x, (*batch, math.prod(x.shape[-2:-1]), x.shape[-1]))
        y = views.broadcast(y, (*batch, *y.shape[-2:]))
    return linear.reshape(_product(x, y), shape)


def as_rows(x: Tensor) -> Tensor:
    """`x` as a matrix whose rows are its last axis."""
    return linear.reshape(x, (math.prod(x.shape[:-1]), x.shape[-1]))
