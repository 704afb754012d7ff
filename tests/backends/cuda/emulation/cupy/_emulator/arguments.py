"""Refuse the arguments that a Cython function with these types refuses."""

import functools
import inspect
import operator
from typing import NamedTuple


class Integer(NamedTuple):
    name: str
    values: range


c_int = Integer("int", range(-(2**31), 2**31))
unsigned_int = Integer("unsigned int", range(2**32))
intptr_t = Integer("intptr_t", range(-(2**63), 2**63))
ptrdiff_t = Integer("ptrdiff_t", range(-(2**63), 2**63))
size_t = Integer("size_t", range(2**64))


def typed(function):
    kinds = {name: function.__annotations__.get(name) for name in inspect.signature(function).parameters}

    @functools.wraps(function)
    def checked(*arguments, **named):
        for name, value in (*zip(kinds, arguments, strict=False), *named.items()):
            kind = kinds[name]
            if isinstance(kind, Integer):
                if operator.index(value) not in kind.values:
                    raise OverflowError(f"{name} = {value} does not fit {kind.name}")
            elif kind is not None and value is not None and not isinstance(value, kind):
                raise TypeError(f"{name} must be {kind.__name__}, not {type(value).__name__}")
        return function(*arguments, **named)

    return checked
