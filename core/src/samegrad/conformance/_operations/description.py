"""What a row of the table of operations says."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._devices.accuracy import Host, widened
from ...contract import DType, Shape, dtypes
from ...contract.tolerances import EXACT, Tolerance

BOOL = (dtypes.bool_,)
SIGNED = (dtypes.int8, dtypes.int16, dtypes.int32, dtypes.int64)
UNSIGNED = (dtypes.uint8, dtypes.uint16, dtypes.uint32, dtypes.uint64)
INTEGERS = SIGNED + UNSIGNED
FLOATS = (dtypes.float16, dtypes.float32, dtypes.float64)
NUMBERS = INTEGERS + FLOATS
BITS = BOOL + INTEGERS
ALL = BOOL + NUMBERS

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

    shape: Shape
    domain: Domain = Domain()
    dtype: DType | None = None
    """Set for masks and indices. The other operands have the dtype under test."""


@dataclass(frozen=True)
class Operation:
    """One way to call one public operation."""

    name: str
    """The public name, then perhaps a slash and what sets this row apart."""

    call: Callable[..., Any]
    """Takes an array namespace, then the operands."""

    cases: tuple[tuple[Operand, ...], ...]
    """The operands of each call. The first is the ordinary case; the rest are corners, such as 0-d and empty."""

    dtypes: tuple[DType, ...] = ALL
    tolerance: Tolerance = EXACT

    reference: Callable[..., Any] | None = None
    """The same on NumPy arrays, whose floats are float64. By default, `call` with NumPy as the namespace."""

    result: DType | None = None
    """The result's dtype. By default the reference's, but for floats the one under test, or else float32."""

    differentiable: bool = True
    traceable: bool = True

    elementwise: bool = False
    """Whether to try every combination of special values."""

    unspecified: Callable[..., Any] | None = None
    """Marks the special values for which the Array API leaves the result open."""

    signed_zeros: bool = True
    """Whether a zero result for special values has the sign of NumPy's."""

    def __str__(self) -> str:
        return self.name

    def on_host(self, *operands: Host) -> Host:
        """The reference's result, without rounding."""
        wide = [widened(x) if x.dtype.kind in "fc" else x.copy() for x in operands]
        with np.errstate(all="ignore"):
            return np.asarray(self.reference(*wide) if self.reference else self.call(np, *wide))
