"""Concatenation: the primitive with any number of arguments."""

from collections.abc import Sequence

from .._arrays import layouts, operations
from . import views
from .flow import Flow, Total
from .tape import Node, recording
from .tensor import Tensor, wrap


def concatenate(parts: Sequence[Tensor], axis: int) -> Tensor:
    """Join tensors of one device and dtype, whose other axes agree."""
    result = wrap(operations.concatenate([part._array for part in parts], axis))
    floor = recording.get()
    parents = () if floor is None else tuple([views.edge(part, floor) for part in parts])
    if any(parents):
        result._node = _Joined(parents, (axis, [part.shape[axis] for part in parts]))
    return result


class _Joined(Node):
    __slots__ = ()

    def backward(self, total: Tensor | Total, parents: tuple[Node | None, ...], flow: Flow) -> None:
        grad = flow.as_total(total).dense()
        axis, lengths = self.saved
        start = 0
        for parent, length in zip(parents, lengths, strict=True):
            if parent in flow.needed:
                items = (*[slice(None)] * axis, slice(start, start + length))
                flow.add(parent, views.view(grad, layouts.subscript, items))
            start += length
