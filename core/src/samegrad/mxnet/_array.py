"""MXNet's array, which is a dense samegrad tensor with a context. `ndarray/_methods.py` adds the operators."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray as HostArray

import samegrad as sg
from samegrad import Tensor

from ..contract.dtypes import BASIC_DTYPES
from ._errors import MXNetTypeError, MXNetValueError, translating
from ._params import array_in_pickle
from ._unsupported import NamesWhatItLacks, unsupported
from .context import Context, checked_context, context_of, device_of


class NDArray(NamesWhatItLacks):
    """An array on one context. Make one with `mx.nd.array` or another creation function.

    >>> (2 * mx.nd.array([1, 5]))[1].asnumpy()
    array([10.], dtype=float32)
    """

    __slots__ = ("__weakref__", "_context", "_tensor")
    __module__ = "samegrad.mxnet.ndarray"
    __array_priority__ = 1000.0  # so that NumPy's operators leave mixed operands to ours

    _flavours: ClassVar[dict[str, type[NDArray]]] = {}
    _tensor: Tensor
    _context: Context
    stype = "default"
    writable = True

    def __init__(self, *arguments: object, **keywords: object) -> None:
        if len(arguments) != 1 or arguments[0] is not None:  # which is how MXNet's pickles begin one
            raise MXNetTypeError("make an array with mx.nd.array(values) or mx.np.array(values), not with its class")

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...  # a method for each operator
        def __neg__(self) -> Self: ...
        def __add__(self, other: Any) -> Self: ...

        __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __mod__ = __add__
        __pow__ = __rpow__ = __lt__ = __le__ = __gt__ = __ge__ = __add__

    @classmethod
    def _of(cls, tensor: Tensor, context: Context) -> Self:
        array = object.__new__(cls)
        array._tensor, array._context = tensor, context
        return array

    def _like(self, tensor: Tensor) -> Self:
        return self._of(tensor, self._context)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._tensor.shape

    @property
    def ndim(self) -> int:
        return self._tensor.ndim

    @property
    def size(self) -> int:
        return self._tensor.size

    @property
    def dtype(self) -> Any:
        """A NumPy type, such as `numpy.float32`."""
        return self._tensor.dtype.type

    @property
    def context(self) -> Context:
        return self._context

    ctx = context

    @property
    def grad(self) -> Any:
        """The gradient's one buffer, or None without a request."""
        grad = self._tensor.grad
        return None if grad is None else self._like(grad)

    @translating
    def attach_grad(self, grad_req: Any = "write", stype: str | None = None) -> None:
        """Ask for this array's gradient, which starts as zeros and is dense for every `stype`."""
        self._tensor.attach_grad(grad_req)

    @translating
    def backward(self, out_grad: NDArray | None = None, retain_graph: bool = False, train_mode: bool = True) -> None:
        """See `mx.autograd.backward`."""
        self._tensor.backward(head_gradient(out_grad, self._tensor), bool(retain_graph))

    def detach(self) -> Self:
        """An array that shares this one's memory but was computed from nothing."""
        return self._like(self._tensor.detach())

    @translating
    def asnumpy(self) -> HostArray[Any]:
        """A copy of the values."""
        return self._tensor.numpy()

    def asscalar(self) -> Any:
        """The one value, as a NumPy scalar."""
        if self.size != 1:
            raise MXNetValueError(f"only an array of one element is a scalar, and this has shape {self.shape}")
        return self.asnumpy().reshape(())[()]

    @translating
    def astype(self, dtype: Any, copy: bool = True) -> Self:
        return self if not copy and dtype_of(dtype) == self.dtype else self._like(self._tensor.astype(dtype_of(dtype)))

    @translating
    def copy(self) -> Self:
        return self._like(self._tensor.copy())

    @translating
    def copyto(self, other: NDArray | Context) -> NDArray:
        """A copy on a context, or another array of this shape after the values have been written to it."""
        if isinstance(other, Context):
            return self._of(sg.asarray(self._tensor, device=device_of(other), copy=True), other)
        target = unwrap(other, "the target of copyto, if not a context,")
        if target.shape != self.shape:
            raise MXNetValueError(f"cannot copy an array of shape {self.shape} to one of shape {target.shape}")
        target[...] = tensor_from(self, other._context, target.dtype)
        return other

    def as_in_context(self, context: Context) -> NDArray:
        """The array itself if it is on that context, or else a copy there."""
        return self if checked_context(context) == self._context else self.copyto(checked_context(context))

    def as_nd_ndarray(self) -> NDArray:
        """The same array with the behaviour of `mx.nd`."""
        return NDArray._of(self._tensor, self._context)

    def as_np_ndarray(self) -> NDArray:
        """The same array with the behaviour of `mx.np`."""
        return self._flavours["np"]._of(self._tensor, self._context)

    def tostype(self, stype: str) -> Self:
        check_dense(stype)
        return self.copy()

    @translating
    def wait_to_read(self) -> None:
        sg.synchronize(self._tensor.device)

    @translating
    def __getitem__(self, key: Any) -> Self:
        """A view where the selection is contiguous, and otherwise a copy."""
        return self._selected(dense(self._tensor[self._key(key)]))

    @translating
    def __setitem__(self, key: Any, value: Any) -> None:
        self._tensor[self._key(key)] = tensor_from(value, self._context, self._tensor.dtype)

    def _selected(self, part: Tensor) -> Self:
        return self._like(part if part.ndim else part.reshape(1))

    def _key(self, key: Any) -> Any:
        if isinstance(key, tuple):
            return tuple([self._key(list(each) if isinstance(each, tuple) else each) for each in key])
        if not isinstance(key, NDArray | np.ndarray | list | range):
            return key
        indices = tensor_from(key, self._context)
        return indices if indices.dtype.kind != "f" else as_indices(indices)

    def __len__(self) -> int:
        return len(self._tensor)

    def __iter__(self) -> Iterator[Self]:
        return (self[at] for at in range(len(self)))

    def __bool__(self) -> bool:
        if self.size > 1:
            raise MXNetValueError(f"the truth of an array of shape {self.shape} is ambiguous")
        return bool(self.size and self.asscalar())

    def __float__(self) -> float:
        return float(self.asscalar())

    def __int__(self) -> int:
        return int(self.asscalar())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray[Any]:
        return self._tensor.__array__(dtype, copy)

    def __dlpack__(self, **keywords: Any) -> Any:
        return self._tensor.__dlpack__(**keywords)

    def __dlpack_device__(self) -> Any:
        return self._tensor.__dlpack_device__()

    def __repr__(self) -> str:
        return f"\n{self.asnumpy()}\n<NDArray {'x'.join(map(str, self.shape))} @{self._context}>"

    def __getstate__(self) -> dict[str, Any]:
        """As in MXNet, a copy or a pickle has the values and the context, but no gradient."""
        return {"values": self.asnumpy(), "context": self._context}

    @translating
    def __setstate__(self, state: dict[str, Any]) -> None:
        if "handle" in state:  # MXNet pickled it
            state = {"values": array_in_pickle(state["handle"]), "context": Context("cpu")}
        self._tensor, self._context = tensor_from(state["values"], state["context"]), state["context"]


