"""The two awkward hooks of indexing, built from a backend's other hooks.

`plugin` is the backend's module or object, and its arrays need a `shape` and a NumPy `dtype`. Only indices go to the
host; values stay on the device. Hooks other than `copy` get no strides that the caller's arrays did not have.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..contract import Array, DType, dtypes, index_out_of_range


def check_index(plugin: Any, index: Array, size: int, wrap: bool, out: Array, *, device: int = 0) -> None:
    """The `check_index` hook, from `allocate`, `copy` and the transfers.

    >>> import numpy as np
    >>> from samegrad import kit
    >>> out = np.empty(2, np.int32)
    >>> kit.check_index(kit.NumPyKernels(), np.array([1, -1], np.int32), 5, True, out)
    >>> out.tolist()
    [1, 4]
    """
    backend = _Backend(plugin, device)
    host = backend.download(index).astype(np.int64)
    for value in (int(host.min()), int(host.max())):
        if not (-size if wrap else 0) <= value < size:
            raise index_out_of_range(value, size, wrap)
    plugin.copy(backend.upload(np.where(host < 0, host + size, host), index.dtype), out)


def scatter_add(plugin: Any, values: Array, indices: tuple[Array, ...], out: Array, *, device: int = 0) -> None:
    """The `scatter_add` hook without atomics, from `gather`, `add` and a `scatter` that meets no repeated index.

    The values of a repeated index are summed as a balanced tree, whose shape depends on the indices alone. It
    allocates as it goes, so unlike a kernel that does not, it can run out of memory while gradients are written.

    >>> import numpy as np
    >>> from samegrad import kit
    >>> out = np.ones(3, np.float32)
    >>> kit.scatter_add(kit.NumPyKernels(), np.float32([1, 2, 4]), (np.int32([2, 0, 2]),), out)
    >>> out.tolist()
    [3.0, 1.0, 6.0]
    """
    backend, dtype = _Backend(plugin, device), indices[0].dtype
    hosts = [backend.download(index) for index in indices]
    keys = np.ravel_multi_index(hosts, out.shape[: len(indices)])
    order = np.argsort(keys, kind="stable")
    _, starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    ranks = np.arange(len(order)) - np.repeat(starts, counts)  # of each value among those of its index
    following = np.repeat(counts, counts) - ranks - 1

    def rows(positions: NDArray[Any]) -> tuple[Array]:
        return (backend.upload(order[positions], dtype),)

    sums = backend.cast(values, dtypes.float32 if values.dtype == dtypes.float16 else values.dtype)
    for step in (1 << level for level in range(int(ranks.max()).bit_length())):
        pairs = np.flatnonzero((ranks % (2 * step) == 0) & (following >= step))
        backend.add_at(sums, rows(pairs), backend.gather(sums, rows(pairs + step)))
    totals = backend.cast(backend.gather(sums, rows(starts)), out.dtype)
    backend.add_at(out, tuple([backend.upload(host[order[starts]], dtype) for host in hosts]), totals)


class _Backend:
    """A plugin's hooks as functions that return their results."""

    def __init__(self, plugin: Any, device: int) -> None:
        self._plugin = plugin
        self._device = device

    def cast(self, x: Array, dtype: DType) -> Array:
        out = self._plugin.allocate(self._device, tuple(x.shape), dtype)
        self._plugin.copy(x, out)
        return out

    def download(self, x: Array) -> NDArray[Any]:
        host = np.empty(x.shape, x.dtype)
        self._plugin.to_host(self.cast(x, x.dtype), host)
        return host

    def upload(self, host: NDArray[Any], dtype: DType) -> Array:
        out = self._plugin.allocate(self._device, host.shape, dtype)
        self._plugin.from_host(np.asarray(host, dtype, order="C"), out)
        return out

    def gather(self, x: Array, indices: tuple[Array, ...]) -> Array:
        out = self._plugin.allocate(self._device, (*indices[0].shape, *x.shape[len(indices) :]), x.dtype)
        self._plugin.gather(x, indices, out)
        return out

    def add_at(self, out: Array, distinct: tuple[Array, ...], values: Array) -> None:
        total = self.gather(out, distinct)
        self._plugin.add(total, values, total)
        self._plugin.scatter(total, distinct, out)
