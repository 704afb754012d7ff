"""Let a buffer be filled with recorded values again after the tape of its last filling was freed."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays.array import extents_meet
from ..contract import Layout
from .tape import FREED


class Refill:
    """Which elements of a buffer hold recorded values, and which of those belong to a freed tape.

    One object serves a whole run of writes to the buffer and is brought up to date by each.
    """

    __slots__ = ("freed", "reason", "stale", "written")

    def __init__(self, written: set[Layout], size: int = 0, reason: str = FREED) -> None:
        """Start from a buffer whose `written` windows are all stale, for that reason."""
        self.freed = False  # a write of this run was freed, so no gradient can pass the later ones either
        self.reason = reason
        self.written = written
        self.stale = np.zeros(size, bool) if written else None
        for window in written:
            self._mask(window)[...] = True

    def __copy__(self) -> Refill:
        twin = Refill(set(), reason=self.reason)
        twin.written, twin.stale = set(self.written), None if self.stale is None else self.stale.copy()
        twin.freed = self.freed
        return twin

    def fingerprint(self) -> Hashable:
        return frozenset(self.written), None if self.stale is None else self.stale.tobytes(), self.reason, self.freed

    def is_stale(self, window: Layout) -> bool:
        return self.stale is not None and bool(self._mask(window).any())

    def was_recorded(self, window: Layout, size: int) -> bool:
        """Whether any element of the window may hold a recorded value. The others are constants."""
        near = {each for each in self.written if extents_meet(each.extent, window.extent)}
        return not window.size or Refill(near, size).is_stale(window)

    def note(self, window: Layout, *, recorded: bool, whole: bool) -> None:
        """Follow a write to the `whole` window, or to unknown parts of it."""
        if recorded:
            self.written.add(window)
        if whole and self.stale is not None:
            self._mask(window)[...] = False

    def _mask(self, window: Layout) -> NDArray[Any]:
        return np.ndarray(window.shape, bool, self.stale, window.offset if window.size else 0, window.strides)
