"""The triangles of matrices."""

from .._arrays import dispatch, layouts, operations
from .._arrays.operations import elementwise as apply
from .._autograd import linear
from .._autograd.tensor import Tensor
from ..contract import Layout
from ..contract.errors import InvalidValueError
from .operands import single


def tril(x: Tensor, /, k: int = 0) -> Tensor:
    """The matrices of `x`, with zeros above the diagonal that is `k` above the main one.

    >>> sg.tril(sg.ones((2, 2), dtype=sg.int32)).tolist()
    [[1, 0], [1, 1]]
    """
    return _triangle(x, k, lower=True)


def triu(x: Tensor, /, k: int = 0) -> Tensor:
    """The matrices of `x`, with zeros below the diagonal that is `k` above the main one.

    >>> sg.triu(sg.ones((2, 2), dtype=sg.int32), k=1).tolist()
    [[0, 1], [0, 0]]
    """
    return _triangle(x, k, lower=False)


def _triangle(x: Tensor, k: int, lower: bool) -> Tensor:
    x, k = single("take a triangle of", x), layouts.integer(k, "k")
    if x.ndim < 2:
        raise InvalidValueError(f"cannot take a triangle of a tensor of shape {x.shape}, which holds no matrix")
    if not x.size:
        return linear.copy(x)
    rows, columns = x.shape[-2:]
    # One bool for each diagonal, from the bottom left, stands for the whole mask.
    diagonals, edge = operations.arange(rows + columns - 1, x.device), max(-rows, min(k, columns)) + rows - 1
    kept = apply("less_equal", diagonals, edge) if lower else apply("less_equal", edge, diagonals)
    return linear.keep(dispatch.view(kept, Layout((rows, columns), (-1, 1), rows - 1)), x)