def wrap(tensor: Tensor, context: Context | None = None) -> NDArray:
    """The array of a dense tensor, which it shares."""
    return NDArray._of(tensor, context or context_of(tensor.device))


def unwrap(array: object, what: str = "an argument") -> Tensor:
    if not isinstance(array, NDArray):
        raise MXNetTypeError(f"{what} must be an NDArray, not {type(array).__name__}; convert it with mx.nd.array")
    return array._tensor


def dense(tensor: Tensor) -> Tensor:
    """MXNet has no strides, so `reshape` always gives a view and every array can be written to."""
    return tensor if tensor._array.layout.is_dense else tensor.copy()


def fresh(tensor: Tensor, others: Iterable[Tensor]) -> Tensor:
    """The result of an operator: dense, and in memory that none of the others has."""
    storage = tensor._array.storage
    return tensor.copy() if any(storage is other._array.storage for other in others) else dense(tensor)


def tensor_from(values: Any, context: Context | None, dtype: Any = None) -> Tensor:
    """An array, a tensor, a NumPy array, lists or a number on that context. It may be the array's own tensor."""
    return sg.asarray(_bare(values), dtype, device=device_of(context))


def as_indices(x: Tensor) -> Tensor:
    return x.astype(sg.int64 if sg.int64 in x.device.info.dtypes else sg.int32, copy=False)


def head_gradient(grad: object, head: Tensor) -> Tensor | None:
    return None if grad is None else unwrap(grad, "a head gradient").to_device(head.device)


def dtype_of(dtype: Any, default: Any = sg.float32) -> np.dtype[Any]:
    with contextlib.suppress(TypeError, ValueError):
        return BASIC_DTYPES[BASIC_DTYPES.index(np.dtype(default if dtype is None else dtype).newbyteorder("="))]
    raise unsupported(f"the dtype {dtype!r}")


def check_dense(stype: str | None) -> None:
    if stype not in (None, "default"):
        raise unsupported(f"the storage type {stype!r}", "use a dense array")


def _bare(values: Any, depth: int = 0) -> Any:
    if isinstance(values, NDArray):
        return values._tensor
    if isinstance(values, list | tuple) and depth <= 32 and not set(map(type, values)) <= {int, float, bool}:
        return [_bare(each, depth + 1) for each in values]
    return _bare(values.tolist(), depth + 1) if _holds_objects(values) and depth <= 32 else values


def _holds_objects(values: object) -> bool:
    return isinstance(values, np.ndarray) and values.dtype == object
