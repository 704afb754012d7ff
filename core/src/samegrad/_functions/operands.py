"""Bring the operands of a function to one device, dtype and shape."""

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._arrays import layouts, promotion
from .._arrays.array import Scalar, Spec, require_dtype, spec_of
from .._autograd import linear, views
from .._autograd.tensor import Tensor, checked_tensor
from .._devices import selection
from .._devices.device import Device
from ..contract import DType, Shape, dtypes
from ..contract.errors import DeviceError, InvalidTypeError, InvalidValueError
from .conversion import from_data

Operand: TypeAlias = Tensor | complex | np.generic | NDArray[Any]

ORDERED, NUMBERS, INTEGERS, BITS, FLOATS = "biuf", "iuf", "iu", "biu", "f"
"""The kinds of real dtype that a function takes. For `FLOATS`, booleans and integers are cast to float32."""

ANY, ARITHMETIC, INEXACT = f"{ORDERED}c", f"{NUMBERS}c", f"{FLOATS}c"
"""The same, and complex dtypes too."""


def unify(action: str, *operands: Operand, kinds: str = ANY) -> list[Tensor]:
    """The operands with one spec. `action` completes "cannot ..." in an error."""
    first, last = operands[0], operands[-1]
    if type(last) in (float, int) and isinstance(first, Tensor) and len(operands) == 2 and "f" in kinds:
        spec = first._array.spec
        if spec.dtype.kind == "f":  # the commonest mix, for which there is nothing to work out
            return [first, linear.constant(last, spec)]  # type: ignore[arg-type]
    if _are_alike(operands, kinds):
        shape = common_shape(action, operands)  # type: ignore[arg-type]
        return [views.broadcast(x, shape) for x in operands]  # type: ignore[arg-type]
    device, values = placed(action, operands)
    return conformed(values, spec_of(device, common_dtype(action, values, device, kinds), common_shape(action, values)))


def _are_alike(operands: Sequence[Any], kinds: str) -> bool:
    """Whether all are tensors on one device with one dtype of those kinds, so that there is nothing to promote."""
    if not operands or not isinstance(operands[0], Tensor):
        return False
    first = operands[0]._array.spec
    for x in operands:
        if (
            not isinstance(x, Tensor)
            or (spec := x._array.spec).dtype is not first.dtype
            or spec.device is not first.device
        ):
            return False
    return first.dtype.kind in kinds


def single(action: str, x: Operand, kinds: str = ANY) -> Tensor:
    """The one operand of a function, in a dtype that the function takes."""
    if isinstance(x, Tensor) and x._array.spec.dtype.kind in kinds:
        return x
    return unify(action, checked_tensor(x, "the argument") if is_scalar(x) else x, kinds=kinds)[0]


def is_number(value: object) -> bool:
    return isinstance(value, int | float | np.bool_ | np.integer | np.floating)


def is_scalar(value: object) -> bool:
    return isinstance(value, int | float | complex | np.bool_ | np.number)


def scalar(value: Any, what: str) -> complex:
    """`number`, or a complex one."""
    return complex(value) if isinstance(value, complex | np.complexfloating) else number(value, what)


def number(value: Any, what: str) -> Scalar:
    """A Python or NumPy number as a plain Python one."""
    if not is_number(value):
        raise InvalidTypeError(f"{what} must be a real number, not {type(value).__name__}")
    if isinstance(value, bool | np.bool_):
        return bool(value)
    return float(value) if isinstance(value, float | np.floating) else int(value)


def placed(action: str, operands: Sequence[Any]) -> tuple[Device, list[Tensor | complex]]:
    """The device of the tensors, and each operand as a Python number or a tensor on it."""
    found = list(dict.fromkeys([x._array.spec.device for x in operands if isinstance(x, Tensor)]))
    if len(found) > 1:
        raise DeviceError(f"cannot {action} tensors on {found[0]} and {found[1]}; move one with .to_device()")
    device = found[0] if found else selection.device()
    values: list[Tensor | complex] = []
    for x in operands:
        if isinstance(x, Tensor):
            values.append(x)
        elif is_number(x):
            values.append(number(x, "an operand"))
        elif is_scalar(x):
            values.append(complex(x))
        elif isinstance(x, np.ndarray | list | tuple):
            values.append(from_data(x, None, device))
        else:
            raise InvalidTypeError(f"cannot {action} a {type(x).__name__}; an operand is a tensor or a number")
    return device, values


def common_dtype(action: str, values: Sequence[Tensor | complex], device: Device, kinds: str = ANY) -> DType:
    dtype = functools.reduce(promotion.promote, [x.dtype for x in values if isinstance(x, Tensor)], dtypes.bool_)
    for x in values:
        if not isinstance(x, Tensor):
            dtype = promotion.promote_with_scalar(dtype, x, device)
    if dtype.kind not in kinds:
        if dtype.kind == "c":
            raise InvalidTypeError(f"cannot {action} {dtype} values; take samegrad.real or abs of them")
        if kinds not in (FLOATS, INEXACT):
            raise InvalidTypeError(f"cannot {action} {dtype} values; cast them with .astype()")
        dtype = dtypes.float32
    require_dtype(device, dtype, f"{action} values of")
    return dtype


def common_shape(action: str, values: Sequence[Tensor | complex]) -> Shape:
    shapes = [x._array.spec.shape for x in values if isinstance(x, Tensor)]
    shape = shapes[0] if len(shapes) == 1 else layouts.broadcast_shapes(shapes)
    if shape is None:
        listed = " and ".join(map(str, shapes))
        raise InvalidValueError(f"cannot {action} tensors of shapes {listed}, which do not broadcast")
    return shape


def conformed(values: Sequence[Tensor | complex], spec: Spec) -> list[Tensor]:
    return [
        views.broadcast(linear.as_dtype(x, spec.dtype), spec.shape)
        if isinstance(x, Tensor)
        else linear.constant(x, spec)
        for x in values
    ]


def promoted(action: str, operands: Sequence[Any], kinds: str = ANY) -> list[Tensor]:
    """Tensors on one device in one dtype, each with its own shape."""
    if _are_alike(operands, kinds):
        return list(operands)
    device, values = placed(action, operands)
    tensors = [checked_tensor(x, f"an operand to {action}") for x in values]
    dtype = common_dtype(action, tensors, device, kinds)
    return [linear.as_dtype(x, dtype) for x in tensors]


def as_tensors(action: str, operands: Sequence[Any], kinds: str = ANY) -> list[Tensor]:
    """As `promoted`, where an operand may also be a number. The results must not reach a user."""
    device, values = placed(action, operands)
    spec = spec_of(device, common_dtype(action, values, device, kinds), ())
    return [linear.as_dtype(x, spec.dtype) if isinstance(x, Tensor) else linear.constant(x, spec) for x in values]


def widened(x: Tensor) -> Tensor:
    """`x` in the dtype that a function of many steps is computed in."""
    return linear.as_dtype(x, dtypes.float32) if x.dtype == dtypes.float16 else x
