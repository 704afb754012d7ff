"""NumPy versions of the functions of `nn.functional`."""

import math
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


def rms_norm(x: Any, normalized_shape: Shape, weight: Any = 1, *, eps: float) -> Any:
    return x / np.sqrt((x**2).mean(axis=tuple(range(-len(normalized_shape), 0)), keepdims=True) + eps) * weight


def batch_norm(x: Any, mean: Any, variance: Any, weight: Any = 1, bias: Any = 0, training: bool = False) -> Any:
    rows = np.moveaxis(x, 1, -1)
    if training and x.size:
        mean, variance = (statistic(rows.reshape(-1, x.shape[1]), axis=0) for statistic in (np.mean, np.var))
    return np.moveaxis((rows - mean) / np.sqrt(variance + 1e-5) * weight + bias, -1, 1) if x.size else x


def group_norm(x: Any, groups: int, weight: Any = 1, bias: Any = 0) -> Any:
    width = math.prod(x.shape[1:]) // groups
    normal = layer_norm(x.reshape(len(x), groups, width), (width,)).reshape(x.shape)
    return np.moveaxis(np.moveaxis(normal, 1, -1) * weight + bias, -1, 1)


def normalize(x: Any, p: float = 2) -> Any:
    return x / np.linalg.norm(x, p, axis=1, keepdims=True)


def cosine_similarity(x: Any, y: Any) -> Any:
    return (normalize(x) * normalize(y)).sum(axis=1)


def scaled_dot_product_attention(query: Any, key: Any, value: Any, mask: Any = None, is_causal: bool = False) -> Any:
    scores = query @ key.mT / math.sqrt(query.shape[-1])
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + mask
    if is_causal:
        scores = np.where(np.tri(*scores.shape[-2:], dtype=np.bool_), scores, -np.inf)
    return np.nan_to_num(softmax(scores, -1)) @ value


def embedding(indices: Any, weight: Any) -> Any:
    return weight[indices]


def pad(x: Any, pad: Shape, mode: Any = "constant") -> Any:
    pairs = [(0, 0)] * (x.ndim - len(pad) // 2) + np.reshape(pad, (-1, 2))[::-1].tolist()
    return np.pad(x, pairs, {"replicate": "edge", "circular": "wrap"}.get(mode, mode))  # type: ignore[arg-type]


def sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def softplus(x: Any) -> Any:
    return np.logaddexp(x, 0)


def gelu(x: Any, approximate: str = "none") -> Any:
    if approximate == "tanh":
        return x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2
    return x * np.vectorize(math.erfc, [float])(-x / math.sqrt(2)) / 2


def prelu(x: Any, slopes: Any) -> Any:
    return np.where(x > 0, x, x * slopes[:, None])


def glu(x: Any) -> Any:
    values, gates = np.split(x, 2, axis=-1)
    return values * sigmoid(gates)


def mse_loss(x: Any, y: Any) -> Any:
    return np.mean((x - y) ** 2)


def l1_loss(x: Any, y: Any) -> Any:
    return np.mean(abs(x - y))


def huber_loss(x: Any, y: Any, delta: float) -> Any:
    return np.mean(np.where(abs(x - y) < delta, (x - y) ** 2 / 2, delta * (abs(x - y) - delta / 2)))


def smooth_l1_loss(x: Any, y: Any, beta: float) -> Any:
    return huber_loss(x, y, beta) / beta


def binary_cross_entropy(x: Any, y: Any) -> Any:
    return -np.mean(y * np.log(x) + (1 - y) * np.log(1 - x))


def binary_cross_entropy_with_logits(x: Any, y: Any) -> Any:
    return binary_cross_entropy(sigmoid(x), y)


def kl_div(x: Any, y: Any) -> Any:
    return np.mean(y * (np.log(y) - x))


def nll_loss(x: Any, target: Any, weight: Any) -> Any:
    return -(x[np.arange(len(x)), target] * weight[target]).sum() / weight[target].sum()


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
