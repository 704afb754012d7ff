"""The losses against classes, which are axis 1 of the input."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._arrays import layouts, operations
from .._arrays.array import Array
from .._arrays.interception import interceptor
from .._autograd import views
from .._autograd.fused import Fused
from .._autograd.linear import as_dtype, reshape
from .._autograd.tape import recording
from .._autograd.tensor import Tensor, checked_tensor, wrap
from .._compiler.eager_fusion import LARGE, fused
from .._functions.choosing import where
from .._functions.manipulation import moveaxis
from .._functions.operands import FLOATS, placed, single, widened
from .._functions.products import as_rows
from ..contract import dtypes
from ..contract.errors import InvalidTypeError, InvalidValueError
from ._arguments import fraction
from ._embedding import class_numbers
from ._losses import checked_reduction
from ._softmax import log_softmax
from ._steps import along, compute, update

_Losses = Callable[[Tensor, Tensor, Tensor, Tensor | None, str], Tensor]
"""The loss, from the rows, their checked labels, which of those count, the weights of the classes and the reduction."""


def _places(labels: Array) -> tuple[Array, Array]:
    return operations.arange(labels.spec.size, labels.spec.device), labels


def _picked(rows: Tensor, labels: Tensor) -> Tensor:
    return views.gather(rows, _places(labels._array), recording.get())


def _of_scores(scores: Tensor, labels: Tensor, weight: Tensor | None, smoothing: float = 0) -> Tensor:
    if smoothing:
        scores = scores if weight is None else scores * weight
        return _picked(scores, labels) * (smoothing - 1) - scores.mean(1) * smoothing
    return -_picked(scores, labels) if weight is None else -_picked(scores, labels) * weight[labels]


def _reduced(losses: Tensor, count: Tensor | int, reduction: str) -> Tensor:
    return losses if reduction == "none" else losses.sum() / count if reduction == "mean" else losses.sum()


def _by_scores(
    scores: Tensor, labels: Tensor, counted: Tensor, weight: Tensor | None, reduction: str, smoothing: float = 0
) -> Tensor:
    losses = where(counted, _of_scores(scores, labels, weight, smoothing), 0)
    return _reduced(losses, _count(counted, labels, weight, scores), reduction)


def _count(counted: Tensor, labels: Tensor, weight: Tensor | None, like: Tensor) -> Tensor:
    return (as_dtype(counted, like.dtype) if weight is None else where(counted, weight[labels], 0)).sum()


def _by_logits(
    logits: Tensor, labels: Tensor, counted: Tensor, weight: Tensor | None, reduction: str, smoothing: float
) -> Tensor:
    if weight is None:
        return _CrossEntropy(smoothing, reduction)(logits, labels, counted)
    if smoothing:
        return _by_scores(log_softmax(logits, 1), labels, counted, weight, reduction, smoothing)
    losses = where(counted, _CrossEntropy(0, "none")(logits, labels, counted) * weight[labels], 0)
    return _reduced(losses, _count(counted, labels, weight, logits), reduction)


class _CrossEntropy(NamedTuple):
    """It keeps the logits and two numbers a row, and needs one more array of their size at a time."""

    smoothing: float
    reduction: str

    def __call__(self, logits: Tensor, labels: Tensor, counted: Tensor) -> Tensor:
        return Fused(self._decomposition, self._values, self._rule)(logits, labels, counted)

    def _decomposition(self, logits: Tensor, labels: Tensor, counted: Tensor) -> Sequence[Tensor]:
        return (_by_scores(log_softmax(logits, 1), labels, counted, None, self.reduction, self.smoothing),)

    @fused
    def _values(self, logits: Array, labels: Array, counted: Array) -> Sequence[Array]:
        shift = along("max", logits, (1,))
        shifted = compute("subtract", logits, shift)
        expected = operations.gather(logits, _places(labels))
        update("subtract", expected, operations.reshape(shift, labels.spec.shape))
        if self.smoothing:
            share = self.smoothing / max(logits.spec.shape[1], 1)
            uniform = update("multiply", operations.reduce("sum", shifted, (1,), keepdims=False), share)
            update("add", update("multiply", expected, 1 - self.smoothing), uniform)
        total = along("sum", update("exp", shifted), (1,))
        losses = update("subtract", compute("log", operations.reshape(total, labels.spec.shape)), expected)
        losses = compute("where", counted, losses, 0)
        if self.reduction != "none":
            losses = self._shared(operations.reduce("sum", losses, (0,), keepdims=False), counted)
        return losses, shift, total

    def _rule(self, grad: Tensor, *saved: Tensor) -> Sequence[Tensor]:
        return wrap(self._gradient(grad._array, *[x._array for x in saved])), *saved[1:3]  # only floats ask for one

    @fused
    def _gradient(self, grad: Array, logits: Array, labels: Array, counted: Array, shift: Array, total: Array) -> Array:
        grad, classes = compute("where", counted, self._shared(grad, counted), 0), logits.spec.shape[1]
        column = operations.subscript(grad, slice(None), None)
        out = update("multiply", update("exp", compute("subtract", logits, shift)), compute("divide", column, total))
        if self.smoothing:
            update("subtract", out, compute("multiply", column, self.smoothing / max(classes, 1)))
        if interceptor.get() is None and logits.spec.size >= LARGE:  # unfused, a mask would cost two such arrays more
            operations.scatter("scatter_add", compute("multiply", grad, self.smoothing - 1), _places(labels), out)
            return out
        numbers = [operations.arange(classes, logits.spec.device), operations.subscript(labels, slice(None), None)]
        hits = compute(
            "equal", *[operations.as_dtype(x, x.spec.dtype if classes >> 31 else dtypes.int32) for x in numbers]
        )
        return update("add", out, compute("where", hits, compute("multiply", column, self.smoothing - 1), 0))

    def _shared(self, x: Array, counted: Array) -> Array:
        """For a mean, divided among the rows that count."""
        if self.reduction != "mean":
            return x
        return compute("divide", x, operations.reduce("sum", operations.cast(counted, x.spec.dtype), (0,), False))


@fused
def _counted_labels(labels: Array, ignored: int) -> tuple[Array, Array]:
    """Which of them count, and the labels with 0 for the others."""
    counted = (wrap(labels) != ignored)._array
    return counted, compute("where", counted, labels, 0)


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """The cross entropy of logits, whose axis 1 is the class, against class numbers or class probabilities.

    `weight` has one value for each class. The mean is over the weights of the targets that are not `ignore_index`.

    >>> round(F.cross_entropy(sg.zeros((3, 2)), sg.asarray([0, 1, 1])).item(), 3)
    0.693
    """
    reduction = checked_reduction(reduction, size_average, reduce)
    smoothing = fraction(label_smoothing, "label_smoothing")
    of_labels = functools.partial(_by_logits, smoothing=smoothing)
    return _loss(of_labels, input, target, weight, ignore_index, reduction, smoothing)


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """`cross_entropy` for class numbers and an input that holds logarithms of probabilities already.

    >>> F.nll_loss(sg.asarray([[-1.0, -3.0]]), sg.asarray([1])).item()
    3.0
    """
    if checked_tensor(target, "the target").dtype.kind not in "iu":
        raise InvalidTypeError(f"the target of nll_loss holds integer classes, not {target.dtype}")
    reduction = checked_reduction(reduction, size_average, reduce)
    return _loss(_by_scores, input, target, weight, ignore_index, reduction, 0)


def _loss(
    of_labels: _Losses,
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    ignore_index: int,
    reduction: str,
    smoothing: float,
) -> Tensor:
    x, target = single("take the loss of", input, FLOATS), checked_tensor(target, "the target")
    placed("take the loss of", [x, target, *([] if weight is None else [weight])])
    ignored = layouts.integer(ignore_index, "ignore_index")
    if not x.ndim:
        raise InvalidValueError("the logits need an axis of classes, and these are 0-d")
    axis = min(1, x.ndim - 1)
    classes, shape = x.shape[axis], (*x.shape[:axis], *x.shape[axis + 1 :])
    if target.dtype.kind == "b":
        raise InvalidTypeError("the target holds integer classes or float probabilities, not bool")
    wanted = x.shape if target.dtype.kind == "f" else shape
    if target.shape != wanted:
        advice = "; class numbers must be integers" if target.shape == shape else ""
        raise InvalidValueError(
            f"for logits of shape {x.shape}, a target of {target.dtype} needs the shape {wanted}, "
            f"not {target.shape}{advice}"
        )
    if weight is not None and checked_tensor(weight, "weight").shape != (classes,):
        raise InvalidValueError(f"weight needs one value for each of {classes} classes, not the shape {weight.shape}")

    rows = widened(x) if x.ndim == 2 else as_rows(moveaxis(widened(x), axis, -1))
    weight = None if weight is None else as_dtype(weight, rows.dtype)
    if target.dtype.kind == "f":
        if ignored >= 0:
            raise InvalidValueError(f"ignore_index={ignored} needs class numbers, and the target holds probabilities")
        scores, chances = log_softmax(rows, 1), as_dtype(as_rows(moveaxis(target, axis, -1)), rows.dtype)
        chances = chances * (1 - smoothing) + smoothing / max(classes, 1) if smoothing else chances
        losses = -((scores if weight is None else scores * weight) * chances).sum(1)
        loss = _reduced(losses, math.prod(shape), reduction)
    else:
        counted, labels = map(wrap, _counted_labels(reshape(target, (target.size,))._array, ignored))
        loss = of_labels(rows, class_numbers(labels, classes, "the target"), counted, weight, reduction)
    return as_dtype(reshape(loss, shape) if reduction == "none" else loss, x.dtype)
