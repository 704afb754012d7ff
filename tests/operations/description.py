"""What a row of the table of operations says."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from samegrad.contract import dtypes

BOOL = (dtypes.bool_,)
SIGNED = (dtypes.int8, dtypes.int16, dtypes.int32, dtypes.int64)
UNSIGNED = (dtypes.uint8, dtypes.uint16, dtypes.uint32, dtypes.uint64)
INTEGERS = SIGNED + UNSIGNED
FLOATS = (dtypes.float16, dtypes.float32, dtypes.float64)
NUMBERS = INTEGERS + FLOATS
BITS = BOOL + INTEGERS
ALL = BOOL + NUMBERS


class Tolerance(NamedTuple):
    """The relative error that a float result may have, per dtype. Integers and booleans are always exact."""

    float16: float
    float32: float
    float64: float
    floor: float = 0.0
    """Results smaller than this are held to the absolute error of one this large, as terms may have cancelled."""


EXACT = Tolerance(0, 0, 0)
ROUNDED = Tolerance(1e-3, 4e-7, 5e-16)  # OpenCL allows a float32 quotient or square root 3 units in the last place
ELEMENTARY = Tolerance(2e-3, 2e-6, 4e-15)  # and a power 16
ACCUMULATED = Tolerance(2e-3, 1e-5, 1e-13, floor=1)

# These are against finite differences, whose own error sets the limit in float64.
FIRST_DERIVATIVE = Tolerance(2e-2, 2e-5, 1e-8, floor=1)
SECOND_DERIVATIVE = Tolerance(np.nan, 2e-4, 1e-5, floor=1)


class Domain(NamedTuple):
    """Where an operand's values come from: `low` to `high`, or their negatives too if `mirrored`."""

    low: float = -3
    high: float = 3
    mirrored: bool = False
    integers: tuple[int, int] = (-9, 9)
    """The least and greatest value for an integer dtype."""
    sprinkled: tuple[float, ...] = ()
    """Values that replace some of the floats."""


class Operand(NamedTuple):
    """One tensor argument."""

    shape: tuple[int, ...]
    domain: Domain = Domain()
    dtype: np.dtype | None = None
    """Set for masks and indices. The other operands have the dtype under test."""


@dataclass(frozen=True)
class Operation:
    """One way to call one public operation."""

    name: str
    """The public name, then perhaps a slash and what sets this row apart."""

    call: Callable
    """Takes an array namespace, then the operands."""

    cases: tuple[tuple[Operand, ...], ...]
    """The operands of each call. The first is the ordinary case; the rest are corners, such as 0-d and empty."""

    dtypes: tuple[np.dtype, ...] = ALL
    tolerance: Tolerance = EXACT

    reference: Callable | None = None
    """The same on NumPy arrays, whose floats are float64. By default, `call` with NumPy as the namespace."""

    result: np.dtype | None = None
    """The result's dtype. By default the reference's, but for floats the one under test, or else float32."""

    differentiable: bool = True
    traceable: bool = True

    elementwise: bool = False
    """Whether to try every combination of special values."""

    unspecified: Callable | None = None
    """Marks the special values for which the Array API leaves the result open."""

    signed_zeros: bool = True
    """Whether a zero result for special values has the sign of NumPy's."""

    def __str__(self):
        return self.name

    def on_host(self, *operands):
        """The reference's result, without rounding."""
        wide = [x.astype(np.float64 if x.dtype.kind == "f" else x.dtype) for x in operands]
        with np.errstate(all="ignore"):
            return np.asarray(self.reference(*wide) if self.reference else self.call(np, *wide))
