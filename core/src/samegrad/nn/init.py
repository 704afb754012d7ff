"""Fill tensors in place with initial values, as PyTorch's functions of these names do. Nothing is recorded."""

import math
from collections.abc import Callable

import numpy as np

from .. import random
from .._autograd.tape import pause
from .._autograd.tensor import Tensor, checked_tensor
from .._functions.conversion import asarray
from .._functions.operands import number
from .._functions.settings import one_of
from ..contract import Shape
from ..contract.errors import InvalidTypeError, InvalidValueError
from ._arguments import refuse

__all__ = [
    "calculate_gain",
    "constant_",
    "eye_",
    "kaiming_normal_",
    "kaiming_uniform_",
    "normal_",
    "ones_",
    "orthogonal_",
    "trunc_normal_",
    "uniform_",
    "xavier_normal_",
    "xavier_uniform_",
    "zeros_",
]

# A draw needs several times the memory of its result, so a large tensor is filled in parts of about this size.
_PART = 1 << 18

_LINEAR = ("linear", "conv1d", "conv2d", "conv3d", "conv_transpose1d", "conv_transpose2d", "conv_transpose3d")
_GAINS = {**dict.fromkeys(_LINEAR, 1.0), "sigmoid": 1.0, "tanh": 5 / 3, "relu": math.sqrt(2), "selu": 0.75}


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """The factor that makes up for what an activation takes from the variance. `param` is the slope of "leaky_relu".

    >>> sg.nn.init.calculate_gain("leaky_relu", 1)
    1.0
    """
    if one_of(nonlinearity, [*_GAINS, "leaky_relu"], "nonlinearity") in _GAINS:
        return _GAINS[nonlinearity]
    return math.sqrt(2 / (1 + (0.01 if param is None else number(param, "the slope")) ** 2))


def constant_(tensor: Tensor, val: float) -> Tensor:
    """One value everywhere.

    >>> sg.nn.init.constant_(sg.empty(2), 7).tolist()
    [7.0, 7.0]
    """
    with pause():
        checked_tensor(tensor, "what is initialized")[...] = number(val, "the value")
    return tensor


def zeros_(tensor: Tensor) -> Tensor:
    """Zeros.

    >>> sg.nn.init.zeros_(sg.empty(2)).tolist()
    [0.0, 0.0]
    """
    return constant_(tensor, 0)


def ones_(tensor: Tensor) -> Tensor:
    """Ones.

    >>> sg.nn.init.ones_(sg.empty(2)).tolist()
    [1.0, 1.0]
    """
    return constant_(tensor, 1)


def eye_(tensor: Tensor) -> Tensor:
    """A matrix with ones on its diagonal.

    >>> sg.nn.init.eye_(sg.empty((1, 2))).tolist()
    [[1.0, 0.0]]
    """
    if checked_tensor(tensor, "what is initialized").ndim != 2:
        raise InvalidValueError(f"eye_ needs a matrix, not the shape {tensor.shape}")
    with pause():
        tensor[...] = np.eye(*tensor.shape, dtype=bool)
    return tensor


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: None = None) -> Tensor:
    """Values spread evenly from `a` to `b`.

    >>> bool((sg.nn.init.uniform_(sg.empty(9), 2, 3) >= 2).all())
    True
    """
    _refuse_generator(generator)
    return _drawn(tensor, lambda shape: random.uniform(shape, low=a, high=b, dtype=tensor.dtype, device=tensor.device))


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: None = None) -> Tensor:
    """Values from a normal distribution.

    >>> round(sg.nn.init.normal_(sg.empty(10_000), std=0.02).std().item(), 2)
    0.02
    """
    _refuse_generator(generator)
    return _drawn(
        tensor, lambda shape: random.normal(shape, mean=mean, std=std, dtype=tensor.dtype, device=tensor.device)
    )


def trunc_normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0, generator: None = None
) -> Tensor:
    """Values from the part of a normal distribution that lies from `a` to `b`. They are computed on the host.

    >>> bool((sg.nn.init.trunc_normal_(sg.empty(9), a=0) >= 0).all())
    True
    """
    _refuse_generator(generator)
    if not (number(std, "std") > 0 and number(a, "a") < number(b, "b") and math.isfinite(number(mean, "mean"))):
        raise InvalidValueError(f"trunc_normal_ needs std > 0, a < b and a finite mean, not {std}, {a}, {b} and {mean}")
    # The distribution function is tabulated around the densest point, as far as it has any weight, and inverted.
    low, high = (a - mean) / std, (b - mean) / std
    peak = min(max(0, low), high)
    reach = 40 / max(5, abs(peak))
    knots = np.linspace(max(low, peak - reach), min(high, peak + reach), 1 << 14)
    middles = (knots[1:] + knots[:-1]) / 2
    weights = np.cumulative_sum(np.exp((peak - middles) * (peak + middles) / 2), include_initial=True)

    def draw(shape: Shape) -> Tensor:
        units = random.uniform(shape, device=tensor.device).numpy().astype(np.float64) + 2.0**-25
        values = np.interp(units * weights[-1], weights, knots) * std + mean
        return asarray(np.asarray(values), tensor.dtype, device=tensor.device).clip(a, b)

    return _drawn(tensor, draw)


