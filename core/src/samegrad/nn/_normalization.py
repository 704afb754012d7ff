"""Normalization along the last axes.

Layer normalization is the model of a fused primitive: optional kernels, a decomposition and one joint rule.
"""

import math
from collections.abc import Sequence

import numpy as np

from .._arrays import dispatch, layouts
from .._arrays.array import Array
from .._arrays.layouts import ShapeLike
from .._autograd.fused import Fused
from .._autograd.linear import as_dtype, constant, reshape
from .._autograd.tensor import Tensor, wrap
from .._functions.elementary import sqrt
from .._functions.operands import FLOATS, promoted, widened
from ..contract.errors import InvalidValueError
from ._arguments import not_negative
from ._standardizing import Standardizing


def _decomposition(x: Tensor, weight: Tensor, bias: Tensor, *, eps: float) -> Sequence[Tensor]:
    mean = x.mean(1, keepdims=True)
    centred = x - mean
    scale = 1 / sqrt((centred * centred).mean(1, keepdims=True) + eps)
    return centred * scale * weight + bias, mean, scale


def _kernel(x: Array, weight: Array, bias: Array, *, eps: float) -> Sequence[Array] | None:
    if not dispatch.has_fused("layer_norm", x):
        return None
    column = x.spec.reshaped((x.spec.shape[0], 1))
    outs = tuple([dispatch.allocate(spec) for spec in (x.spec, column, column)])
    return outs if dispatch.call_fused("layer_norm", (x, weight, bias), (eps,), outs) else None


def _rule(grad: Tensor, x: Tensor, weight: Tensor, bias: Tensor, mean: Tensor, scale: Tensor) -> Sequence[Tensor]:
    if dispatch.has_fused("layer_norm_backward", x._array):
        inputs = tuple([each._array for each in (grad, x, weight, mean, scale)])
        outs = tuple([dispatch.allocate(each._array.spec) for each in (x, weight, bias)])
        if dispatch.call_fused("layer_norm_backward", inputs, (), outs):
            return [wrap(out) for out in outs]
    normal, inner = (x - mean) * scale, grad * weight
    grad_x = (inner - inner.mean(1, keepdims=True) - normal * (inner * normal).mean(1, keepdims=True)) * scale
    return grad_x, (grad * normal).sum(0), grad.sum(0)


_layer_norm = Fused(_decomposition, _kernel, _rule)


def layer_norm(
    input: Tensor,
    normalized_shape: ShapeLike,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Give the last axes, of shape `normalized_shape`, mean 0 and variance 1; then scale and shift them.

    >>> F.layer_norm(sg.asarray([[1.0, 3.0]]), (2,), eps=0).tolist()
    [[-1.0, 1.0]]
    """
    x, rows, affine = _as_rows(input, normalized_shape, weight, bias)
    return as_dtype(reshape(_layer_norm(rows, *affine, eps=not_negative(eps, "eps")), x.shape), x.dtype)


def rms_norm(
    input: Tensor, normalized_shape: ShapeLike, weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    """Give the last axes, of shape `normalized_shape`, a mean square of 1; then scale them.

    `eps` defaults to the precision of the dtype, which for float16 is that of float32.

    >>> F.rms_norm(sg.asarray([[3.0, -3.0]]), (2,), eps=0).tolist()
    [[1.0, -1.0]]
    """
    x, rows, (scale, shift) = _as_rows(input, normalized_shape, weight, None)
    eps = float(np.finfo(rows.dtype).eps) if eps is None else not_negative(eps, "eps")
    result, _, _ = Standardizing((1,), eps, centred=False)(rows, scale[None], shift[None])
    return as_dtype(reshape(result, x.shape), x.dtype)


def _as_rows(
    input: Tensor, normalized_shape: ShapeLike, weight: Tensor | None, bias: Tensor | None
) -> tuple[Tensor, Tensor, list[Tensor]]:
    """The promoted input, the rows to normalize, and a weight and a bias as long as a row."""
    given = {name: each for name, each in (("weight", weight), ("bias", bias)) if each is not None}
    x, *others = promoted("normalize", [input, *given.values()], FLOATS)
    shape = layouts.checked_shape(normalized_shape)
    if not shape or x.shape[-len(shape) :] != shape:
        raise InvalidValueError(f"normalized_shape {shape} is not the end of the input's shape {x.shape}")
    width = math.prod(shape)
    rows = reshape(widened(x), (math.prod(x.shape[: -len(shape)]), width))
    spec = rows._array.spec.reshaped((width,))
    affine = {"weight": constant(1, spec), "bias": constant(0, spec)}
    for name, each in zip(given, others, strict=True):
        if each.shape != shape:
            raise InvalidValueError(f"the {name} has shape {each.shape}, but normalized_shape is {shape}")
        affine[name] = reshape(widened(each), (width,))
    return x, rows, list(affine.values())
