"""NumPy versions of the array functions that NumPy lacks, or defines otherwise."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...contract import DType


def cast(x: Any, dtype: DType) -> Any:
    """Floats go to integers toward zero, saturating, and NaN gives 0."""
    if x.dtype.kind != "f" or dtype.kind not in "iu":
        return x.astype(dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    whole = [0 if value != value else int(min(max(value, low), high)) for value in x.ravel().tolist()]
    return np.array(whole, dtype).reshape(x.shape)


def power(x: Any, y: Any) -> Any:
    """NumPy takes a square root for an exponent of one half that it sees as a scalar, which differs at -0 and -inf."""
    return np.power(*(np.array(operand) for operand in np.broadcast_arrays(x, y)))


def rounding(name: str) -> Callable[[Any], Any]:
    """Integers stay as they are, where older versions of NumPy turn them into floats."""
    return lambda x: getattr(np, name)(x) if x.dtype.kind == "f" else x


erf = np.vectorize(math.erf, otypes=[np.float64])


def logsumexp(x: Any, axis: int | None = None, keepdims: Any = False) -> Any:
    return np.logaddexp.reduce(x, axis, keepdims=keepdims)


def nextafter(x: Any, y: Any, dtype: DType) -> Any:
    """Of two zeros the result is the second, which NumPy misses in float16."""
    return np.where(x == y, y, np.nextafter(x.astype(dtype), y.astype(dtype)))


def running(name: str, x: Any, axis: int = 0, include_initial: bool = False) -> Any:
    """NumPy has these names only from version 2.1 on."""
    scan, initial = (np.cumsum, 0) if name == "cumulative_sum" else (np.cumprod, 1)
    widths = [(int(include_initial and at == axis), 0) for at in range(x.ndim)]
    return scan(np.pad(x, widths, constant_values=initial), axis)


def descending_order(x: Any) -> Any:
    """Of a vector, with NaN first and ties in their order."""
    ranks = np.unique(x, return_inverse=True)[1]
    return np.argsort(-ranks, kind="stable")


def unique(x: Any, **wanted: Any) -> Any:
    """All the results in one array."""
    return np.concatenate([each.astype(x.dtype) for each in np.unique(x, equal_nan=False, **wanted)], axis=None)
