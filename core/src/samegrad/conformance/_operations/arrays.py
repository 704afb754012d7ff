"""The rows of the array functions: here creation and casts, and then those of the other areas."""

from typing import Any

import numpy as np

from ...contract import DType
from ...contract.dtypes import bool_, float16, float32, float64, int8, int16, int32, int64, uint8
from ...contract.tolerances import ELEMENTARY, ROUNDED
from . import elementwise_rows, rearranging_rows, reduction_rows, references, selecting_rows
from .description import ALL, FLOATS, INTEGERS, NUMBERS, Operand, Operation
from .rows import (
    NO_GRADIENT,
    POSITIVE,
    Call,
    DTypes,
    M,
    case,
    named,
    row,
    unary,
)


def created(name: str, call: Call, dtypes: DTypes = ALL, **facts: Any) -> Operation:
    """`call` takes the namespace and a tensor, which carries the dtype under test."""
    return row(name, call, M, dtypes=dtypes, differentiable=False, **facts)


def filled(x: Any) -> Any:
    x[...] = True
    return x


def mixed(name: str, first: DType, second: DType, result: DType) -> Operation:
    """Promotion between two dtypes."""
    operands = Operand(M), Operand(M, POSITIVE, second)
    return row(
        f"{name}/{first} and {second}", named(name), *operands, dtypes=(first,), tolerance=ROUNDED, result=result
    )


WITHOUT_ROW: set[str] = {
    *("__array_namespace_info__", "broadcast_shapes", "can_cast", "finfo", "iinfo", "isdtype", "result_type"),
    *("from_dlpack", "synchronize"),
}
"""The public functions that no row can describe. They have tests of their own."""


# fmt: off
ROWS = (
    # Creation.
    row("asarray/copy", named("asarray", copy=True), M, corners=[case(()), case((0, 3))]),
    created("asarray/list", lambda xp, x: xp.asarray([[1, 0], [0, 1]], dtype=x.dtype)),
    created("asarray/floats", lambda xp, x: xp.asarray([1.5, 2, True]), (float32,)),
    created("asarray/integers", lambda xp, x: xp.asarray([1, -2]), (int32,)),
    created("zeros", lambda xp, x: xp.zeros((2, 3), dtype=x.dtype)),
    created("zeros/default", lambda xp, x: xp.zeros(3), (float32,)),
    created("ones", lambda xp, x: xp.ones((2, 3), dtype=x.dtype)),
    created("ones/0-d", lambda xp, x: xp.ones((), dtype=x.dtype)),
    created("empty", lambda xp, x: filled(xp.empty((2, 3), dtype=x.dtype))),
    created("full", lambda xp, x: xp.full((2, 3), 7, dtype=x.dtype), NUMBERS),
    created("full/default", lambda xp, x: xp.full((2, 0), 0.5), (float32,)),
    created("zeros_like", named("zeros_like")),
    created("ones_like", named("ones_like")),
    created("empty_like", lambda xp, x: filled(xp.empty_like(x))),
    created("full_like", named("full_like", 7), NUMBERS),
    created("arange", lambda xp, x: xp.arange(2, 17, 3, dtype=x.dtype), NUMBERS),
    created("arange/down", lambda xp, x: xp.arange(5, -4, -2), (int32,)),
    created("arange/long", lambda xp, x: xp.arange(10_001), (int32,)),
    created("arange/empty", lambda xp, x: xp.arange(3, 1), (int32,)),
    created("arange/floats", lambda xp, x: xp.arange(0.5, 2, 0.2), (float32,), tolerance=ROUNDED),
    created("linspace", lambda xp, x: xp.linspace(1, 4, 8, dtype=x.dtype), FLOATS, tolerance=ROUNDED),
    created("linspace/open", lambda xp, x: xp.linspace(1, 4, 7, endpoint=False), (float32,), tolerance=ROUNDED),
    created("linspace/one", lambda xp, x: xp.linspace(1, 4, 1), (float32,)),
    created("eye", lambda xp, x: xp.eye(3, dtype=x.dtype)),
    created("eye/shifted", lambda xp, x: xp.eye(3, 5, k=-1, dtype=x.dtype)),

    # Casts and promotion.
    *(unary(f"astype/{to}", ALL, call=named("astype", to), reference=lambda x, to=to: references.cast(x, to),
            result=to, **NO_GRADIENT) for to in ALL),
    row("Tensor.astype", lambda xp, x: x.astype(float64), M, dtypes=(float16, float32), result=float64),
    mixed("add", int8, uint8, int16),
    mixed("add", int32, int64, int64),
    mixed("add", int32, bool_, int32),
    mixed("multiply", float16, float32, float32),
    mixed("multiply", float32, float64, float64),
    mixed("multiply", float16, int64, float16),
    mixed("divide", float32, int32, float32),
    row("multiply/Python float", named("multiply", 0.5), M, dtypes=NUMBERS),
    row("exp/integers", named("exp"), M, dtypes=INTEGERS, tolerance=ELEMENTARY, reference=lambda x: np.exp(x * 1.0)),

    *elementwise_rows.ROWS,
    *reduction_rows.ROWS,
    *rearranging_rows.ROWS,
    *selecting_rows.ROWS,
)
# fmt: on
