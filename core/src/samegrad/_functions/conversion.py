"""Make tensors from data, and move them between dtypes and devices."""

from collections import UserList, deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import dispatch, operations, promotion
from .._arrays.array import spec_of
from .._arrays.borrowing import borrow
from .._arrays.promotion import DTypeLike, checked_dtype
from .._autograd import joining, linear, views
from .._autograd.primitive import Primitive, unary
from .._autograd.tensor import Tensor, checked_tensor, wrap
from .._devices import selection
from .._devices.device import Device
from .._devices.selection import DeviceLike
from ..contract import DType, dtypes
from ..contract.errors import DeviceError, InvalidTypeError, InvalidValueError, NumberOverflowError, OutOfMemoryError
from ..kit import NumPyKernels

_moved = Primitive(
    lambda x, new, old: operations.to_device(x, new), lambda g, old: to_device(g, old), arguments="x new old"
)
_stopped = unary("copy", None)

_NESTING = (list, tuple, deque, UserList)


def asarray(
    obj: Any, /, dtype: DTypeLike | None = None, *, device: DeviceLike = None, copy: bool | None = None
) -> Tensor:
    """A tensor from numbers, nested lists, a NumPy array or tensors. Python floats give float32.

    A NumPy array keeps its dtype and is copied, unless `copy=False`. A tensor is returned itself where it can be.

    >>> sg.asarray([1.0, 2.0], device="cpu")
    Tensor([1., 2.], dtype=float32, device='cpu:0')
    """
    wanted = None if dtype is None else checked_dtype(dtype)
    if isinstance(obj, Tensor):
        result = astype(obj, wanted or obj.dtype, copy=bool(copy), device=device)
        if copy is False and result is not obj:
            raise InvalidValueError("another dtype or device needs a copy, but copy=False")
        return result
    if copy is False:
        if not isinstance(obj, np.ndarray) or (wanted is not None and wanted != obj.dtype):
            raise InvalidValueError("copy=False needs a tensor or a NumPy array that has the dtype already")
        return wrap(borrow(obj, selection.device(device)))
    return from_data(obj, wanted, None if device is None else selection.device(device), moves=device is not None)


def from_data(obj: Any, dtype: DType | None, device: Device | None, *, moves: bool = False) -> Tensor:
    """`asarray` of what is not a tensor itself. Tensors in it must be on the device, unless the user `moves` them."""
    samples = _samples(obj, 0)
    tensors = [leaf for leaf in samples.values() if isinstance(leaf, Tensor)]
    if not tensors:
        device = device or selection.device()
        host = _on_host(obj, dtype, device, samples)
        return wrap(dispatch.from_host(host, spec_of(device, checked_dtype(host.dtype), host.shape)))
    device = device or tensors[0].device
    for x in () if moves else tensors:
        if x.device is not device:
            raise DeviceError(f"cannot mix tensors on {device} and {x.device}; move one with .to_device()")
    return _assembled(obj, dtype, device, tensors[-1].dtype)


def astype(x: Tensor, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike = None) -> Tensor:
    """`x` in another dtype. Floats become integers toward zero, saturating, and NaN becomes 0.

    >>> sg.astype(sg.asarray([1.9, -1.9]), sg.int32).tolist()
    [1, -1]
    """
    checked_tensor(x, "the argument of astype")
    dtype, place = checked_dtype(dtype), x.device if device is None else selection.device(device)
    if dtype in x.device.info.dtypes:
        result = to_device(linear.as_dtype(x, dtype), place)
    else:
        result = linear.as_dtype(to_device(x, place), dtype)
    return linear.copy(x) if copy and result is x else result


def to_device(x: Tensor, device: DeviceLike, /, *, stream: Any = None) -> Tensor:
    """A copy on another device, through which gradients flow back; or the tensor itself if it is there already."""
    if stream is not None:
        raise InvalidValueError(f"each device orders its own work, so stream must be None, not {stream!r}")
    place = selection.device(device)
    return x if place is x.device else _moved(x, place, x.device)


