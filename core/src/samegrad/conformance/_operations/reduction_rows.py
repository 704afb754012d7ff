"""The rows of the reductions, the running sums and the products of tensors."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...contract import Shape
from ...contract.dtypes import bool_, int8, int32
from ...contract.tolerances import ACCUMULATED, EXACT, ROUNDED, Tolerance
from . import references
from .description import ALL, FLOATS, NUMBERS, Domain, Operand, Operation
from .rows import (
    CUBE,
    NO_GRADIENT,
    NOT_FINITE,
    PRODUCT,
    TIED,
    UNIT,
    DTypes,
    M,
    case,
    named,
    row,
)


def reductions(
    name: str,
    dtypes: DTypes,
    tolerance: Tolerance = EXACT,
    several_axes: bool = True,
    of_nothing: bool = False,
    **facts: Any,
) -> Iterator[Operation]:
    facts |= {"dtypes": dtypes, "tolerance": tolerance}
    empty = [case((2, 0, 4))] if of_nothing else []
    yield row(name, named(name), CUBE, corners=[case(()), case((1031,)), *empty], **facts)
    corners = [case((0, 3, 4)), case((2, 1, 4)), case((3, 300, 5)), *empty]
    yield row(f"{name}/axis", named(name, axis=1), CUBE, corners=corners, **facts)
    yield row(f"{name}/keepdims", named(name, axis=-1, keepdims=True), M, corners=[case((3, 300))], **facts)
    yield row(f"Tensor.{name}", lambda xp, x: getattr(x, name)(axis=0), M, **facts)
    if several_axes:
        yield row(f"{name}/axes", named(name, axis=(-1, 0)), CUBE, **facts)
    facts |= {"dtypes": FLOATS, "differentiable": False}
    yield row(f"{name}/not finite", named(name, axis=1), Operand((12, 3), NOT_FINITE), **facts)


def einsum(label: str, subscripts: str, *shapes: Shape, **facts: Any) -> Operation:
    return row(f"einsum/{label}", lambda xp, *operands: xp.einsum(subscripts, *operands), *shapes, **PRODUCT, **facts)


def running(name: str, domain: Domain) -> Iterator[Operation]:
    facts: dict[str, Any] = {"dtypes": ALL, "tolerance": ACCUMULATED}
    corners = [case(Operand((length,), domain)) for length in (0, 1, 131)]
    yield row(
        name,
        named(name),
        Operand((11,), domain),
        corners=corners,
        **facts,
        reference=functools.partial(references.running, name),
    )
    options: dict[str, Any] = {"axis": 1, "include_initial": True}
    yield row(
        f"{name}/initial",
        named(name, **options),
        Operand((2, 6, 2), domain),
        corners=[case((2, 0))],
        **facts,
        reference=functools.partial(references.running, name, **options),
    )


NEAR_ONE = Domain(0.6, 1.5, mirrored=True, integers=(-3, 3))
WITH_ZEROS = Domain(-1.5, 1.5, sprinkled=(0.0, 0.75, -1.25))


# fmt: off
ROWS = (
    # Reductions.
    *reductions("sum", ALL, ACCUMULATED, of_nothing=True),
    row("sum/no axes", named("sum", axis=()), M, dtypes=FLOATS),
    row("sum/dtype", named("sum", dtype=int32), M, dtypes=(bool_, int8, int32)),
    *reductions("mean", FLOATS, ACCUMULATED),
    *reductions("var", FLOATS, ACCUMULATED),
    row("var/correction", named("var", axis=0, correction=1), M, dtypes=FLOATS, tolerance=ACCUMULATED),
    *reductions("std", FLOATS, ACCUMULATED),
    row("std/correction", named("std", axis=0, correction=1), M, dtypes=FLOATS, tolerance=ACCUMULATED),
    *(row(f"logsumexp/{label}", named("logsumexp", **options), CUBE, dtypes=FLOATS, tolerance=ACCUMULATED,
          reference=functools.partial(references.logsumexp, **options),
          corners=[case((3, 300, 5)), case(Operand((3, 300, 5), Domain(900, 903)))])
      for label, options in {"all": {}, "axis": {"axis": 1, "keepdims": True}}.items()),
    row("logsumexp/not finite", named("logsumexp", axis=1), Operand((40, 2), NOT_FINITE), dtypes=FLOATS,
        tolerance=ACCUMULATED, reference=lambda x: np.log(np.exp(x).sum(1)), corners=[case((2, 0))], **NO_GRADIENT),
    *reductions("max", NUMBERS),
    *reductions("min", NUMBERS),
    *(each for name in ("argmax", "argmin") for each in reductions(name, NUMBERS, several_axes=False, **NO_GRADIENT)),
    *(row(f"{name}/ties", named(name, axis=1), Operand((3, 9), TIED), dtypes=FLOATS, **NO_GRADIENT)
      for name in ("argmax", "argmin")),
    *(each for name in ("any", "all") for each in reductions(name, ALL, of_nothing=True, **NO_GRADIENT)),

    row("count_nonzero", named("count_nonzero", axis=(0, 2)), Operand(CUBE, WITH_ZEROS), **NO_GRADIENT),
    row("prod", named("prod"), Operand((7,), NEAR_ONE), tolerance=ACCUMULATED, corners=[case(()), case((2, 0))]),
    row("prod/zeros", named("prod", axis=(2, 0), keepdims=True), Operand((2, 5, 2), WITH_ZEROS), dtypes=FLOATS,
        tolerance=ACCUMULATED, corners=[case((2, 0, 2)), case((1, 3, 1))]),
    row("prod/not finite", named("prod", axis=1), Operand((12, 3), NOT_FINITE), dtypes=FLOATS, tolerance=ACCUMULATED,
        **NO_GRADIENT),

    # Running sums and differences.
    *running("cumulative_sum", UNIT),
    *running("cumulative_prod", NEAR_ONE),
    row("Tensor.cumprod/zeros", lambda xp, x: x.cumprod(axis=0), Operand((6, 3), WITH_ZEROS), dtypes=FLOATS,
        tolerance=ACCUMULATED),
    row("diff", named("diff"), M, tolerance=ROUNDED, corners=[case((1,)), case((2, 0))]),
    row("diff/twice", lambda xp, x, first, last: xp.diff(x, n=2, axis=0, prepend=first, append=last), M, (), (2, 4),
        dtypes=FLOATS, tolerance=ACCUMULATED._replace(floor=4)),

    # Matrices.
    row("matmul", named("matmul"), M, (4, 5), **PRODUCT,
        corners=[case((0, 4), (4, 5)), case((3, 0), (0, 5)), case((1, 1), (1, 1)), case((67, 19), (19, 35))]),
    row("matmul/batched", named("matmul"), (2, 1, 2, 3), (3, 3, 2), **PRODUCT,
        corners=[case(CUBE, (4, 2)), case(M, (2, 4, 2)), case((0, 3, 4), (4, 2))]),
    row("matmul/vectors", named("matmul"), (4,), (4,), **PRODUCT,
        corners=[case((4,), (4, 3)), case(M, (4,)), case((3,), CUBE), case(CUBE, (4,))]),
    row("matmul/own transpose", lambda xp, x: xp.matmul(x, x.T), M, **PRODUCT),
    row("tensordot", named("tensordot"), CUBE, (3, 4, 2), **PRODUCT, corners=[case(M, M), case((2, 0, 4), (0, 4))]),
    row("tensordot/lists", named("tensordot", axes=((2, 0), (0, -1))), CUBE, (4, 3, 2), **PRODUCT),
    row("vecdot", named("vecdot", axis=-2), CUBE, (3, 1), **PRODUCT, corners=[case((0, 2), (0, 2))]),
    einsum("batched", "bij,bkj->kbi", CUBE, (2, 2, 4),
           corners=[case((1, 3, 4), (2, 2, 1)), case((2, 3, 0), (2, 2, 0))]),
    einsum("chain", "...i,ij,jj,k", (2, 3), (3, 2), (2, 2), (2,)),
    einsum("diagonal", "iji->ji", (3, 2, 3)),
    row("Tensor.dot", lambda xp, x, y: x.dot(y), M, (2, 4, 2), **PRODUCT, corners=[case((4,), (4,)), case(M, ())]),
    row("Tensor.diagonal", lambda xp, x: x.diagonal(-1, 2, 1), CUBE),
    row("Tensor.trace", lambda xp, x: x.trace(1), M, **PRODUCT),
    row("matrix_transpose", named("matrix_transpose"), CUBE, corners=[case((0, 3))]),
    *(row(f"{name}/{k}", named(name, k=k), CUBE, corners=[case((4, 2)), case((0, 3))])
      for name, k in (("tril", 0), ("tril", -2), ("triu", 1), ("triu", -9))),
    row("Tensor.T", lambda xp, x: x.T, M),
    row("Tensor.mT", lambda xp, x: x.mT, CUBE),
)
# fmt: on
