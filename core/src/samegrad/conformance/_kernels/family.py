"""What the suite knows of a kernel."""

import abc
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from ..._devices.accuracy import Host
from ...contract import DType, dtypes
from .drawing import TILED, Draw
from .invocation import Invocation
from .references import Reference, narrowed

Labels: TypeAlias = list[Sequence[Hashable]]


@dataclass(frozen=True)
class Kernel(abc.ABC):
    """A row of the table of kernels. Its class says what its calls look like."""

    name: str
    dtypes: tuple[DType, ...]
    reference: Reference

    signed_zeros: bool = True
    """Whether the sign of a zero result is fixed."""

    fuses: ClassVar[bool] = False
    """Whether a program may hold it even if it is optional."""

    @abc.abstractmethod
    def cases(self, draw: Draw) -> Iterator[Invocation]:
        """The calls to try, with the simple ones first."""

    def labels(self, call: Invocation) -> Labels:
        """A label for each axis of each array. Axes with one label have one length, and `None` marks a fixed one."""
        return [range(call.arrays[-1].values.ndim)] * len(call.arrays)

    def in_depth(self, draw: Draw) -> bool:
        """Whether to try the costly cases. By default one dtype gets them, since they are about loops, not values."""
        foremost = next((dtype for dtype in (dtypes.float32, dtypes.int32) if dtype in self.dtypes), draw.dtype)
        return draw.thorough or (draw.dtype == foremost and draw.fits(TILED))

    def mended(self, call: Invocation) -> Invocation | None:
        """A call that has been cut down or given other values, made valid again if it can be."""
        return call

    def keeps_bits(self, call: Invocation) -> bool:
        """Whether even a NaN must have the expected bits."""
        return False

    def expected(self, call: Invocation) -> list[Host]:
        with np.errstate(all="ignore"):
            results = self.reference(*call.on_host)
            return [narrowed(x, out.values.dtype) for x, out in zip(results, call.outputs, strict=True)]
