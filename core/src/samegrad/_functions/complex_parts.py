"""The parts of complex numbers, and the one primitive behind every function of one such number."""

from collections.abc import Callable

from .._arrays import operations
from .._autograd import linear
from .._autograd.primitive import Primitive
from .._autograd.tensor import Tensor
from .operands import INEXACT, single

complex_function = Primitive(operations.complex_function, linear.through_complex, arguments="x name")
_nothing = Primitive(lambda x: operations.full(0, x.spec), None)


def real_or_complex(name: str, of_reals: Callable[[Tensor], Tensor], x: Tensor, kinds: str = INEXACT) -> Tensor:
    """Apply the function of that name. This is on the eager hot path, so floats come first."""
    if isinstance(x, Tensor) and x._array.spec.dtype.kind == "f":
        return of_reals(x)
    x = single(f"take {name} of", x, kinds)
    return complex_function(x, name) if x.dtype.kind == "c" else of_reals(x)


def real(x: Tensor, /) -> Tensor:
    """The real part: a copy, or for a real tensor a view.

    >>> sg.real(sg.asarray(1 + 2j, device="cpu")).item()
    1.0
    """
    x = single("take the real part of", x)
    return complex_function(x, "real") if x.dtype.kind == "c" else x[...]


def imag(x: Tensor, /) -> Tensor:
    """The imaginary part, as a copy.

    >>> sg.imag(sg.asarray(1 + 2j, device="cpu")).item()
    2.0
    """
    x = single("take the imaginary part of", x)
    return complex_function(x, "imag") if x.dtype.kind == "c" else _nothing(x)


def conj(x: Tensor, /) -> Tensor:
    """The complex conjugate.

    >>> sg.conj(sg.asarray(1 + 2j, device="cpu")).item()
    (1-2j)
    """
    x = single("conjugate", x)
    return complex_function(x, "conj") if x.dtype.kind == "c" else linear.copy(x)
