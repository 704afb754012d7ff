"""The functions of a complex number. They are NumPy's, except where that departs from the Array API."""

from collections.abc import Callable

import numpy as np

from samegrad.contract import Array


def named(name: str) -> Callable[[Array], Array]:
    return _OWN.get(name) or getattr(np, name)


def _expm1(z: Array) -> Array:
    """NumPy's formula misses the special cases. In those nothing cancels, and `exp` has them right."""
    result = np.expm1(z)
    return np.where(np.isfinite(result) & (z != 0), result, np.exp(z) - 1)


def _log1p(z: Array) -> Array:
    """NumPy's rounds `1 + z`, which loses a small real part."""
    x, y, result = z.real, z.imag, np.array(np.log1p(z))
    np.copyto(result.real, np.log1p(x * (x + 2) + y * y) / 2, where=np.abs(z) < 0.5)
    return result


def _tanh(z: Array) -> Array:
    """At an infinite real part, C gives the zero imaginary part the sign of `sin(2 * z.imag)`."""
    result = np.array(np.tanh(z))
    np.copyto(result.imag, np.copysign(0, z.imag), where=np.isinf(z.real))
    return result


_OWN: dict[str, Callable[[Array], Array]] = {"expm1": _expm1, "log1p": _log1p, "tanh": _tanh}
