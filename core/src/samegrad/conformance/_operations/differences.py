"""Derivatives of a function of NumPy arrays, by finite differences in float64."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from ..._devices.accuracy import Host

STEP = 2e-4

Function: TypeAlias = Callable[[list[Host]], Host]


class Jacobians(NamedTuple):
    """For each argument, an array with its axes and then those of the result."""

    arrays: list[Host]
    smooth: bool
    """Whether no step crossed a kink."""

    def gradients(self, head: Host) -> list[Host]:
        """The gradient of `sum(head * result)` for each argument."""
        return [np.tensordot(array, head.astype(np.float64), head.ndim) for array in self.arrays]


def jacobians(function: Function, point: list[Host]) -> Jacobians:
    directions = [np.zeros_like(x) for x in point]
    shape, smooth = function(point).shape, True
    arrays = [np.empty(x.shape + shape) for x in point]
    for direction, array in zip(directions, arrays, strict=True):
        for element in np.ndindex(direction.shape):
            direction[element] = 1
            near, far = _slopes(function, point, directions)
            direction[element] = 0
            array[element] = (4 * near - far) / 3
            smooth = smooth and bool(np.all(np.abs(near - far) <= 1e-4 * (1 + np.abs(near))))
    return Jacobians(arrays, smooth)


def tangent(function: Function, point: list[Host], directions: list[Host]) -> Host:
    """The derivative of the result along one direction for each argument."""
    near, far = _slopes(function, point, directions)
    return np.asarray((4 * near - far) / 3)


def _slopes(function: Function, point: list[Host], directions: list[Host]) -> tuple[Host, Host]:
    """Central differences over one step and over two."""

    def at(steps: int) -> Host:
        return function([x + steps * STEP * v.astype(np.float64) for x, v in zip(point, directions, strict=True)])

    return (at(1) - at(-1)) / (2 * STEP), (at(2) - at(-2)) / (4 * STEP)
