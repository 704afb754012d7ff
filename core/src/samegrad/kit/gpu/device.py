"""What a backend supplies for each device, and the arrays on one."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from numpy.typing import NDArray

from ...contract import DeviceInfo, DType, Layout, Program, Shape

if TYPE_CHECKING:
    from .schedule import Schedule

Block: TypeAlias = Any
"""The backend's object for a piece of memory, which is freed when the object is dropped."""

Form: TypeAlias = tuple[DType, Shape, tuple[int, ...] | None]
"""A dtype, a shape and strides, which are None for a newly allocated array: few calls need those spelt out."""


class QueuedDevice(Hashable, Protocol):
    """A device with one queue. So a block may be dropped while work on it is queued: its next user comes later."""

    info: DeviceInfo

    def allocate(self, nbytes: int) -> Block:
        """At least so many bytes, with any contents."""

    def write(self, block: Block, start: int, host: NDArray[Any]) -> None:
        """Copy the C-contiguous `host` to the block, from byte `start` on. It may change as soon as this returns."""

    def read(self, block: Block, start: int, host: NDArray[Any]) -> None:
        """Fill the C-contiguous `host` from byte `start` of the block on, and wait for that."""

    def synchronize(self) -> None:
        """Wait until the queue is empty."""

    def schedule(self, program: Program, *, general: bool) -> Schedule:
        """Plan the program and build its kernels. `general` is as for `plan_launches`."""


class DeviceArray:
    """A strided view of a block. `offset` counts elements."""

    __slots__ = ("block", "device", "form", "offset")

    def __init__(self, device: QueuedDevice, block: Block, form: Form, offset: int) -> None:
        self.device = device
        self.block = block
        self.form = form
        self.offset = offset

    @staticmethod
    def allocate(device: QueuedDevice, shape: Shape, dtype: DType) -> DeviceArray:
        """A new dense array, with any contents."""
        return DeviceArray(device, device.allocate(math.prod(shape) * dtype.itemsize), (dtype, shape, None), 0)


def layout_of(form: Form) -> Layout:
    """The layout of an array, from its first element."""
    _, shape, strides = form
    return Layout.dense(shape) if strides is None else Layout(shape, strides)
