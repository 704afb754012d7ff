"""What the objects that stand for a user's function share."""

import functools
import reprlib
import sys
import types
from collections.abc import Callable
from typing import Any

from ..contract.errors import InvalidTypeError


class Wrapper:
    """It has the function's name and docstring, binds as a method, and can be copied and pickled with the function."""

    def __init__(self, function: Callable[..., Any], transform: Callable[..., Any]) -> None:
        if not callable(function):
            raise InvalidTypeError(
                f"{transform.__name__} takes a function, and {reprlib.repr(function)} cannot be called"
            )
        functools.update_wrapper(self, function, updated=())  # type: ignore[arg-type]
        self._function = function
        self._transform = transform

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)  # type: ignore[arg-type]

    def __reduce__(self) -> str | tuple[Any, ...]:
        """One that replaced its function in a module goes by that name."""
        name = getattr(self, "__qualname__", "")
        return name if getattr(sys.modules.get(self.__module__), name, None) is self else self._rebuilt()

    def __repr__(self) -> str:
        return f"samegrad.{self._transform.__name__}({self._function!r})"

    def _rebuilt(self) -> tuple[Any, ...]:
        return self._transform, (self._function,)

    def _reaches(self) -> list[object]:
        return [self._function]
