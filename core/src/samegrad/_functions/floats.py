"""The sign bit and the neighbours of floats."""

from .._arrays import bits
from .._autograd.primitive import Primitive, unchanged
from .._autograd.tensor import Tensor, wrap
from .arithmetic import sign
from .operands import FLOATS, Operand, single, unify

_copysign = Primitive(bits.copysign, lambda g, x, out: g * (sign(x) * sign(out)), None)
_nextafter = Primitive(bits.nextafter, unchanged, None)


def signbit(x: Tensor, /) -> Tensor:
    """Whether the sign bit is set, as it is for -0.0.

    >>> sg.signbit(sg.asarray([0.0, -0.0, -2.0])).tolist()
    [False, True, True]
    """
    return wrap(bits.signbit(single("take the sign bit of", x, FLOATS)._array))


def copysign(x1: Operand, x2: Operand, /) -> Tensor:
    """The magnitude of `x1` with the sign bit of `x2`.

    >>> sg.copysign(3, sg.asarray([1.0, -0.0])).tolist()
    [3.0, -3.0]
    """
    return _copysign(*unify("copy the sign of", x1, x2, kinds=FLOATS))


def nextafter(x1: Operand, x2: Operand, /) -> Tensor:
    """The float next to `x1` in the direction of `x2`. Its slope in `x1` is 1.

    >>> sg.nextafter(sg.asarray(1.0), 2).item() == 1 + 2**-23
    True
    """
    return _nextafter(*unify("take nextafter of", x1, x2, kinds=FLOATS))
