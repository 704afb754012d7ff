"""Distinct values, ascending, and membership. The two zeros are one value, and no NaN equals another."""

from typing import NamedTuple

from .._arrays import dispatch, operations
from .._autograd import linear
from .._autograd.tensor import Tensor, wrap
from .choosing import minimum
from .complex_parts import imag, real
from .creation import full
from .manipulation import concat
from .operands import Operand, as_tensors, single
from .running import cumulative_sum, diff
from .sorting import argsort, nonzero, searchsorted, sort


class UniqueAll(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCounts(NamedTuple):
    values: Tensor
    counts: Tensor


class UniqueInverse(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


class _Runs:
    """The flattened values in order, as runs of equal ones."""

    def __init__(self, x: Tensor) -> None:
        x = single("find the distinct values of", x)
        self.shape, flat = x.shape, linear.reshape(x, (x.size,))
        if x.dtype.kind == "c":
            by_imag = argsort(imag(flat))
            self.order = by_imag[argsort(real(flat)[by_imag])]
        else:
            self.order = argsort(flat)
        ordered = wrap(flat._array)[self.order]
        self.is_first = concat([full(min(x.size, 1), True, device=x.device), ordered[1:] != ordered[:-1]])
        (self.starts,) = nonzero(self.is_first)
        self.indices = self.order[self.starts]
        self.values = flat[self.indices]

    def counts(self) -> Tensor:
        return diff(self.starts, append=self.order.size)

    def inverse(self) -> Tensor:
        inverse = dispatch.allocate(self.order._array.spec)
        operations.scatter("scatter", (cumulative_sum(self.is_first) - 1)._array, (self.order._array,), inverse)
        return wrap(operations.reshape(inverse, self.shape))


def unique_values(x: Tensor, /) -> Tensor:
    """The distinct values. Each one's gradient goes to its first occurrence.

    >>> sg.unique_values(sg.asarray([7, 5, 7])).tolist()
    [5, 7]
    """
    return _Runs(x).values


def unique_counts(x: Tensor, /) -> UniqueCounts:
    """The distinct `values`, and the `counts` of each.

    >>> sg.unique_counts(sg.asarray([7, 5, 7])).counts.tolist()
    [1, 2]
    """
    runs = _Runs(x)
    return UniqueCounts(runs.values, runs.counts())


def unique_inverse(x: Tensor, /) -> UniqueInverse:
    """The distinct `values`, and the `inverse_indices` into them that give `x` back.

    >>> sg.unique_inverse(sg.asarray([7, 5, 7])).inverse_indices.tolist()
    [1, 0, 1]
    """
    runs = _Runs(x)
    return UniqueInverse(runs.values, runs.inverse())


def unique_all(x: Tensor, /) -> UniqueAll:
    """The distinct `values`, the flat `indices` of their first occurrences, the `inverse_indices` and the `counts`.

    >>> sg.unique_all(sg.asarray([7, 5, 7])).indices.tolist()
    [1, 0]
    """
    runs = _Runs(x)
    return UniqueAll(runs.values, runs.indices, runs.inverse(), runs.counts())


def isin(x1: Operand, x2: Operand, /, *, invert: bool = False) -> Tensor:
    """Whether each of `x1` equals one of `x2`, or with `invert`, none.

    >>> sg.isin(sg.arange(3), sg.asarray([2, 0])).tolist()
    [True, False, True]
    """
    x, members = (wrap(each._array) for each in as_tensors("compare", (x1, x2)))
    members = linear.reshape(members, (members.size,))
    if not members.size:
        return full(x.shape, bool(invert), device=x.device)
    found = _nearest(members, x) == x
    return ~found if invert else found


def _nearest(members: Tensor, x: Tensor) -> Tensor:
    """For each of `x` one of the members: an equal one, if there is any."""
    if x.dtype.kind != "c":
        ordered = sort(members)
        return ordered[minimum(searchsorted(ordered, x), members.size - 1)]
    # The ranks of the two parts make one integer that can be searched for.
    reals, imags = sort(real(members)), sort(imag(members))
    keys, wanted = (searchsorted(reals, real(z)) * members.size + searchsorted(imags, imag(z)) for z in (members, x))
    order = argsort(keys)
    return members[order[minimum(searchsorted(keys[order], wanted), members.size - 1)]]
