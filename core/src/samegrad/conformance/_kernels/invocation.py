"""One call of a kernel, with its arrays on the host."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._devices.accuracy import Host
from ..._devices.hook_arguments import SCATTERS, among, first_output, mapped
from ...contract import Layout
from ...contract.errors import InvalidValueError


@dataclass(frozen=True, eq=False)
class Strided:
    """An array for `check_kernel` that lies in a larger allocation, among guard values.

    Strides and offset count elements. Without strides the array has an allocation of its own, and no guards.

    >>> from samegrad.conformance import Strided
    >>> Strided([1.0, 2.0], strides=(-2,), offset=2).layout
    Layout(shape=(2,), strides=(-2,), offset=2)
    """

    values: Host
    strides: tuple[int, ...] | None = None
    offset: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", np.asarray(self.values))
        if self.strides is None:
            fits = not self.offset
        else:
            fits = len(self.strides) == self.values.ndim and self.layout.extent[0] >= 0
        if not fits:
            raise InvalidValueError(
                f"an array of shape {self.values.shape} cannot have strides {self.strides} and offset {self.offset}"
            )

    @functools.cached_property
    def layout(self) -> Layout:
        """Where the elements lie in the allocation."""
        shape = self.values.shape
        return Layout.dense(shape) if self.strides is None else Layout(shape, tuple(self.strides), self.offset)


def holding(x: Strided, values: Host) -> Strided:
    """The same place with other values, or fewer. Along a zero stride the first one stands for all."""
    if x.strides is None:
        return Strided(values)
    if x.layout.is_dense:
        return Strided(values, Layout.dense(values.shape).strides, x.offset)
    return laid_out(values, x.strides, x.offset)


def laid_out(values: Host, strides: tuple[int, ...], offset: int) -> Strided:
    first: Any = (*[slice(None) if stride else slice(1) for stride in strides], ...)
    return Strided(np.broadcast_to(values[first], values.shape).copy(), strides, offset)


def window(memory: Host, layout: Layout) -> Host:
    """The elements of flat memory that a layout names."""
    width = memory.itemsize
    strides = [stride * width for stride in layout.strides]
    return np.ndarray(layout.shape, memory.dtype, memory, layout.offset * width, strides)


@dataclass(frozen=True)
class Invocation:
    """A hook's arguments, with a `Strided` for each array. One that is passed twice is the same view."""

    kernel: str
    arguments: tuple[Any, ...]
    special: bool = False
    """Whether its values are the edges of their dtype."""

    @functools.cached_property
    def arrays(self) -> list[Strided]:
        return list(among(self.arguments, Strided))

    @functools.cached_property
    def inputs(self) -> list[Strided]:
        return list(among(self.arguments[: first_output(self.kernel)], Strided))

    @property
    def outputs(self) -> list[Strided]:
        return list(self.arguments[first_output(self.kernel) :])

    @property
    def on_host(self) -> tuple[Any, ...]:
        return mapped(self.arguments, Strided, lambda x: x.values)

    @property
    def dtypes(self) -> tuple[str, ...]:
        return tuple(x.values.dtype.name for x in self.arrays)

    def reads(self, x: Strided) -> bool:
        """Whether the values of `x` matter. The scatters keep what they do not touch."""
        return x in self.inputs or self.kernel in SCATTERS

    def replacing(self, changes: dict[Strided, Strided]) -> "Invocation":
        return Invocation(self.kernel, mapped(self.arguments, Strided, lambda x: changes.get(x, x)))
