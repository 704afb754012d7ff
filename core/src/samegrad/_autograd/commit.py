"""The only place where `grad_req` takes effect."""

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from .._arrays import dispatch, operations
from .._arrays.array import Array, extents_meet
from .._arrays.interception import read_state
from .._arrays.transaction import write_lock, write_together, written
from ..contract import Layout
from .flow import Patch, Total
from .tape import Leaf


class _Store(NamedTuple):
    """The arguments of one `operations.scatter`: a write for which nothing more is allocated."""

    kernel: str
    values: Array
    indices: tuple[Array, ...]
    out: Array


def commit(totals: dict[Leaf, Total | None]) -> None:
    """Write or add each total to its leaf's gradient: all of them, or if this raises, none."""
    with write_lock:
        grads = [read_state(leaf, "grad")._array for leaf in totals]
        writers = Counter(grad.storage for grad in grads)
        stores = [
            # A total can be a view of a head gradient, which can be one of the gradients to be written.
            store._replace(values=operations.copy(store.values)) if store.values.storage in writers else store
            for (leaf, total), grad in zip(totals.items(), grads, strict=True)
            for store in _stores(read_state(leaf, "req") == "add", total, grad, alone=writers[grad.storage] == 1)
        ]

        def write() -> None:
            for store in stores:
                operations.scatter(*store)
            for grad in grads:
                written(grad)

        write_together(grads, write, "gradients")


def _stores(adds: bool, total: Total | None, grad: Array, alone: bool) -> Iterator[_Store]:
    if total is not None and (total.part is not None or not grad.layout.is_dense or not alone):
        yield _Store("scatter_add" if adds else "scatter", total.dense()._array, (), grad)
        return
    patches = [] if total is None else total.take_patches()
    if not adds:
        yield _Store("scatter", operations.literal(0, grad.spec), (), grad)
    if adds and _may_overlap(patches):
        yield from _summed_first(patches, grad)
    else:
        for window, indices, values in patches:
            yield _Store("scatter_add", values._array, indices, _part(grad, window))


def _may_overlap(patches: list[Patch]) -> bool:
    return any(itertools.starmap(extents_meet, itertools.pairwise(sorted(patch.window.extent for patch in patches))))


def _summed_first(patches: list[Patch], grad: Array) -> Iterator[_Store]:
    """Add patches that overlap as `prior + (a + b)`, not `(prior + a) + b`, touching only what they touch."""
    scratch = dispatch.allocate(grad.spec)
    for window, indices, values in patches:
        operations.scatter("scatter", operations.literal(0, values._array.spec), indices, _part(scratch, window))
    for window, indices, values in patches:
        operations.scatter("scatter_add", values._array, indices, _part(scratch, window))
    for window, indices, _ in patches:
        out = _part(grad, window)
        prior, total = (operations.gather(x, indices) if indices else x for x in (out, _part(scratch, window)))
        yield _Store("scatter", dispatch.binary("add", prior, total), indices, out)


def _part(dense: Array, window: Layout) -> Array:
    return dispatch.view(dense, window.shifted(dense.layout.offset))
