"""Facts about dtypes, and the Array API's inspection of the namespace."""

import sys
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from .._arrays import layouts, promotion
from .._arrays.promotion import DTypeLike, checked_dtype
from .._autograd.tensor import Tensor
from .._devices import selection
from .._devices.device import Device
from .._devices.selection import DeviceLike
from ..contract import DType, dtypes
from ..contract.errors import InvalidTypeError, InvalidValueError
from .operands import is_scalar, scalar

__array_api_version__ = "2025.12"

_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", __array_api_version__)
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}

Kind = DTypeLike | tuple[DTypeLike, ...]


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


@dataclass(frozen=True)
class IntegerInfo:
    bits: int
    max: int
    min: int
    dtype: DType


def finfo(type: DTypeLike | Tensor, /) -> FloatInfo:
    """The `bits`, `eps`, `max`, `min` and `smallest_normal` of a float `dtype`, or of the parts of a complex one.

    >>> sg.finfo(sg.float16).max
    65504.0
    """
    info = np.finfo(_dtype_of_kind(type, "fc", "finfo"))
    return FloatInfo(
        info.bits, float(info.eps), float(info.max), float(info.min), float(info.smallest_normal), info.dtype
    )


def iinfo(type: DTypeLike | Tensor, /) -> IntegerInfo:
    """The `bits`, `max` and `min` of an integer `dtype`.

    >>> sg.iinfo(sg.int8).min
    -128
    """
    info = np.iinfo(_dtype_of_kind(type, "iu", "iinfo"))
    return IntegerInfo(info.bits, info.max, info.min, info.dtype)


def isdtype(dtype: DTypeLike, kind: Kind) -> bool:
    """Whether a dtype is that one, or of that kind, or matches one in a tuple.

    The kinds are "bool", "signed integer", "unsigned integer", "integral", "real floating", "complex floating" and
    "numeric".

    >>> sg.isdtype(sg.uint8, ("integral", sg.float32))
    True
    """
    if isinstance(kind, tuple):
        return any([isdtype(dtype, each) for each in kind])  # noqa: C419 - each one is checked
    if not isinstance(kind, str):
        return checked_dtype(dtype) == checked_dtype(kind)
    if kind not in _KINDS:
        raise InvalidValueError(f"{kind!r} is not a kind of dtype; those are {', '.join(map(repr, _KINDS))}")
    return checked_dtype(dtype).kind in _KINDS[kind]


def result_type(*arrays_and_dtypes: Tensor | DTypeLike | complex) -> DType:
    """The dtype to which these tensors, dtypes and Python numbers are promoted.

    >>> sg.result_type(sg.int8, sg.uint8, 1)
    dtype('int16')
    """
    typed = [x for x in arrays_and_dtypes if not is_scalar(x)]
    if not typed:
        raise InvalidValueError("result_type needs at least one tensor or dtype")
    device = next((x.device for x in typed if isinstance(x, Tensor)), None) or selection.device()
    dtype = promotion.promote_all(map(_dtype_of, typed))
    for x in filter(is_scalar, arrays_and_dtypes):
        dtype = promotion.promote_with_scalar(dtype, scalar(x, "a number"), device)
    return dtype


def can_cast(from_: DTypeLike | Tensor, to: DTypeLike, /) -> bool:
    """Whether promotion with the dtype `to` gives `to`.

    >>> sg.can_cast(sg.int8, sg.int16), sg.can_cast(sg.int8, sg.uint64)
    (True, False)
    """
    source, target = _dtype_of(from_), checked_dtype(to)
    try:
        return promotion.promote(source, target) == target
    except InvalidTypeError:
        return False


class Inspection:
    """What the namespace and its devices can do. Where a method is given no device, it takes the default one."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": layouts.MAX_AXES}

    def default_device(self) -> Device:
        return selection.device()

    def devices(self) -> tuple[Device, ...]:
        return tuple(selection.devices())

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        whole = selection.device(device)._index_dtype
        return {
            "real floating": dtypes.float32,
            "complex floating": dtypes.complex64,
            "integral": whole,
            "indexing": whole,
        }

    def dtypes(self, *, device: DeviceLike = None, kind: Kind | None = None) -> dict[str, DType]:
        """The dtypes of the standard that the device holds. The standard has no float16."""
        held = selection.device(device).info.dtypes - {dtypes.float16}
        every = (*dtypes.BASIC_DTYPES, *dtypes.COMPLEX_DTYPES)
        return {each.name: each for each in every if each in held and (kind is None or isdtype(each, kind))}


def __array_namespace_info__() -> Inspection:  # noqa: N807
    """The Array API's inspection: `capabilities`, `default_device`, `devices`, `default_dtypes` and `dtypes`.

    >>> list(sg.__array_namespace_info__().dtypes(device="cpu", kind="real floating"))
    ['float32', 'float64']
    """
    return Inspection()


def namespace(x: Tensor, /, *, api_version: str | None = None) -> ModuleType:
    """`samegrad` itself, which is one Array API namespace for all devices."""
    if api_version is not None and api_version not in _VERSIONS:
        raise InvalidValueError(f"samegrad has the Array API up to {__array_api_version__}, not {api_version!r}")
    return sys.modules["samegrad"]


def _dtype_of(x: Any) -> DType:
    return checked_dtype(x.dtype if isinstance(x, Tensor | np.ndarray) else x)


def _dtype_of_kind(x: Any, kinds: str, function: str) -> DType:
    dtype = _dtype_of(x)
    if dtype.kind not in kinds:
        raise InvalidValueError(f"{function} describes {'integer' if 'i' in kinds else 'float'} dtypes, not {dtype}")
    return dtype
