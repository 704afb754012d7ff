"""Layer normalization, a fused primitive: optional kernels, a decomposition and one joint rule."""

import math
from collections.abc import Sequence

from .._arrays import dispatch, layouts
from .._arrays.array import Array
from .._arrays.layouts import ShapeLike
from .._autograd.fused import Fused
from .._autograd.linear import as_dtype, constant, reshape
from .._autograd.tensor import Tensor, wrap
from .._functions.elementary import sqrt
from .._functions.operands import FLOATS, number, promoted, widened
from ..contract.errors import InvalidValueError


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
    return as_dtype(reshape(_layer_norm(rows, *affine.values(), eps=float(number(eps, "eps"))), x.shape), x.dtype)
