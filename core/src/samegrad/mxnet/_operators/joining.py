"""Joining arrays and splitting them."""

import functools
import itertools
import math
from typing import Any

import samegrad as sg
from samegrad import Tensor

from ...contract import Shape
from .description import Values
from .registry import operator
from .shapes import axis_of, need, replaced


def _joined_shape(axis: int, shapes: tuple[Shape, ...]) -> Shape:
    need(len({replaced(each, axis, 0) for each in shapes}) == 1, f"the shapes may differ only along axis {axis}")
    return replaced(shapes[0], axis, sum(each[axis] for each in shapes))


_CONCAT: dict[str, Any] = {"count": "num_args", "shape": lambda p, *data: _joined_shape(p.dim, data), "views": True}


@operator("_rnn_param_concat", "_npi_rnn_param_concat", **_CONCAT)  # no alias, since a file must keep this name
@operator("Concat", "concat", **_CONCAT)
def concat(*data: Tensor, num_args: int, dim: int = 1) -> Tensor:
    return sg.concat(data, axis=dim)


def _concatenated_shape(p: Values, *data: Shape) -> Shape:
    axis = p.axis if p.dim is None else p.dim
    return (sum(map(math.prod, data)),) if axis is None else _joined_shape(axis, data)


@operator("_npi_concatenate", outputs=lambda p: ("out",), count="num_args", shape=_concatenated_shape, views=True)
def concatenate(*data: Tensor, num_args: int, axis: int | None = 0, dim: int | None = None) -> Tensor:
    return sg.concat(data, axis=axis if dim is None else dim)


def _stacked_shape(p: Values, *data: Shape) -> Shape:
    axis = axis_of(p.axis, len(data[0]) + 1)
    return (*data[0][:axis], len(data), *data[0][axis:])


@operator("stack", "_npi_stack", count="num_args", alike=True, shape=_stacked_shape, views=True)
def stack(*data: Tensor, axis: int = 0, num_args: int) -> Tensor:
    return sg.stack(data, axis=axis)


@operator("add_n", "ElementWiseSum", "_npx_add_n", count="num_args", alike=True, views=True)
def add_n(*args: Tensor, num_args: int) -> Tensor:
    return functools.reduce(sg.add, args)


def _cuts(length: int, sections: int, indices: Shape = ()) -> list[slice]:
    """Equal sections, or else the pieces that start at `indices`."""
    if not sections:
        return [slice(start, stop) for start, stop in itertools.pairwise((*indices, length))]
    need(length % sections == 0, f"an axis of length {length} does not divide into {sections} parts")
    return [slice(at * length // sections, (at + 1) * length // sections) for at in range(sections)]


def _piece_shapes(p: Values, data: Shape, sections: int, indices: Shape = ()) -> list[Shape]:
    length = data[axis_of(p.axis, len(data))]
    lengths = [len(range(length)[cut]) for cut in _cuts(length, sections, indices)]
    need(not p.squeeze_axis or set(lengths) == {1}, "squeeze_axis needs parts of length 1")
    return [replaced(data, p.axis, *([] if p.squeeze_axis else [each])) for each in lengths]


@operator(
    "SliceChannel",
    "split",
    "_npx_slice_channel",
    outputs=lambda p: p.num_outputs,
    shape=lambda p, data: _piece_shapes(p, data, p.num_outputs),
    views=True,
)
def split(data: Tensor, *, num_outputs: int, axis: int = 1, squeeze_axis: bool = False) -> list[Tensor]:
    return split_v2(data, axis=axis, squeeze_axis=squeeze_axis, sections=num_outputs)


@operator(
    "_split_v2",
    "_npi_split",
    outputs=lambda p: p.sections or len(p.indices),
    shape=lambda p, data: _piece_shapes(p, data, p.sections, p.indices),
    views=True,
)
def split_v2(
    data: Tensor, *, indices: Shape = (), axis: int = 1, squeeze_axis: bool = False, sections: int = 0
) -> list[Tensor]:
    before = (slice(None),) * (axis % data.ndim)
    return [data[(*before, cut.start if squeeze_axis else cut)] for cut in _cuts(data.shape[axis], sections, indices)]
