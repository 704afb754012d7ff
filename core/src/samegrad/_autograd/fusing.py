"""Primitives whose values and rules each take several kernels, which run as one program where nothing is recorded."""

import functools
from collections.abc import Callable
from typing import Any

from .._arrays.array import Array
from .._compiler.eager_fusion import fused, fused_elementwise
from .primitive import Primitive
from .tape import recording
from .tensor import Tensor, wrap

_Rule = Callable[..., Tensor]


def fused_primitive(forward: Callable[..., Array], *rules: _Rule, arguments: str = "x y") -> Primitive:
    """A `Primitive` of functions that `fused` takes."""
    return Primitive(fused(forward), *map(_fused_rule, rules), arguments=arguments)


def elementwise_primitive(forward: Callable[..., Array], *rules: _Rule, arguments: str = "x y") -> Primitive:
    """A `Primitive` of functions that `fused_elementwise` takes."""
    return Primitive(fused_elementwise(forward), *map(elementwise_rule, rules), arguments=arguments)


def elementwise_rule(rule: _Rule) -> _Rule:
    return _fused_rule(rule, fused_elementwise)


def _fused_rule(rule: _Rule, fuse: Callable[[Callable[..., Array]], Callable[..., Array]] = fused) -> _Rule:
    @fuse
    @functools.wraps(rule)
    def on_arrays(*arguments: Any) -> Array:
        return rule(*[wrap(x) if type(x) is Array else x for x in arguments])._array

    @functools.wraps(rule)
    def run(*arguments: Any) -> Tensor:
        if recording.get() is not None:
            return rule(*arguments)
        return wrap(on_arrays(*[x._array if isinstance(x, Tensor) else x for x in arguments]))

    return run
