"""Copies of arrays on the host. They are made without the device's `copy` kernel, which is itself under suspicion."""

import contextlib

import numpy as np

from ..._arrays import dispatch, monitors
from ..._arrays.array import Array
from ..._devices.accuracy import Host
from ...contract import Layout

_SMALL = 1 << 16


def unwatched() -> contextlib.AbstractContextManager[None]:
    """Inside this block, shadow mode does its own work, which nothing checks or logs."""
    return monitors.setting(monitors.detoured, False)


def strided(flat: Host, layout: Layout) -> Host:
    """The view of a dense NumPy array that has this layout."""
    size = flat.itemsize
    offset = layout.offset * size if layout.size else 0
    return np.ndarray(layout.shape, flat.dtype, flat, offset, [stride * size for stride in layout.strides])


def download(x: Array) -> Host:
    """The values of `x`, with its strides."""
    storage = x.storage
    low, high = x.layout.extent
    if storage.spec.size <= max(_SMALL, 2 * (high - low)):  # so that not even `view` is trusted, where that is cheap
        return strided(dispatch.to_host(storage), x.layout)
    return strided(dispatch.to_host(_span(x)), x.layout.shifted(-low))


class Backup:
    """What some memory holds now, to be put back if a check fails."""

    def __init__(self, x: Array) -> None:
        self._span = _span(x)
        self.values = dispatch.to_host(self._span)

    def restore(self) -> None:
        if self.values.size:
            dispatch.upload(self.values, self._span)


def _span(x: Array) -> Array:
    low, high = x.layout.extent
    return dispatch.view(x, Layout((high - low,), (1,), low))
