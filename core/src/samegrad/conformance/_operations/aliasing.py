"""Derive from a row one in which the float operands are one tensor, or overlapping views of it."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .description import Domain, Operand, Operation


def aliased(operation: Operation) -> Operation | None:
    """None if the row has not two such operands, or if no values suit them all."""
    case = operation.cases[0]
    shared = [x for x in case if x.dtype is None]
    if len(shared) < 2:
        return None
    domain = Domain(max(x.domain.low for x in shared), min(x.domain.high for x in shared))
    if domain.high - domain.low < 0.25 or any(x.domain.sprinkled for x in shared):
        return None
    leaf = Operand(max((x.shape for x in shared), key=math.prod), domain)

    def spread(call: Callable[..., Any], xp: Any, whole: Any, *others: Any) -> Any:
        def part(shape: tuple[int, ...]) -> Any:
            return whole if shape == leaf.shape else xp.reshape(xp.reshape(whole, (-1,))[: math.prod(shape)], shape)

        rest = iter(others)
        return call(*[part(x.shape) if x.dtype is None else next(rest) for x in case])

    return dataclasses.replace(
        operation,
        name=f"{operation} with aliased operands",
        cases=((leaf, *[x for x in case if x.dtype is not None]),),
        call=lambda xp, *operands: spread(lambda *given: operation.call(xp, *given), xp, *operands),
        reference=lambda *operands: spread(operation.on_host, np, *operands),
    )
