"""Normalization with a weight and a bias for each channel, which is axis 1."""

import math

from .._arrays.array import spec_of
from .._arrays.promotion import promote
from .._arrays.transaction import write_lock
from .._autograd.fusing import fused_primitive
from .._autograd.linear import as_dtype, constant, reshape
from .._autograd.tape import pause
from .._autograd.tensor import Tensor, checked_tensor
from .._functions.elementary import sqrt
from .._functions.operands import FLOATS, number, placed, promoted, widened
from .._functions.settings import count
from ..contract import Shape, dtypes
from ..contract.errors import InvalidTypeError, InvalidValueError
from ._arguments import not_negative
from ._standardizing import Standardizing
from ._steps import compute, update


def _channel_sums(x: Tensor) -> Tensor:
    return reshape(x.sum((0, *range(2, x.ndim))), (x.shape[1], *[1] * (x.ndim - 2)))


_rescaled = fused_primitive(
    lambda x, mean, factor, bias: update("add", update("multiply", compute("subtract", x, mean), factor), bias),
    lambda g, factor: g * factor,
    lambda g, factor: -_channel_sums(g) * factor,
    lambda g, x, mean: _channel_sums(g * (x - mean)),
    _channel_sums,
    arguments="x mean factor bias",
)


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float | Tensor = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Give each channel mean 0 and variance 1; then scale and shift it.

    In training it takes the statistics of the batch, and moves the running ones, if given, toward them in place.

    >>> mean, var = sg.zeros(1), sg.ones(1)
    >>> F.batch_norm(sg.asarray([[1.0], [3.0]]), mean, var, training=True, momentum=0.5, eps=0).tolist()
    [[-1.0], [1.0]]
    >>> mean.item(), var.item()
    (1.0, 1.5)
    """
    x, weight, bias = _with_affine("batch_norm", input, weight, bias)
    eps, channels = not_negative(eps, "eps"), x.shape[1]
    running = _running(x, running_mean, running_var)
    if not training:
        if not running:
            raise InvalidValueError("outside training, batch_norm needs running_mean and running_var")
        shape = (channels, *[1] * (x.ndim - 2))
        mean, variance = [as_dtype(each, weight.dtype) for each in running]
        factor = weight / sqrt(variance + eps)
        return as_dtype(_rescaled(widened(x), *[reshape(each, shape) for each in (mean, factor, bias)]), x.dtype)
    length = math.prod(x.shape[2:])
    samples = x.shape[0] * length
    if samples == 1:
        raise InvalidValueError(
            f"batch_norm needs more than 1 value per channel in training, and the input has shape {x.shape}; "
            "use a larger batch, or call .eval() on the model"
        )
    momentum = momentum if isinstance(momentum, Tensor) else number(momentum, "momentum")
    result, mean, variance = Standardizing((0, 2), eps)(
        reshape(widened(x), (x.shape[0], channels, length)), *_shaped((1, channels, 1), weight, bias)
    )
    if running and samples:
        with pause(), write_lock:
            news = _shaped((channels,), mean, variance * (samples / (samples - 1)))
            moved = [widened(old) * (1 - momentum) + new * momentum for old, new in zip(running, news, strict=True)]
            for old, new in zip(running, moved, strict=True):
                old[...] = new
    return as_dtype(reshape(result, x.shape), x.dtype)


def group_norm(
    input: Tensor, num_groups: int, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """Give each group of channels of each sample mean 0 and variance 1; then scale and shift each channel.

    >>> F.group_norm(sg.asarray([[1.0, 3.0, 20.0, 10.0]]), 2, eps=0).tolist()
    [[-1.0, 1.0, 1.0, -1.0]]
    """
    x, weight, bias = _with_affine("group_norm", input, weight, bias)
    groups = count(num_groups, "num_groups", least=1)
    width, rest = divmod(x.shape[1], groups)
    if rest:
        raise InvalidValueError(f"the {x.shape[1]} channels of the shape {x.shape} do not divide into {groups} groups")
    result, _, _ = Standardizing((2, 3), not_negative(eps, "eps"))(
        reshape(widened(x), (x.shape[0], groups, width, math.prod(x.shape[2:]))),
        *_shaped((1, groups, width, 1), weight, bias),
    )
    return as_dtype(reshape(result, x.shape), x.dtype)


def _with_affine(name: str, input: Tensor, weight: Tensor | None, bias: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
    """The promoted input, and a weight and a bias in the dtype that it is computed in."""
    given = {key: each for key, each in (("weight", weight), ("bias", bias)) if each is not None}
    x, *others = promoted("normalize", [input, *given.values()], FLOATS)
    if x.ndim < 2:
        raise InvalidValueError(f"{name} needs an input (batch, channels, ...), not {x.shape}")
    spec = spec_of(x.device, promote(x.dtype, dtypes.float32), x.shape[1:2])
    affine = {"weight": constant(1, spec), "bias": constant(0, spec)}
    for key, each in zip(given, others, strict=True):
        affine[key] = widened(_per_channel(each, key, x))
    return x, affine["weight"], affine["bias"]


def _running(x: Tensor, mean: Tensor | None, variance: Tensor | None) -> list[Tensor]:
    if mean is None and variance is None:
        return []
    if mean is None or variance is None:
        raise InvalidValueError("give both running_mean and running_var, or neither")
    running = [_per_channel(mean, "running_mean", x), _per_channel(variance, "running_var", x)]
    placed("normalize", [x, *running])
    if any(each.dtype.kind != "f" for each in running):
        raise InvalidTypeError(f"the running statistics must be floats, not {mean.dtype} and {variance.dtype}")
    return running


def _per_channel(values: Tensor, name: str, x: Tensor) -> Tensor:
    if checked_tensor(values, name).shape != x.shape[1:2]:
        raise InvalidValueError(f"{name} has shape {values.shape}, but the input {x.shape} has {x.shape[1]} channels")
    return values


def _shaped(shape: Shape, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    return reshape(first, shape), reshape(second, shape)
