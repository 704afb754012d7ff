"""The array: a strided view of one device's memory."""

from __future__ import annotations

import functools
import math
import weakref
from typing import TYPE_CHECKING, Any

from .._devices.device import Device
from ..contract import DType, Layout, Shape
from ..contract.errors import InvalidTypeError, OutOfMemoryError

if TYPE_CHECKING:
    from .writes import Notes

Scalar = bool | int | float


class Spec:
    """A device, a dtype and a shape. `spec_of` shares them, so that one `is` can stand for three comparisons."""

    __slots__ = ("dense", "device", "dtype", "floating", "ordinary", "shape", "size")

    def __init__(self, device: Device, dtype: DType, shape: Shape) -> None:
        self.device = device
        self.dtype = dtype
        self.shape = shape
        self.size = math.prod(shape)
        self.dense = Layout.dense(shape)
        self.floating = dtype.kind in "fc"  # complex values are recorded too, so that a gradient through one raises
        self.ordinary = 0 < self.size < 1 << 56  # neither empty nor beyond any device

    def matches(self, other: Spec) -> bool:
        """Whether the two are equal; the cache is bounded, so equal ones are not always the same object."""
        return self.device is other.device and self.dtype == other.dtype and self.shape == other.shape

    def reshaped(self, shape: Shape) -> Spec:
        return spec_of(self.device, self.dtype, shape)

    def retyped(self, dtype: DType) -> Spec:
        return spec_of(self.device, dtype, self.shape)


@functools.lru_cache(maxsize=4096)
def spec_of(device: Device, dtype: DType, shape: Shape) -> Spec:
    require_dtype(device, dtype, "create a tensor of")
    if math.prod([length or 1 for length in shape]) * dtype.itemsize >> 62:  # even for a view, or an empty tensor
        raise OutOfMemoryError(f"a {dtype} tensor of shape {shape} does not fit the memory of any device")
    return Spec(device, dtype, shape)


def require_dtype(device: Device, dtype: DType, action: str) -> None:
    if dtype not in device.info.dtypes:
        raise InvalidTypeError(
            f"cannot {action} {dtype} on {device} ({device.info.description}), which does not support it; "
            f"use {'float32' if dtype.kind in 'fc' else 'int32'} or another device"
        )


class Array:
    """A view of a storage. A storage is the dense array that was allocated, and has no `base`.

    `handle` is the backend's own array, or None while the storage exists only in a trace. `kept` is the
    snapshot of a whole storage, which is too common to pay for `notes`.
    """

    __slots__ = ("__weakref__", "base", "handle", "kept", "layout", "notes", "spec")

    def __init__(self, spec: Spec, layout: Layout, handle: Any, base: Array | None) -> None:
        self.spec = spec
        self.layout = layout
        self.handle = handle
        self.base = base
        self.notes: Notes | None = None
        self.kept: weakref.ref[Array] | None = None

    @property
    def storage(self) -> Array:
        return self.base or self

    def overlaps(self, other: Array) -> bool:
        """Whether the two may have an element in common. Interleaved views count as overlapping."""
        return self.storage is other.storage and extents_meet(self.layout.extent, other.layout.extent)

    def is_same_view(self, other: Array) -> bool:
        return self.storage is other.storage and self.layout == other.layout


def extents_meet(first: tuple[int, int], second: tuple[int, int]) -> bool:
    return max(first[0], second[0]) < min(first[1], second[1])
