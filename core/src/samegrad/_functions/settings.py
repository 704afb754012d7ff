"""Check the plain values that set up a layer or a schedule."""

from collections.abc import Collection
from typing import Any

from .._arrays import layouts
from ..contract.errors import InvalidValueError


def count(value: Any, what: str, least: int = 0) -> int:
    checked = layouts.integer(value, what)
    if checked < least:
        raise InvalidValueError(f"{what} must be at least {least}, not {checked}")
    return checked


def one_of(value: Any, choices: Collection[str], what: str) -> str:
    if not isinstance(value, str) or value not in choices:
        *others, last = map(repr, choices)
        raise InvalidValueError(f"{what} must be {', '.join(others)} or {last}, not {value!r}")
    return value
