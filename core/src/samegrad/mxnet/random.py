"""`mx.random`: the seed, and the samplers of `mx.nd.random`."""

import operator

import samegrad as sg

from ._errors import MXNetValueError
from ._unsupported import module_getattr
from .ndarray.random import exponential, gamma, multinomial, normal, poisson, randint, randn, shuffle, uniform

__all__ = ["exponential", "gamma", "multinomial", "normal", "poisson", "randint", "randn", "seed", "shuffle", "uniform"]
__getattr__ = module_getattr(__name__)


def seed(seed_state: int, ctx: object = "all") -> None:
    """Restart the one stream that all contexts draw from, whatever `ctx` is.

    >>> mx.random.seed(7)
    >>> first = mx.nd.random.uniform().asscalar()
    >>> mx.random.seed(7)
    >>> bool(first == mx.nd.random.uniform().asscalar())
    True
    """
    if not hasattr(seed_state, "__index__"):
        raise MXNetValueError(f"a seed is an integer, not {seed_state!r}")
    sg.random.seed(operator.index(seed_state) % 2**64)
