"""The functions of a complex number. They are NumPy's, except where that departs from the Array API."""

from collections.abc import Callable

import numpy as np

from samegrad.contract import Array


def named(name: str) -> Callable[[Array], Array]:
    return _OWN.get(name) or getattr(np, name)


_OWN: dict[str, Callable[[Array], Array]] = {}
