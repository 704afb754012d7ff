"""The tensor: an array and its place on the tape."""

from __future__ import annotations

import math
import weakref
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arrays import dispatch
from .._arrays.array import Array
from .._arrays.interception import interceptor
from .._arrays.promotion import check_cast
from .._devices.device import Device
from ..contract import DType, Layout, Shape, dtypes
from ..contract.errors import InvalidTypeError, InvalidValueError, NumberOverflowError
from .tape import Dead, Leaf, Node

if TYPE_CHECKING:
    from .signatures import TensorMethods
else:
    TensorMethods = object

_CHANGED_THROUGH_ALIAS = (
    "a recorded tensor was changed in place through another tensor that shares its memory but not its tape "
    "(made by detach(), attach_grad() or a transform), and was used afterwards; change a copy instead"
)


class Window(NamedTuple):
    """Where a view lies in its root, as if the root were dense.

    A view has no node. It takes one from its root at each use, so it is never out of date. `via` lists the views
    in between, with their own layouts, because any of them may yet become a leaf.
    """

    root: Tensor
    layout: Layout
    via: tuple[tuple[weakref.ref[Tensor], Layout], ...] = ()


class Tensor(TensorMethods):
    """An n-dimensional array on one device. Make one with `samegrad.asarray` or another creation function.

    >>> sg.asarray([[1.0, 2.0], [3.0, 4.0]], device="cpu").T
    Tensor([[1., 3.],
            [2., 4.]], dtype=float32, device='cpu:0')
    """

    __slots__ = ("__weakref__", "_array", "_node", "_window")
    __array_ufunc__ = None  # so that NumPy's operators leave mixed operands to ours

    _array: Array
    _node: Node | None
    _window: Window | None

    def __init__(self, *arguments: object, **keywords: object) -> None:
        raise InvalidTypeError("make a tensor with samegrad.asarray(values), not with Tensor(values)")

    @property
    def shape(self) -> Shape:
        return self._array.spec.shape

    @property
    def ndim(self) -> int:
        return len(self._array.spec.shape)

    @property
    def size(self) -> int:
        return self._array.spec.size

    @property
    def dtype(self) -> DType:
        return self._array.spec.dtype

    @property
    def device(self) -> Device:
        return self._array.spec.device

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def numpy(self) -> NDArray[Any]:
        """A copy of the values on the host."""
        return dispatch.to_host(self._array)

    def tolist(self) -> Any:
        """The values as nested lists of Python numbers."""
        return self.numpy().tolist()

    def item(self) -> Any:
        """The one value as a Python number."""
        if self.size != 1:
            raise InvalidValueError(f"only a tensor of one element is a number, and this has shape {self.shape}")
        return self.numpy().item()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise InvalidValueError("a tensor cannot become a NumPy array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __bool__(self) -> bool:
        if self.size != 1:
            raise InvalidValueError(f"the truth of a tensor of shape {self.shape} is ambiguous; use .any() or .all()")
        return bool(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __float__(self) -> float:
        check_cast(self.dtype, dtypes.float64)
        return float(self.item())

    def __int__(self) -> int:
        check_cast(self.dtype, dtypes.int64)
        value = self.item()
        if not math.isfinite(value):
            raise (InvalidValueError if math.isnan(value) else NumberOverflowError)(f"{value} is not an integer")
        return int(value)

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise InvalidTypeError(f"a {self.dtype} tensor of shape {self.shape} cannot be used as an integer")
        return int(self.item())

    def __len__(self) -> int:
        if not self.ndim:
            raise InvalidTypeError("a 0-d tensor has no length")
        return self.shape[0]

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)

    def __repr__(self) -> str:
        facts = [f"dtype={self.dtype}", f"device='{self.device}'"]
        if isinstance(self._node, Leaf):
            facts.append(f"grad_req={self._node.req!r}")
        traced = interceptor.get() is not None or self._array.handle is None
        if traced or not 0 < self.size <= np.get_printoptions()["threshold"]:
            facts.insert(0, f"shape={self.shape}")
        values = "<traced>" if traced else np.array2string(self.numpy(), separator=", ", prefix="Tensor(")
        return f"Tensor({values}, {', '.join(facts)})"

    def _before_write(self) -> None:
        """Watches its own storage, once another root can write to it."""
        node = self._node
        if node is not None and node.parents:
            self._node = Dead(_CHANGED_THROUGH_ALIAS, node.serial)


Tensor.__module__ = "samegrad"

_new = object.__new__


def wrap(array: Array, node: Node | None = None) -> Tensor:
    """A root tensor over an array."""
    tensor = _new(Tensor)
    tensor._array = array
    tensor._node = node
    tensor._window = None
    return tensor


def checked_tensor(value: object, what: str) -> Tensor:
    if not isinstance(value, Tensor):
        raise InvalidTypeError(f"{what} must be a tensor, not {type(value).__name__}; convert it with samegrad.asarray")
    return value
