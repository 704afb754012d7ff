"""The only place where `grad_req` takes effect."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from .._arrays import dispatch, operations
from .._arrays.array import Array
from .._arrays.interception import read_state
from .._arrays.staging import staged_scatter
from .._arrays.transaction import write_lock, write_together, written
from ..contract import Layout
from .flow import Patch, Total
from .tape import Leaf

_Item = TypeVar("_Item")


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
        writers: dict[Array, list[Array]] = {}
        for grad in grads:
            writers.setdefault(grad.storage, []).append(grad)
        shared = _overlapping(writers.values())
        adding = [read_state(leaf, "req") == "add" for leaf in totals]
        # Leaves that were given the same memory get their sum there, so it is cleared first and then all of them add.
        stores = [_cleared(grad) for grad, adds in zip(grads, adding, strict=True) if not adds and grad in shared]
        stores += [
            # A total can be a view of a head gradient, which can be one of the gradients to be written.
            store._replace(values=operations.copy(store.values)) if store.values.storage in writers else store
            for adds, total, grad in zip(adding, totals.values(), grads, strict=True)
            for store in _stores(adds or grad in shared, total, grad, alone=grad not in shared)
        ]
        writes = [staged_scatter(*store) for store in stores]

        def write() -> None:
            for store in writes:
                store()
            for grad in grads:
                written(grad)

        write_together(grads, write, "gradients")


def _stores(adds: bool, total: Total | None, grad: Array, alone: bool) -> Iterator[_Store]:
    if total is not None and (total.part is not None or not grad.layout.is_dense or not alone):
        yield _Store("scatter_add" if adds else "scatter", total.dense()._array, (), grad)
        return
    patches = [] if total is None else total.take_patches()
    if not adds:
        yield _cleared(grad)
    for cluster in _clusters(patches, lambda patch: patch.window) if adds else [patches]:
        if adds and len(cluster) > 1:
            yield from _summed_first(cluster, grad)
        else:
            for window, indices, values in cluster:
                yield _Store("scatter_add", values._array, indices, _part(grad, window))


def _cleared(grad: Array) -> _Store:
    return _Store("scatter", operations.literal(0, grad.spec), (), grad)


def _overlapping(by_storage: Iterable[list[Array]]) -> set[Array]:
    """The gradients that may have an element in common with another. Parts of one flat buffer have none."""
    clusters = [each for grads in by_storage if len(grads) > 1 for each in _clusters(grads, lambda grad: grad.layout)]
    return {grad for cluster in clusters if len(cluster) > 1 for grad in cluster}


def _clusters(items: list[_Item], layout_of: Callable[[_Item], Layout]) -> list[list[_Item]]:
    """The items in groups, each in the given order, such that those of different groups cannot overlap."""
    groups: list[list[int]] = []
    end = 0
    for (low, high), at in sorted((layout_of(item).extent, at) for at, item in enumerate(items)):
        if not groups or low >= end:
            groups.append([])
        groups[-1].append(at)
        end = max(end, high)
    return [[items[at] for at in sorted(group)] for group in groups]


def _summed_first(patches: list[Patch], grad: Array) -> Iterator[_Store]:
    """Add patches that overlap as `prior + (a + b)`, not `(prior + a) + b`, touching only what they touch."""
    lows, highs = zip(*[patch.window.extent for patch in patches], strict=True)
    start = min(lows)
    scratch = dispatch.allocate(grad.spec.reshaped((max(highs) - start,)))
    sums = [dispatch.view(scratch, patch.window.shifted(-start)) for patch in patches]
    for (_, indices, values), part in zip(patches, sums, strict=True):
        operations.scatter("scatter", operations.literal(0, values._array.spec), indices, part)
    for (_, indices, values), part in zip(patches, sums, strict=True):
        operations.scatter("scatter_add", values._array, indices, part)
    for (window, indices, _), part in zip(patches, sums, strict=True):
        out = _part(grad, window)
        prior, total = (operations.gather(x, indices) if indices else x for x in (out, part))
        yield _Store("scatter", dispatch.binary("add", prior, total), indices, out)


def _part(dense: Array, window: Layout) -> Array:
    return dispatch.view(dense, window.shifted(dense.layout.offset))