def detach(x: Tensor) -> Tensor:
    """A tensor that shares this one's memory but was computed from nothing."""
    return views.alias(x)


def stop_gradient(x: Tensor, /) -> Tensor:
    """A copy of `x` whose derivative is zero: a leaf that is reached only through it gets a gradient of zero.

    >>> sg.grad(lambda x: x * sg.stop_gradient(x))(sg.asarray(3.0)).item()
    3.0
    """
    return _stopped(checked_tensor(x, "the argument of stop_gradient"))


def _samples(obj: Any, depth: int) -> dict[Any, Any]:
    """One leaf of the nested lists for each type; but for each dtype of NumPy's, and each device of ours."""
    if isinstance(obj, Tensor):  # or of a subclass
        return {obj.device: obj}
    if not isinstance(obj, _NESTING):
        return {(np.ndarray, obj.dtype) if isinstance(obj, np.ndarray | np.generic) else type(obj): obj}
    if depth > 32:
        raise InvalidValueError("a tensor can have at most 32 axes, and these lists are nested deeper")
    by_type = dict(zip(map(type, obj), obj, strict=True))
    if by_type.keys() <= {bool, int, float, complex}:
        return by_type
    return {key: leaf for item in obj for key, leaf in _samples(item, depth + 1).items()}


def _on_host(obj: Any, dtype: DType | None, device: Device, samples: dict[Any, Any]) -> NDArray[Any]:
    for leaf in samples.values():
        if leaf is None or isinstance(leaf, str):
            raise InvalidTypeError(f"cannot make a tensor of {leaf!r}, which is not a number")
    try:
        with np.errstate(all="ignore"):
            if samples.keys() <= {bool, int, float, range}:
                widest = 0.0 if float in samples or not samples else True if samples.keys() == {bool} else 0
                return np.asarray(obj, dtype or promotion.default_dtype(widest, device))
            host = np.asarray(obj)
    except OverflowError as error:
        raise NumberOverflowError(f"cannot make a tensor of these numbers: {error}") from None
    except MemoryError as error:
        raise OutOfMemoryError(f"cannot make a tensor of these values: {error}") from None
    except ValueError as error:
        raise InvalidValueError(f"cannot make a tensor of these values: {error}") from None
    if host.dtype.kind not in "biufc":
        raise InvalidTypeError(f"cannot make a tensor of a {type(obj).__name__} with NumPy's dtype {host.dtype}")
    for number, narrow in ((float, dtypes.float32), (complex, dtypes.complex64)):
        if dtype is None and host.dtype == number and number in samples and (np.ndarray, host.dtype) not in samples:
            dtype = narrow
    dtype = dtype or checked_dtype(host.dtype)
    promotion.check_cast(host.dtype, dtype)
    if host.dtype == dtype:
        return host
    dispatch.check_fits(spec_of(device, dtype, host.shape))
    cast = np.empty(host.shape, dtype)
    NumPyKernels().copy(host, cast)  # by the rules of astype
    return cast


def _assembled(obj: Any, dtype: DType | None, device: Device, beside: DType) -> Tensor:
    """Nested lists that hold tensors are stacked, so that no gradient is cut unseen."""
    if not isinstance(obj, _NESTING) or not obj:
        if dtype is None and isinstance(obj, int | float | complex) and not isinstance(obj, np.generic):
            dtype = promotion.promote_with_scalar(beside, obj, device)
        return asarray(obj, dtype, device=device)
    rows = [_assembled(item, dtype, device, beside) for item in obj]
    common = rows[0].dtype
    for row in rows:
        if row.shape != rows[0].shape:
            raise InvalidValueError(f"cannot make one tensor of items with shapes {rows[0].shape} and {row.shape}")
        common = promotion.promote(common, row.dtype)
    return joining.concatenate([linear.reshape(linear.as_dtype(row, common), (1, *row.shape)) for row in rows], 0)
