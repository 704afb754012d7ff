"""Loss functions."""

import math

from .._arrays import layouts, operations
from .._autograd import views
from .._autograd.linear import as_dtype, reshape
from .._autograd.tape import recording
from .._autograd.tensor import Tensor, checked_tensor, wrap
from .._functions.choosing import where
from .._functions.manipulation import moveaxis
from .._functions.operands import FLOATS, number, placed, single, widened
from .._functions.products import as_rows
from ..contract.errors import InvalidTypeError, InvalidValueError
from ._activations import log_softmax


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """The cross entropy of logits, whose axis 1 is the class, against class numbers or class probabilities.

    `weight` has one value for each class. The mean is over the weights of the targets that are not `ignore_index`.

    >>> round(F.cross_entropy(sg.zeros((3, 2)), sg.asarray([0, 1, 1])).item(), 3)
    0.693
    """
    logits, target = single("take the cross entropy of", input, FLOATS), checked_tensor(target, "the target")
    placed("take the cross entropy of", [logits, target, *([] if weight is None else [weight])])
    smoothing = number(label_smoothing, "label_smoothing")
    if reduction not in ("mean", "sum", "none"):
        raise InvalidValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
    if not 0 <= smoothing <= 1:
        raise InvalidValueError(f"label_smoothing must be from 0 to 1, not {smoothing}")
    if not logits.ndim:
        raise InvalidValueError("the logits need an axis of classes, and these are 0-d")
    axis = min(1, logits.ndim - 1)
    classes, shape = logits.shape[axis], (*logits.shape[:axis], *logits.shape[axis + 1 :])
    if target.dtype.kind == "b":
        raise InvalidTypeError("the target holds integer classes or float probabilities, not bool")
    wanted = logits.shape if target.dtype.kind == "f" else shape
    if target.shape != wanted:
        raise InvalidValueError(
            f"for logits of shape {logits.shape}, a {target.dtype} target needs the shape {wanted}, not {target.shape}"
        )
    if weight is not None and checked_tensor(weight, "weight").shape != (classes,):
        raise InvalidValueError(f"weight needs one value for each of {classes} classes, not the shape {weight.shape}")

    scores = log_softmax(as_rows(moveaxis(widened(logits), axis, -1)), -1)
    weight = None if weight is None else as_dtype(weight, scores.dtype)
    count: Tensor | int = math.prod(shape)
    if target.dtype.kind == "f":
        chances = as_dtype(as_rows(moveaxis(target, axis, -1)), scores.dtype)
        chances = chances * (1 - smoothing) + smoothing / max(classes, 1) if smoothing else chances
        losses = -((scores if weight is None else scores * weight) * chances).sum(1)
    else:
        labels = reshape(target, (target.size,))
        losses, count = _of_labels(scores, labels, weight, layouts.integer(ignore_index, "ignore_index"), smoothing)
    if reduction == "none":
        return as_dtype(reshape(losses, shape), logits.dtype)
    return as_dtype(losses.sum() / count if reduction == "mean" else losses.sum(), logits.dtype)


def _of_labels(
    scores: Tensor, labels: Tensor, weight: Tensor | None, ignore_index: int, smoothing: float
) -> tuple[Tensor, Tensor]:
    """The loss of each row, and the total weight of the rows."""
    rows, classes = scores.shape
    counted = labels != ignore_index
    # A negative label is an error here, where an index would count from the end.
    columns = operations.check_index(where(counted, labels, 0)._array, classes, wrap=False)
    picked = views.gather(scores, (operations.arange(rows, scores.device), columns), recording.get())
    if weight is None:
        shares = as_dtype(counted, scores.dtype)
    else:
        shares = where(counted, weight[wrap(columns)], 0)
        picked, scores = picked * shares, scores * weight if smoothing else scores
    if smoothing:
        picked = picked * (1 - smoothing) + scores.sum(1) * (smoothing / max(classes, 1))
    return where(counted, -picked, 0), shares.sum()
