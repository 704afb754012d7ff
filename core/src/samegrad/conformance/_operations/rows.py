"""Shorthand for writing rows."""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from numpy import inf, nan

from ...contract import DType, Shape
from ...contract.dtypes import bool_, int64
from ...contract.tolerances import ACCUMULATED, EXACT, Tolerance
from .description import NUMBERS, Domain, Operand, Operation

Call: TypeAlias = Callable[..., Any]
Case: TypeAlias = tuple[Operand, ...]
DTypes: TypeAlias = tuple[DType, ...]
Domains: TypeAlias = tuple[Domain, Domain]

REAL = Domain()
POSITIVE = Domain(0.3, 3, integers=(1, 9))
DIVISOR = Domain(1.1, 2.9, mirrored=True, integers=(1, 5))
EXPONENT = Domain(-2, 2, integers=(0, 5))
UNIT = Domain(-0.9, 0.9)
SHIFT = Domain(integers=(0, 7))
NOT_FINITE = Domain(sprinkled=(nan, inf, -inf))
TIED = Domain(sprinkled=(3.0, 3.0, -3.0, -3.0))

PRODUCT: dict[str, Any] = {"dtypes": NUMBERS, "tolerance": ACCUMULATED}
NO_GRADIENT: dict[str, Any] = {"differentiable": False}

M = (3, 4)
CUBE = (2, 3, 4)


def case(*operands: Operand | Shape) -> Case:
    """The operands of one call, where a bare shape stands for ordinary numbers."""
    return tuple(x if isinstance(x, Operand) else Operand(x) for x in operands)


def mask(*shape: int) -> Operand:
    return Operand(shape, dtype=bool_)


def index(shape: Shape, length: int, dtype: DType = int64, negative: bool = True) -> Operand:
    """Indices into an axis of that length. There are enough in most rows that some repeat."""
    return Operand(shape, Domain(integers=(-length if negative else 0, length - 1)), dtype)


def row(name: str, call: Call, *operands: Operand | Shape, corners: Iterable[Case] = (), **facts: Any) -> Operation:
    return Operation(name, call, (case(*operands), *corners), **facts)


def named(name: str, *arguments: Any, **options: Any) -> Call:
    """Call the namespace's function of that name with the operands, then these arguments."""
    function = operator.attrgetter(name.partition("/")[0])
    return lambda xp, *operands: function(xp)(*operands, *arguments, **options)


def unary(
    name: str,
    dtypes: DTypes,
    tolerance: Tolerance = EXACT,
    domain: Domain = REAL,
    call: Call | None = None,
    **facts: Any,
) -> Operation:
    cases = tuple(case(Operand(shape, domain)) for shape in (M, (), (0, 3), (1031,)))
    return Operation(name, call or named(name), cases, dtypes, tolerance, **{"elementwise": True, **facts})


def binary(
    name: str,
    dtypes: DTypes,
    tolerance: Tolerance = EXACT,
    domains: Domains = (REAL, REAL),
    call: Call | None = None,
    **facts: Any,
) -> Operation:
    shapes = ((M, M), ((2, 1, 4), (3, 1)), ((), (5,)), ((), ()), ((0, 3), (3,)), ((1031,), (1031,)))
    cases = tuple(tuple(map(Operand, pair, domains)) for pair in shapes)
    return Operation(name, call or named(name), cases, dtypes, tolerance, **{"elementwise": True, **facts})


def changed(change: Call) -> Call:
    """Change a copy of the first operand in place, as a leaf itself may not be written to while recording."""

    def call(xp: Any, x: Any, *others: Any) -> Any:
        y = xp.asarray(x, copy=True)
        change(y, *others)
        return y

    return call
