"""Padding in PyTorch's terms."""

from collections.abc import Sequence

from .._arrays import layouts
from .._autograd.tensor import Tensor
from .._functions.operands import single
from .._functions.padding import pad as pad_all_axes
from .._functions.settings import one_of
from ..contract.errors import InvalidValueError

_MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def pad(input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Tensor:
    """Widen axes by `(before, after)` for the last, then for the one before it, and so on. A negative width crops.

    The modes are "constant", "reflect", "replicate" and "circular".

    >>> F.pad(sg.asarray([[1, 2, 3]]), (1, -1)).tolist()
    [[0, 1, 2]]
    """
    x, widths = single("pad", input), layouts.integers(pad, "a width in pad")
    if len(widths) % 2 or len(widths) > 2 * x.ndim:
        raise InvalidValueError(f"pad needs a pair of widths for each of at most {x.ndim} axes, not {widths}")
    if one_of(mode, _MODES, "mode") != "constant" and value:
        raise InvalidValueError(f"the mode {mode!r} takes no value")
    pairs = [(0, 0)] * (x.ndim - len(widths) // 2) + list(zip(widths[-2::-2], widths[::-2], strict=True))
    kept = []
    for (before, after), length in zip(pairs, x.shape, strict=True):
        most = {"reflect": max(length - 1, 0), "circular": length}.get(mode)
        if length + min(before, 0) + min(after, 0) < 0 or (most is not None and max(before, after) > most):
            raise InvalidValueError(f"the shape {x.shape} is too small for the widths {widths} in the mode {mode!r}")
        kept.append(slice(max(-before, 0), after if after < 0 else None))
    grown = [(max(before, 0), max(after, 0)) for before, after in pairs]
    if mode == "circular":  # it wraps around what is left
        return pad_all_axes(x[*kept], grown, "wrap")
    return pad_all_axes(x, grown, _MODES[mode], constant_values=value if mode == "constant" else None)[*kept]
