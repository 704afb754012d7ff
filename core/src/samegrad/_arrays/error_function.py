"""The error function, as `tanh(x * r(x * x))`: that is accurate near 0 and reaches 1 exactly, with no branch."""

from collections.abc import Sequence

from ..contract import dtypes
from . import operations
from .array import Array
from .dispatch import update
from .operations import elementwise as apply

# Minimax fits of r for the relative error of erf, highest power first. That error is 1e-7 for the polynomial, which
# keeps rising beyond the fitted range, and 2e-16 for the quotient, up to the limit at which erf rounds to 1.
_SINGLE = (
    1.4182280955556823e-07,
    -5.667421483626468e-06,
    8.762739638191548e-05,
    -0.00061974862145595,
    -0.0001918840174982843,
    0.10276908404931015,
    1.1283792708088205,
)
_NUMERATOR = (
    2.7037153461921407e-09,
    4.345073018107774e-07,
    1.4573457822635032e-05,
    0.00025659213620411606,
    0.00301816627224947,
    0.023976008704766395,
    0.1372405608355903,
    0.4874153937503578,
    1.1283791670955123,
)
_DENOMINATOR = (
    1.4398068184405595e-10,
    8.841959158493238e-08,
    5.420904905432385e-06,
    0.0001111692781807803,
    0.001576972500432758,
    0.013567565713295305,
    0.09076430288707045,
    0.3408807975766527,
    1.0,
)
_LIMIT = 6.0


def erf(x: Array) -> Array:
    wide = operations.widened(x)
    square = apply("multiply", wide, wide)
    if wide.spec.dtype == dtypes.float32:
        ratio = _polynomial(square, _SINGLE)
    else:
        square = apply("minimum", square, _LIMIT**2)
        ratio = _polynomial(square, _NUMERATOR)
        update("divide", ratio, _polynomial(square, _DENOMINATOR))
    update("multiply", ratio, wide)
    return operations.as_dtype(apply("tanh", ratio), x.spec.dtype)


def _polynomial(x: Array, coefficients: Sequence[float]) -> Array:
    """By Horner's rule, in place."""
    total = apply("multiply", x, coefficients[0])
    for coefficient in coefficients[1:-1]:
        update("add", total, operations.literal(coefficient, x.spec))
        update("multiply", total, x)
    update("add", total, operations.literal(coefficients[-1], x.spec))
    return total
