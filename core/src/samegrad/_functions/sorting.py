"""Sort and search. NaN comes after every number, and equal values always keep their order."""

from typing import Literal

from .._arrays import layouts, operations, ordering, scans
from .._arrays.operations import elementwise as apply
from .._autograd import linear, views
from .._autograd.tape import recording
from .._autograd.tensor import Tensor, wrap
from ..contract.errors import InvalidValueError
from . import logic
from .indexing import take, take_along_axis
from .manipulation import flip
from .operands import ORDERED, Operand, as_tensors, single
from .subscripts import true_positions


def argsort(x: Tensor, /, axis: int = -1, *, descending: bool = False, stable: bool = True) -> Tensor:
    """The positions that sort `x` along an axis. The sort is stable whether or not that is asked for.

    >>> sg.argsort(sg.asarray([3, 1, 3]), descending=True).tolist()
    [0, 2, 1]
    """
    x = single("sort", x, ORDERED)
    axis = layouts.checked_axis(axis, x.ndim)
    if not descending:
        return wrap(ordering.argsort(x._array, axis))
    # Reversed before and after, so that ties keep their order.
    backwards = flip(argsort(flip(x, axis), axis), axis)
    return wrap(apply("subtract", x.shape[axis] - 1, backwards._array))


def sort(x: Tensor, /, axis: int = -1, *, descending: bool = False, stable: bool = True) -> Tensor:
    """The values in the order that `argsort` gives. Each takes its gradient back to where it came from.

    >>> sg.sort(sg.asarray([3, 1, 2])).tolist()
    [1, 2, 3]
    """
    x = single("sort", x, ORDERED)
    axis, floor = layouts.checked_axis(axis, x.ndim), recording.get()
    if floor is None or views.edge(x, floor) is None:
        values = scans.by_kernel("sort", (flip(x, axis) if descending else x)._array, axis)
        if values is not None:
            return linear.copy(flip(wrap(values), axis)) if descending else wrap(values)
    return take_along_axis(x, argsort(x, axis, descending=descending), axis)


def searchsorted(
    x1: Tensor, x2: Operand, /, side: Literal["left", "right"] = "left", *, sorter: Tensor | None = None
) -> Tensor:
    """Where each of `x2` belongs in the ascending 1-d `x1`: on that side of its equals. `sorter` is what sorts `x1`.

    >>> sg.searchsorted(sg.asarray([1, 3, 3]), sg.asarray([3, 9])).tolist()
    [1, 3]
    """
    ordered, values = as_tensors("search", (single("search", x1), x2), ORDERED)
    if side not in ("left", "right"):
        raise InvalidValueError(f"side must be 'left' or 'right', not {side!r}")
    if ordered.ndim != 1:
        raise InvalidValueError(f"only a tensor with one axis can be searched, and this has shape {ordered.shape}")
    if sorter is not None:
        arranged = take(ordered, sorter)
        if arranged.shape != ordered.shape:
            raise InvalidValueError(f"a sorter of shape {arranged.shape} does not fit shape {ordered.shape}")
        ordered = arranged
    found = ordering.search(ordered._array, operations.reshape(values._array, (values.size,)), side == "right")
    return wrap(operations.reshape(found, values.shape))


def nonzero(x: Tensor, /) -> tuple[Tensor, ...]:
    """For each axis, the indices of the values that are not zero, in row-major order.

    >>> [each.tolist() for each in sg.nonzero(sg.eye(2))]
    [[0, 1], [0, 1]]
    """
    x = single("search", x)
    if not x.ndim:
        raise InvalidValueError("a 0-d tensor has no indices; give it an axis with x[None]")
    return tuple(true_positions(logic.truth(x)))
