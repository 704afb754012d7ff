"""What the layers with parameters of their own share."""

import math
from contextvars import ContextVar
from typing import Any, TypeVar

from ..._arrays.promotion import DTypeLike
from ..._autograd.tensor import Tensor
from ..._devices.selection import DeviceLike
from ..._functions.creation import zeros
from ...contract import Shape
from .. import init
from .module import Module
from .parameter import Parameter

_M = TypeVar("_M", bound=Module)

_skipping = ContextVar("samegrad_skipping_init", default=False)


class Weighted(Module):
    """Its constructor calls `_create` with the shapes of its parameters, and then `_initialize`."""

    weight: Any
    bias: Any

    def reset_parameters(self) -> None:
        """Give the parameters new initial values."""
        fill_evenly(self.weight, self.bias, fan=math.prod(self.weight.shape[1:]))

    def _create(self, device: DeviceLike, dtype: DTypeLike | None, **shapes: Shape | None) -> None:
        for name, shape in shapes.items():
            self.register_parameter(name, None if shape is None else Parameter(zeros(shape, dtype, device=device)))

    def _initialize(self) -> None:
        if not _skipping.get():
            self.reset_parameters()


def fill_evenly(*tensors: Tensor | None, fan: int) -> None:
    """PyTorch's default for a layer whose outputs each read `fan` inputs."""
    bound = fan**-0.5 if fan else 0
    for x in tensors:
        if x is not None:
            init.uniform_(x, -bound, bound)


def skip_init(module_cls: type[_M], *args: Any, **kwargs: Any) -> _M:
    """Construct a module whose layers leave their parameters zero, to save time when they will be loaded.

    >>> sg.nn.utils.skip_init(sg.nn.Linear, 2, 1).weight.tolist()
    [[0.0, 0.0]]
    """
    token = _skipping.set(True)
    try:
        return module_cls(*args, **kwargs)
    finally:
        _skipping.reset(token)
