"""NumPy versions of the operations that NumPy lacks, or defines otherwise."""

import numpy as np


def cast(x, dtype):
    """Floats go to integers toward zero, saturating, and NaN gives 0."""
    if x.dtype.kind != "f" or dtype.kind not in "iu":
        return x.astype(dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    whole = [0 if value != value else int(min(max(value, low), high)) for value in x.ravel().tolist()]
    return np.array(whole, dtype).reshape(x.shape)


def power(x, y):
    """NumPy takes a square root for an exponent of one half that it sees as a scalar, which differs at -0 and -inf."""
    return np.power(*(np.array(operand) for operand in np.broadcast_arrays(x, y)))


def rounding(name):
    """Integers stay as they are, where older versions of NumPy turn them into floats."""
    return lambda x: getattr(np, name)(x) if x.dtype.kind == "f" else x


def log_softmax(x, dim):
    shifted = x - x.max(axis=dim, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(axis=dim, keepdims=True))


def softmax(x, dim):
    return np.exp(log_softmax(x, dim))


def linear(x, weight, bias=0):
    return x @ weight.T + bias


def layer_norm(x, normalized_shape, weight=1, bias=0, eps=1e-5):
    axes = tuple(range(-len(normalized_shape), 0))
    centred = x - x.mean(axis=axes, keepdims=True)
    return centred / np.sqrt((centred**2).mean(axis=axes, keepdims=True) + eps) * weight + bias


def cross_entropy(x, target, weight=None, ignore_index=-100, reduction="mean", label_smoothing=0.0):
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
