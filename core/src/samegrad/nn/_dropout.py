"""Dropout."""

from .. import random
from .._autograd.tensor import Tensor
from .._devices.device import Device
from .._functions.choosing import where
from .._functions.operands import FLOATS, single
from ..contract import Shape
from ..contract.errors import InvalidValueError
from ._activations import stored
from ._arguments import fraction


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """In training, zero each element with probability `p` and divide the others by `1 - p`.

    >>> sorted(set(F.dropout(sg.ones(100)).tolist()))
    [0.0, 2.0]
    """
    return _dropout(input, 0, p, training, inplace)


def dropout1d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels of `(batch, channels, length)` or `(channels, length)`.

    >>> F.dropout1d(sg.ones((1, 8, 3))).var(axis=2).max().item()
    0.0
    """
    return _dropout(input, 1, p, training, inplace)


def dropout2d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """`dropout` of whole channels of `(batch, channels, height, width)`.

    >>> F.dropout2d(sg.ones((1, 8, 3, 3))).var(axis=(2, 3)).max().item()
    0.0
    """
    return _dropout(input, 2, p, training, inplace)


def survivors(shape: Shape, p: float, device: Device) -> Tensor:
    """A mask that is false with probability `p`. It is the same for every dtype and device."""
    return random.bernoulli(shape, p=1 - p, device=device)


def thinned(x: Tensor, mask: Tensor, p: float) -> Tensor:
    return where(mask, x * (1 / (1 - p) if p < 1 else 0.0), 0)


def _dropout(input: Tensor, spatial: int, p: float, training: bool, inplace: bool) -> Tensor:
    x, p = single("apply dropout to", input), fraction(p, "the probability of dropout")
    # With three axes, PyTorch's dropout2d warns and takes them for a batch; neither reading is safe.
    if spatial and x.ndim not in ((2, 3) if spatial == 1 else (4,)):
        wanted = "(batch, channels, length) or (channels, length)" if spatial == 1 else "(batch, channels, h, w)"
        raise InvalidValueError(f"dropout{spatial}d needs an input {wanted}, not {x.shape}")
    if not training or not p:
        return x
    mask = survivors(x.shape[: x.ndim - spatial] + (1,) * spatial, p, x.device)
    return stored(thinned(single("apply dropout to", x, FLOATS), mask, p), input, inplace)
