"""`mx.sym`: computations as graphs, with a function for each operator."""

from .._unsupported import module_getattr
from . import _internal, _operators, contrib, image, linalg, random, symbol
from ._creation import (
    Group,
    arange,
    eye,
    full,
    hypot,
    linspace,
    load,
    load_json,
    maximum,
    minimum,
    ones,
    power,
    split_v2,
    var,
    zeros,
)
from ._symbol import Symbol

Variable = var
pow = power
fromjson = load_json  # its name in MXNet 2

__all__ = [
    "Group",
    "Symbol",
    "Variable",
    "_internal",
    "arange",
    "contrib",
    "eye",
    "fromjson",
    "full",
    "hypot",
    "image",
    "linalg",
    "linspace",
    "load",
    "load_json",
    "maximum",
    "minimum",
    "ones",
    "pow",
    "power",
    "random",
    "split_v2",
    "symbol",
    "var",
    "zeros",
]

_FUNCTIONS = {name: each for name, each in _operators.functions("", __name__).items() if name not in __all__}
globals().update(_FUNCTIONS)
__all__ += list(_FUNCTIONS)
_operators.add_methods(globals())

__getattr__ = module_getattr(__name__)
