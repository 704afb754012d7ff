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
