"""The losses that compare an input and a target element by element. The two have one shape."""

from collections.abc import Sequence

from .._arrays import layouts
from .._arrays.array import Array
from .._autograd import views
from .._autograd.composite import composed
from .._autograd.fusing import elementwise_primitive
from .._autograd.linear import as_dtype
from .._autograd.tensor import Tensor, checked_tensor
from .._functions.arithmetic import log
from .._functions.choosing import clip, where
from .._functions.elementary import exp, log1p
from .._functions.operands import FLOATS, number, promoted, widened
from .._functions.settings import one_of
from ..contract import DType
from ..contract.errors import InvalidTypeError, InvalidValueError
from ..random import _require
from ._activations import logsigmoid
from ._arguments import not_negative
from ._steps import compute, update

_REDUCTIONS = ("mean", "sum", "none")
KL_REDUCTIONS = (*_REDUCTIONS, "batchmean")


def checked_reduction(
    reduction: str, size_average: bool | None = None, reduce: bool | None = None, choices: Sequence[str] = _REDUCTIONS
) -> str:
    """`size_average` and `reduce` are PyTorch's old way to name a reduction."""
    if size_average is None and reduce is None:
        return one_of(reduction, choices, "reduction")
    for name, value in (("size_average", size_average), ("reduce", reduce)):
        if not isinstance(value, int | None):
            raise InvalidTypeError(f"{name} must be True, False or None, not {value!r}; give reduction= by name")
    meant = "none" if reduce == 0 else "sum" if size_average == 0 else "mean"
    if one_of(reduction, choices, "reduction") not in ("mean", meant):
        raise InvalidValueError(f"size_average and reduce ask for {meant!r}, not {reduction!r}; give reduction alone")
    return meant


def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The squared differences. With a weight for each, the mean is over the weights.

    >>> F.mse_loss(sg.asarray([1.0, 3.0]), sg.zeros(2)).item()
    5.0
    """
    reduction = checked_reduction(reduction, size_average, reduce)
    dtype, x, y, weight = _operands("mse_loss", input, target, weight)
    return _reduced(composed(_squared_error, (x, y)), weight, reduction, dtype, over_weights=True)


def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The absolute differences. With a weight for each, the mean is over the weights.

    >>> F.l1_loss(sg.asarray([1.0, -3.0]), sg.zeros(2)).item()
    2.0
    """
    reduction = checked_reduction(reduction, size_average, reduce)
    dtype, x, y, weight = _operands("l1_loss", input, target, weight)
    return _reduced(composed(_absolute_error, (x, y)), weight, reduction, dtype, over_weights=True)


def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """`huber_loss` divided by its `delta`, which is `beta`. At 0 that is `l1_loss`.

    >>> F.smooth_l1_loss(sg.asarray([1.0, 3.0]), sg.zeros(2), reduction="none", beta=2).tolist()
    [0.25, 2.0]
    """
    reduction = checked_reduction(reduction, size_average, reduce)
    dtype, x, y, _ = _operands("smooth_l1_loss", input, target, None)
    beta = not_negative(beta, "beta")
    return _reduced(
        composed(_huber, (x, y), beta) / beta if beta else composed(_absolute_error, (x, y)), None, reduction, dtype
    )


def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0, weight: Tensor | None = None
) -> Tensor:
    """Half the squared difference up to a difference of `delta`, and a straight line from there on.

    >>> F.huber_loss(sg.asarray([1.0, 3.0]), sg.zeros(2), "none", delta=2).tolist()
    [0.5, 4.0]
    """
    reduction = checked_reduction(reduction)
    dtype, x, y, weight = _operands("huber_loss", input, target, weight)
    if not number(delta, "delta") > 0:
        raise InvalidValueError(f"delta must be above 0, not {delta}")
    return _reduced(composed(_huber, (x, y), float(delta)), weight, reduction, dtype)