def xavier_uniform_(tensor: Tensor, gain: float = 1.0, generator: None = None) -> Tensor:
    """Uniform values with the variance `gain**2 * 2 / (fan_in + fan_out)`.

    >>> round(sg.nn.init.xavier_uniform_(sg.empty((100, 100))).std().item(), 2)
    0.1
    """
    _refuse_generator(generator)
    bound = math.sqrt(3) * _xavier(tensor, gain)
    return uniform_(tensor, -bound, bound)


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: None = None) -> Tensor:
    """Normal values with the variance `gain**2 * 2 / (fan_in + fan_out)`.

    >>> round(sg.nn.init.xavier_normal_(sg.empty((100, 100))).std().item(), 2)
    0.1
    """
    _refuse_generator(generator)
    return normal_(tensor, 0, _xavier(tensor, gain))


def kaiming_uniform_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu", generator: None = None
) -> Tensor:
    """Uniform values with the variance `calculate_gain(nonlinearity, a) ** 2 / fan`.

    >>> round(sg.nn.init.kaiming_uniform_(sg.empty((50, 200))).std().item(), 2)
    0.1
    """
    _refuse_generator(generator)
    bound = math.sqrt(3) * _kaiming(tensor, a, mode, nonlinearity)
    return uniform_(tensor, -bound, bound)


def kaiming_normal_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu", generator: None = None
) -> Tensor:
    """Normal values with the variance `calculate_gain(nonlinearity, a) ** 2 / fan`.

    >>> round(sg.nn.init.kaiming_normal_(sg.empty((50, 200))).std().item(), 2)
    0.1
    """
    _refuse_generator(generator)
    return normal_(tensor, 0, _kaiming(tensor, a, mode, nonlinearity))


def orthogonal_(tensor: Tensor, gain: float = 1, generator: None = None) -> Tensor:
    """Random orthonormal rows, or columns if those are fewer, times `gain`. They are computed on the host.

    The axes after the first count as one.

    >>> round((sg.nn.init.orthogonal_(sg.empty((3, 5))) ** 2).sum().item(), 3)
    3.0
    """
    _refuse_generator(generator)
    _fans(tensor)
    rows, columns = len(tensor), math.prod(tensor.shape[1:])
    noise = random.normal((max(rows, columns), min(rows, columns)), device=tensor.device)
    basis, triangle = np.linalg.qr(noise.numpy().astype(np.float64))
    basis = basis * np.copysign(1, np.diag(triangle)) * number(gain, "gain")  # which makes every basis as likely
    with pause():
        tensor[...] = (basis.T if rows < columns else basis).reshape(tensor.shape)
    return tensor


def _refuse_generator(generator: None) -> None:
    refuse("generator", generator, None, "there is one stream of random numbers, which samegrad.random.seed sets")


def _drawn(tensor: Tensor, draw: Callable[[Shape], Tensor]) -> Tensor:
    _check_floats(tensor)
    with pause():
        if tensor.size <= _PART:
            tensor[...] = draw(tensor.shape)
        elif rows := _PART * len(tensor) // tensor.size:
            for start in range(0, len(tensor), rows):
                _drawn(tensor[start : start + rows], draw)
        else:
            for row in tensor:
                _drawn(row, draw)
    return tensor


def _check_floats(tensor: Tensor) -> None:
    if checked_tensor(tensor, "what is initialized").dtype.kind != "f":
        raise InvalidTypeError(f"random initial values need a float tensor, not {tensor.dtype}")


def _fans(tensor: Tensor) -> tuple[int, int]:
    """How many inputs an output reads, and how many outputs an input feeds, for a weight `(outputs, inputs, ...)`."""
    _check_floats(tensor)
    if tensor.ndim < 2:
        raise InvalidValueError(f"this initialization needs a weight of 2 or more axes, not the shape {tensor.shape}")
    taps = math.prod(tensor.shape[2:])
    return max(tensor.shape[1] * taps, 1), max(tensor.shape[0] * taps, 1)


def _xavier(tensor: Tensor, gain: float) -> float:
    return number(gain, "gain") * math.sqrt(2 / sum(_fans(tensor)))


def _kaiming(tensor: Tensor, slope: float, mode: str, nonlinearity: str) -> float:
    fan = _fans(tensor)[one_of(mode, ("fan_in", "fan_out"), "mode") == "fan_out"]
    return calculate_gain(nonlinearity, slope) / math.sqrt(fan)
