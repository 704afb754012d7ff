"""The checks of the four levels. They depend on the settings alone, so no backend is loaded to list them."""

import difflib

from ..._devices.validation import HOOKS
from ...contract.errors import InvalidValueError
from .._settings import LEVELS, Check, Settings
from . import gradients, kernels, plugin, programs


def select(settings: Settings) -> list[Check]:
    """The checks that pass the filters, in an order in which each rests only on earlier ones."""
    for kind, asked, known in (("level", settings.levels, LEVELS), ("kernel", settings.kernels, sorted(HOOKS))):
        if unknown := [name for name in asked if name not in known]:
            close = difflib.get_close_matches(unknown[0], known, n=1) if kind == "kernel" else []
            hint = f"did you mean {close[0]}?" if close else f"there are {', '.join(known)}"
            raise InvalidValueError(f"there is no {kind} {unknown[0]!r}; {hint}")
    chosen = [
        check
        for level in (plugin, kernels, gradients, programs)
        for check in level.checks(settings)
        if check.level in (settings.levels or LEVELS)
        and (not settings.kernels or check.kernel in settings.kernels)
        and settings.match in check.name
    ]
    if not chosen:
        raise InvalidValueError("no check passes all the filters")
    return chosen
