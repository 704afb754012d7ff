"""NumPy versions of the functions of `nn.functional`."""

from typing import Any

import numpy as np

from ...contract import Shape


def log_softmax(x: Any, dim: int) -> Any:
    shifted = x - x.max(axis=dim, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(axis=dim, keepdims=True))


def softmax(x: Any, dim: int) -> Any:
    return np.exp(log_softmax(x, dim))


def linear(x: Any, weight: Any, bias: Any = 0) -> Any:
    return x @ weight.T + bias


def layer_norm(x: Any, normalized_shape: Shape, weight: Any = 1, bias: Any = 0, eps: float = 1e-5) -> Any:
    axes = tuple(range(-len(normalized_shape), 0))
    centred = x - x.mean(axis=axes, keepdims=True)
    return centred / np.sqrt((centred**2).mean(axis=axes, keepdims=True) + eps) * weight + bias


def cross_entropy(
    x: Any,
    target: Any,
    weight: Any = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Any:
    axis = min(x.ndim - 1, 1)
    surprise = -np.moveaxis(log_softmax(x, axis), axis, -1)
    classes = surprise.shape[-1]
    weight = np.ones(classes) if weight is None else weight
    if target.dtype.kind == "f":
        shares = np.moveaxis(target, axis, -1)
        counted = np.ones(shares.shape[:-1], bool)
        total_weight = counted.size
    else:
        shares = np.arange(classes) == target[..., None]
        counted = target != ignore_index
        total_weight = (shares * weight).sum(axis=-1)[counted].sum()
    losses = ((shares * (1 - label_smoothing) + label_smoothing / classes) * weight * surprise).sum(axis=-1) * counted
    return {"none": losses, "sum": losses.sum(), "mean": losses.sum() / total_weight}[reduction]
