"""Check the arguments of a schedule, before it changes its optimizer."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

from ..._functions.operands import is_number, number
from ...contract.errors import InvalidTypeError, InvalidValueError
from .._optimizer import Optimizer

_Value = TypeVar("_Value")


def checked_optimizer(optimizer: object) -> Optimizer:
    if not isinstance(optimizer, Optimizer):
        raise InvalidTypeError(f"a schedule needs an optimizer, not {type(optimizer).__name__}")
    if not all(is_number(group.get("lr")) for group in optimizer.param_groups):
        raise InvalidTypeError("a schedule needs each group's lr to be a number, which a compiled step reads anew too")
    return optimizer


def amount(value: Any, what: str, most: float = math.inf, *, positive: bool = False) -> float:
    checked = number(value, what)
    if not 0 <= checked <= most or (positive and not checked):
        upper = f" and at most {most}" if most < math.inf else ""
        raise InvalidValueError(f"{what} must be {'above' if positive else 'at least'} 0{upper}, not {checked}")
    return checked


def function(value: Any, what: str) -> Callable[[float], float]:
    if not callable(value):
        raise InvalidTypeError(f"{what} must be a function, not {type(value).__name__}")
    checked: Callable[[float], float] = value
    return checked


def per_group(optimizer: Optimizer, value: Any, what: str, check: Callable[[Any, str], _Value]) -> list[_Value]:
    """From one value for all groups, or a list with one for each."""
    groups = len(checked_optimizer(optimizer).param_groups)
    values = value if isinstance(value, list | tuple) else [value] * groups
    if len(values) != groups:
        raise InvalidValueError(f"{what} has {len(values)} values, and the optimizer has {groups} parameter groups")
    return [check(each, what) for each in values]
