"""Operators that take indices from an array. In MXNet these are usually floats."""

import math
from typing import Literal

import samegrad as sg
import samegrad.nn.functional as F
from samegrad import Tensor

from ...contract import DType, Shape
from .description import ALL, SECOND, Values
from .parameters import Ignored
from .registry import operator
from .shapes import axis_of, need, need_axes, replaced, typed

_LARGEST_INDEX = 2**31 - 128  # the last float32 that fits an int32


def integers(indices: Tensor) -> Tensor:
    """Rounded toward zero, in a dtype that can hold the length of an axis."""
    if indices.dtype.kind == "f":
        indices = sg.clip(sg.astype(indices, sg.result_type(indices, sg.float32)), -_LARGEST_INDEX, _LARGEST_INDEX)
    return indices if indices.dtype == sg.int64 else sg.astype(indices, sg.int32, copy=False)


def _within(indices: Tensor, length: int, mode: str) -> Tensor:
    indices = integers(indices)
    if mode == "raise" or not length:
        return indices
    return indices % length if mode == "wrap" else sg.clip(indices, 0, length - 1)


@operator("take", "_npi_take", shape=lambda p, a, indices: replaced(a, p.axis, *indices), constants=SECOND)
def take(a: Tensor, indices: Tensor, *, axis: int = 0, mode: Literal["clip", "raise", "wrap"] = "clip") -> Tensor:
    return sg.take(a, _within(indices, a.shape[axis], mode), axis=axis)


@operator(
    "Embedding",
    "_contrib_SparseEmbedding",
    "_npx_embedding",
    weights=lambda p, data: [(p.input_dim, p.output_dim)],
    shape=lambda p, data, weight: (*data, p.output_dim),
    dtype=lambda p, data, weight: weight,
    weight_dtype=lambda p, data: p.dtype,
    constants=slice(1),
)
def embedding(
    data: Tensor,
    weight: Tensor,
    *,
    input_dim: int,
    output_dim: int,
    dtype: DType = sg.float32,
    sparse_grad: Ignored | None = None,
) -> Tensor:
    return F.embedding(_within(data, input_dim, "clip"), weight)


def _picked_shape(p: Values, data: Shape, index: Shape) -> Shape:
    others = replaced(data, p.axis)
    need(math.prod(index) == math.prod(others), f"index must have the shape {others}")
    return replaced(data, p.axis, 1) if p.keepdims else others


@operator(
    "pick",
    "choose_element_0index",
    "_npx_pick",
    labels=lambda p, data: [replaced(data, p.axis) or (1,)],
    shape=_picked_shape,
    constants=SECOND,
)
def pick(
    data: Tensor, index: Tensor, *, axis: int = -1, keepdims: bool = False, mode: Literal["clip", "wrap"] = "clip"
) -> Tensor:
    index = sg.reshape(_within(index, data.shape[axis], mode), replaced(data.shape, axis, 1))
    picked = sg.take_along_axis(data, index, axis=axis)
    return picked if keepdims else sg.squeeze(picked, axis=axis)


@operator(
    "batch_take", weights=lambda p, a: [need_axes(a, 2, 2)[:1]], shape=lambda p, a, indices: indices, constants=SECOND
)
def batch_take(a: Tensor, indices: Tensor) -> Tensor:
    return pick(a, indices)


@operator("one_hot", "_npx_one_hot", shape=lambda p, indices: (*indices, p.depth), constants=ALL)
def one_hot(
    indices: Tensor, *, depth: int, on_value: float = 1, off_value: float = 0, dtype: DType = sg.float32
) -> Tensor:
    """An index that is out of range gives a row of `off_value`."""
    hits = integers(indices)[..., None] == sg.arange(depth, dtype=sg.int32, device=indices.device)
    on, off = [sg.full((), typed(each, dtype), dtype, device=indices.device) for each in (on_value, off_value)]
    return sg.where(hits, on, off)


def _gathered_shape(data: Shape, indices: Shape) -> Shape:
    need(0 < need_axes(indices, 1)[0] <= len(data), f"the first axis of indices must be 1 to {len(data)} long")
    return indices[1:] + data[indices[0] :]


@operator(
    "gather_nd",
    "_npi_gather_nd",
    "_npx_gather_nd",
    shape=lambda p, data, indices: _gathered_shape(data, indices),
    constants=SECOND,
)
def gather_nd(data: Tensor, indices: Tensor) -> Tensor:
    return data[tuple(sg.unstack(integers(indices)))]


def _scattered_shape(p: Values, data: Shape, indices: Shape) -> Shape:
    wanted = _gathered_shape(p.shape, indices) or (1,)
    need(data == wanted, f"the data must have the shape {wanted}")
    return tuple(p.shape)


@operator("scatter_nd", shape=_scattered_shape, constants=SECOND)
def scatter_nd(data: Tensor, indices: Tensor, *, shape: Shape) -> Tensor:
    out = sg.zeros(shape, dtype=data.dtype, device=data.device)
    out[tuple(sg.unstack(integers(indices)))] = sg.reshape(data, _gathered_shape(shape, indices.shape))
    return out


def _copied_shape(p: Values, old: Shape, index: Shape, new: Shape) -> Shape:
    need(new == need_axes(index, 1, 1) + old[1:], "new_tensor must have a slice of old_tensor for each index")
    return need_axes(old, 1)


@operator("_contrib_index_copy", shape=_copied_shape, constants=SECOND)
def index_copy(old_tensor: Tensor, index_vector: Tensor, new_tensor: Tensor) -> Tensor:
    out = old_tensor.copy()
    out[integers(index_vector)] = new_tensor
    return out


def _masked_shape(p: Values, data: Shape, index: Shape) -> Shape:
    need(index == (data[axis_of(p.axis, len(data))],), f"index must have an entry for each slice along axis {p.axis}")
    return data


@operator(
    "_contrib_boolean_mask",
    "_npi_boolean_mask",
    shape=_masked_shape,
    constants=SECOND,
    traceable=False,
    shape_is_known=False,
)
def boolean_mask(data: Tensor, index: Tensor, *, axis: int = 0) -> Tensor:
    return sg.boolean_mask(data, index, axis=axis)
