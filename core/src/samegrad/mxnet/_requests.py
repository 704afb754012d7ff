"""A request for a gradient in the caller's own buffer."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from samegrad import Tensor

from ._errors import MXNetValueError


class Request(NamedTuple):
    grad_req: Literal["write", "add"]
    buffer: Tensor


def check_apart(variables: Sequence[tuple[str, Tensor, Request]]) -> None:
    """Raise if one variable's total would replace another's. Each comes with its name and its request."""
    for first, second in _sharing_memory([request.buffer for _, _, request in variables]):
        (name, x, one), (other_name, y, other) = variables[first], variables[second]
        one_leaf = x is y and one.buffer is other.buffer
        if one.grad_req != other.grad_req or not (one_leaf or one.grad_req == "add"):
            raise MXNetValueError(
                f"{name} and {other_name} would overwrite each other's gradient; give both the grad_req 'add'"
            )


def _sharing_memory(buffers: Sequence[Tensor]) -> Iterator[tuple[int, int]]:
    """Each pair of positions whose buffers overlap, as views of one array can."""
    arrays = [buffer._array for buffer in buffers]
    earlier: list[int] = []
    for at in sorted(range(len(arrays)), key=lambda at: (id(arrays[at].storage), arrays[at].layout.extent)):
        earlier = [other for other in earlier if arrays[other].overlaps(arrays[at])]
        yield from ((other, at) for other in earlier)
        earlier.append(at)
