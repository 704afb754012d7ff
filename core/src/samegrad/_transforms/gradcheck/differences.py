"""Finite differences of a weighted sum of the results, with a bound on their own error."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._devices.accuracy import Host
from ...contract import dtypes
from ...contract.errors import InvalidTypeError
from .subject import Subject


class Slope(NamedTuple):
    value: float
    doubt: float
    """How far off it may be. At a kink, any slope between those of the two sides will do."""


class Differences:
    """They are taken in float64 where the devices and the function allow it, whatever the dtype of the inputs."""

    def __init__(self, subject: Subject, weights: list[Host], step: float | None) -> None:
        self._subject = subject
        self._weights = weights
        self._step = step
        self._values, results = _widest(subject)
        self._terms = self._weighted(results)
        self._precision = max(float(np.finfo(x.dtype).eps) for x in (*self._values, *results))

    def slopes(self, at: int, direction: Host) -> Iterator[Slope]:
        """Estimates of the slope along a direction of one input, whose elements are -1, 0 or 1."""
        sizes = np.abs(self._values[at][direction != 0].astype(float))
        # A small value may be near a pole, as of log, which only a step in proportion to it stays clear of.
        scales = sorted({float(sizes.max(initial=1)), float(sizes[sizes > 0].min(initial=1))}, reverse=True)
        for step in [self._step] if self._step else [self._precision ** (1 / 3) * scale for scale in scales]:
            coarse, coarse_gaps = self._central(at, direction, step)
            yield coarse
            # Half the step shows the error of the whole one. A gap that does not halve with it is a kink's.
            fine, fine_gaps = self._central(at, direction, step / 2)
            with np.errstate(all="ignore"):
                kinks = float(np.abs(2 * fine_gaps - coarse_gaps).sum()) / 2
            yield Slope(fine.value, abs(fine.value - coarse.value) + kinks + fine.doubt)

    def _central(self, at: int, direction: Host, step: float) -> tuple[Slope, Host]:
        """The slope, and for each element of the results the gap between its slopes on the two sides."""
        up, down = (self._rise(at, direction.astype(float) * each) / each for each in (step, -step))
        with np.errstate(all="ignore"):
            rounded = float(np.linalg.norm(self._terms[(up != 0) | (down != 0)]))
            return Slope(float((up + down).sum()) / 2, 2 * self._precision * rounded / step), up - down

    def _rise(self, at: int, move: Host) -> Host:
        values = self._values.copy()
        values[at] = np.asarray(values[at] + move, values[at].dtype)
        return np.asarray(self._weighted(self._subject.evaluate(values)) - self._terms)

    def _weighted(self, results: list[Host]) -> Host:
        pairs = zip(self._weights, results, strict=True)
        return np.concatenate([weights[weights != 0].astype(float) * y[weights != 0] for weights, y in pairs])


def _widest(subject: Subject) -> tuple[list[Host], list[Host]]:
    if all(dtypes.float64 in device.info.dtypes for device in subject.devices):
        values = [x.astype(dtypes.float64) for x in subject.values]
        with contextlib.suppress(InvalidTypeError):
            results = subject.evaluate(values)
            if all(y.dtype == dtypes.float64 for y in results):
                return values, results
    return subject.values, subject.evaluate(subject.values)
