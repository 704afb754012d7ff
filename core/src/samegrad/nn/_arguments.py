"""Check the arguments that many layers share."""

from typing import Any

from .._arrays import layouts
from .._autograd.linear import as_dtype
from .._autograd.tensor import Tensor
from .._functions.operands import number
from .._functions.settings import count
from ..contract.errors import InvalidValueError


class UnsupportedError(InvalidValueError, NotImplementedError):
    """An argument of PyTorch's has a value that samegrad does not implement."""


def refuse(name: str, value: object, default: object, advice: str) -> None:
    """Raise unless the argument has its default, so that it is never ignored."""
    if value is not default and value != default:
        raise UnsupportedError(f"{name}={value!r} is not supported; {advice}")


def per_axis(value: Any, axes: int, what: str, least: int = 1) -> tuple[int, ...]:
    """One integer for each spatial axis, from that many or from one for all."""
    values = layouts.integers(value, what)
    if len(values) not in (1, axes):
        raise InvalidValueError(f"{what} needs one integer{f' or {axes}' if axes > 1 else ''}, not {value!r}")
    return tuple([count(each, what, least) for each in values]) * (axes // len(values))


def fraction(value: Any, what: str) -> float:
    checked = float(number(value, what))
    if not 0 <= checked <= 1:
        raise InvalidValueError(f"{what} must be from 0 to 1, not {value}")
    return checked


def not_negative(value: Any, what: str) -> float:
    checked = float(number(value, what))
    if not checked >= 0:
        raise InvalidValueError(f"{what} must be at least 0, not {value}")
    return checked


def batched(x: Tensor, axes: int, name: str) -> Tensor:
    """An input with that many spatial axes, with an axis for the batch if it is one sample."""
    if x.ndim not in (axes + 1, axes + 2):
        size = ("length", "height, width", "depth, height, width")[axes - 1]
        raise InvalidValueError(f"{name} needs an input (batch, channels, {size}) or (channels, {size}), not {x.shape}")
    return x if x.ndim == axes + 2 else x[None]


def like_input(given: Tensor, y: Tensor) -> Tensor:
    """A batched result in the dtype of the input, and without the batch if that had none."""
    return as_dtype(y if y.ndim == given.ndim else y[0], given.dtype)
