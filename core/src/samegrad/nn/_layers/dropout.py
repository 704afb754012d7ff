"""The dropout layers."""

from typing import Any

from .. import functional as F
from .._arguments import fraction
from .delegating import Delegating


class _Dropout(Delegating):
    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        self._remember(p=fraction(p, "the probability of dropout"), inplace=inplace)

    def _arguments(self) -> dict[str, Any]:
        return {**super()._arguments(), "training": self.training}


class Dropout(_Dropout):
    """`F.dropout`, in training mode only.

    >>> sg.nn.Dropout(1.0).eval()(sg.ones(2)).tolist()
    [1.0, 1.0]
    """

    _function = F.dropout


class Dropout1d(_Dropout):
    """`F.dropout1d`, in training mode only.

    >>> sg.nn.Dropout1d()(sg.ones((1, 8, 3))).var(axis=2).max().item()
    0.0
    """

    _function = F.dropout1d


class Dropout2d(_Dropout):
    """`F.dropout2d`, in training mode only.

    >>> sg.nn.Dropout2d()(sg.ones((1, 8, 3, 3))).var(axis=(2, 3)).max().item()
    0.0
    """

    _function = F.dropout2d