def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The cross entropy of probabilities against targets from 0 to 1. No logarithm counts as less than -100.

    >>> round(F.binary_cross_entropy(sg.asarray([0.5]), sg.asarray([1.0])).item(), 3)
    0.693
    """
    reduction = checked_reduction(reduction, size_average, reduce)
    dtype, x, y, weight = _operands("binary_cross_entropy", input, target, weight)
    _require(
        ((x >= 0) & (x <= 1) & (y >= 0) & (y <= 1)).all()._array,
        "binary_cross_entropy needs an input and a target from 0 to 1; for logits use binary_cross_entropy_with_logits",
    )
    return _reduced(_binary_entropy(x, y), weight, reduction, dtype)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """`binary_cross_entropy` of `sigmoid(input)`, without its limits. `pos_weight` scales the positive part.

    >>> F.binary_cross_entropy_with_logits(sg.asarray([-1000.0]), sg.asarray([1.0])).item()
    1000.0
    """
    reduction = checked_reduction(reduction, size_average, reduce)
    dtype, x, y, weight = _operands("binary_cross_entropy_with_logits", input, target, weight)
    if pos_weight is None:
        return _reduced(composed(_logit_entropy, (x, y)), weight, reduction, dtype)
    return _reduced(_logit_entropy(x, y, _fitted(pos_weight, "pos_weight", x)), weight, reduction, dtype)


def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """`target * (log(target) - input)`. The reduction "batchmean", the sum over the batch size, is the divergence.

    >>> round(F.kl_div(sg.log(sg.asarray([[0.5, 0.5]])), sg.asarray([[1.0, 0.0]]), reduction="batchmean").item(), 3)
    0.693
    """
    reduction = checked_reduction(reduction, size_average, reduce, KL_REDUCTIONS)
    dtype, x, y, _ = _operands("kl_div", input, target, None)
    losses = exp(y) * (y - x) if log_target else y * (log(where(y == 0, 1, y)) - x)
    if reduction == "batchmean":
        return as_dtype(losses.sum() / (x.shape[0] if x.ndim else 1), dtype)
    return _reduced(losses, None, reduction, dtype)


def _squared_error(x: Tensor, y: Tensor) -> Tensor:
    return (x - y) ** 2


def _absolute_error(x: Tensor, y: Tensor) -> Tensor:
    return abs(x - y)


def _logit_entropy(x: Tensor, y: Tensor, pos_weight: Tensor | None = None) -> Tensor:
    return (y - 1) * logsigmoid(-x) - (y if pos_weight is None else y * pos_weight) * logsigmoid(x)


def _huber(x: Tensor, y: Tensor, delta: float) -> Tensor:
    difference = x - y
    near = clip(difference, -delta, delta)
    return near * (difference - near * 0.5)


def _binary_entropy_values(x: Array, y: Array) -> Array:
    of_one = update("maximum", compute("log", x), -100)
    of_zero = update("maximum", update("log1p", compute("negative", x)), -100)
    return update("subtract", update("multiply", of_zero, compute("subtract", y, 1)), update("multiply", of_one, y))


# The bounds are PyTorch's, which keep the gradient finite at 0 and 1.
_binary_entropy = elementwise_primitive(
    _binary_entropy_values,
    lambda g, x, y: g * (x - y) / clip(x * (1 - x), 1e-12),
    lambda g, x: g * (clip(log1p(-x), -100) - clip(log(x), -100)),
)


def _operands(
    name: str, input: Tensor, target: Tensor, weight: Tensor | None
) -> tuple[DType, Tensor, Tensor, Tensor | None]:
    """The result's dtype, and the operands in the dtype that it is computed in."""
    x, y = promoted("take the loss of", (input, target), FLOATS)
    if x.shape != y.shape:
        raise InvalidValueError(
            f"{name} needs an input and a target of one shape, not {x.shape} and {y.shape}; "
            "reshape one, or use samegrad.broadcast_to if that is what you mean"
        )
    wide = widened(x)
    return x.dtype, wide, widened(y), None if weight is None else _fitted(weight, "weight", wide)


def _fitted(weight: Tensor, name: str, x: Tensor) -> Tensor:
    if layouts.broadcast_shapes([checked_tensor(weight, name).shape, x.shape]) != x.shape:
        raise InvalidValueError(f"{name} of shape {weight.shape} does not broadcast to the input's {x.shape}")
    return views.broadcast(as_dtype(weight, x.dtype), x.shape)


def _reduced(losses: Tensor, weight: Tensor | None, reduction: str, dtype: DType, over_weights: bool = False) -> Tensor:
    losses = losses if weight is None else losses * weight
    if reduction != "none":
        count = weight.sum() if over_weights and weight is not None else losses.size
        losses = losses.sum() / count if reduction == "mean" else losses.sum()
    return as_dtype(losses, dtype)
