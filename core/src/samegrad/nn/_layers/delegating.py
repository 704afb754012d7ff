"""The layers that only remember arguments for one function."""

from collections.abc import Callable
from typing import Any, ClassVar

from .module import Module


class Delegating(Module):
    """Its constructor calls `_remember`, and a call passes what was remembered to the function, by name."""

    _function: ClassVar[Callable[..., Any]]
    _layer_settings: tuple[str, ...]  # type: ignore[misc]

    def _remember(self, **settings: Any) -> None:
        vars(self).update(settings, _layer_settings=tuple(settings))

    def _arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._layer_settings}

    def forward(self, input: Any) -> Any:
        return type(self)._function(input, **self._arguments())
