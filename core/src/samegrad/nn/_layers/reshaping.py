"""The layers that change no value."""

import math
from typing import Any

from ..._arrays import layouts
from ..._arrays.layouts import ShapeLike
from ..._autograd.tensor import Tensor, checked_tensor
from ...contract.errors import InvalidValueError
from .module import Module


class Identity(Module):
    """Returns its input. It takes any arguments, so that it can stand in for another layer.

    >>> sg.nn.Identity(64)(sg.ones(1)).tolist()
    [1.0]
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def forward(self, input: Any) -> Any:
        return input


class Flatten(Module):
    """Makes one axis of those from `start_dim` to `end_dim`.

    >>> sg.nn.Flatten()(sg.ones((8, 3, 4))).shape
    (8, 12)
    """

    _layer_settings = ("start_dim", "end_dim")

    def __init__(self, start_dim: int = 1, end_dim: int = -1) -> None:
        self.start_dim, self.end_dim = start_dim, end_dim

    def forward(self, input: Tensor) -> Tensor:
        shape = checked_tensor(input, "the input").shape or (1,)
        first, last = (layouts.checked_axis(axis, len(shape)) for axis in (self.start_dim, self.end_dim))
        if first > last:
            raise InvalidValueError(f"start_dim {self.start_dim} is after end_dim {self.end_dim} in the shape {shape}")
        return input.reshape((*shape[:first], math.prod(shape[first : last + 1]), *shape[last + 1 :]))


class Unflatten(Module):
    """Makes several axes of one. One of their lengths may be -1.

    >>> sg.nn.Unflatten(1, (3, -1))(sg.ones((8, 12))).shape
    (8, 3, 4)
    """

    _layer_settings = ("dim", "unflattened_size")

    def __init__(self, dim: int, unflattened_size: ShapeLike) -> None:
        self.dim, self.unflattened_size = dim, layouts.integers(unflattened_size, "unflattened_size")

    def forward(self, input: Tensor) -> Tensor:
        shape = checked_tensor(input, "the input").shape
        axis = layouts.checked_axis(self.dim, len(shape))
        parts = layouts.inferred_shape(self.unflattened_size, shape[axis : axis + 1])
        return input.reshape((*shape[:axis], *parts, *shape[axis + 1 :]))
