"""A few bytes that two processes share, which say what the worker is doing even once it has hung or crashed."""

import mmap
import pickle
import struct
from pathlib import Path
from typing import NamedTuple

from ._kernels.invocation import Invocation

_HEAD = struct.Struct("<Q32s32s")
_LENGTH = struct.Struct("<I")
_SIZE = 1 << 17
# After a kernel has run, it is the likelier cause of trouble in one of these.
_BYSTANDERS = frozenset({"allocate", "view", "from_host", "to_host", "synchronize"})


class Reading(NamedTuple):
    beats: int
    hook: str
    """The one that was called last."""
    kernel: str
    """The last one of this check that computes."""


class Pulse:
    def __init__(self, path: Path) -> None:
        with path.open("a+b") as file:
            file.truncate(_SIZE)
            self._memory = mmap.mmap(file.fileno(), _SIZE)
        self._beats = self.read().beats
        self._kernel = b""

    def begin(self) -> None:
        """A new check starts."""
        self._kernel = b""
        self.note_call(None)
        self.beat("")

    def beat(self, hook: str) -> None:
        self._beats += 1
        if hook and hook not in _BYSTANDERS:
            self._kernel = hook.encode()
        _HEAD.pack_into(self._memory, 0, self._beats, hook.encode(), self._kernel)

    def note_call(self, call: Invocation | None) -> None:
        """Keep the call that is about to be made, if it is small."""
        small = call is not None and sum(x.values.nbytes for x in call.arrays) < _SIZE // 2
        data = pickle.dumps(call) if small else b""
        start = _HEAD.size + _LENGTH.size
        self._memory[start : start + len(data)] = data
        _LENGTH.pack_into(self._memory, _HEAD.size, len(data))

    def read(self) -> Reading:
        beats, *names = _HEAD.unpack_from(self._memory)
        return Reading(beats, *[name.rstrip(b"\0").decode(errors="replace") for name in names])

    def last_call(self) -> Invocation | None:
        (length,) = _LENGTH.unpack_from(self._memory, _HEAD.size)
        try:
            call = pickle.loads(self._memory[_HEAD.size + _LENGTH.size :][:length])
        except Exception:  # there is none, or the crash came while it was written
            return None
        return call if isinstance(call, Invocation) else None

    def close(self) -> None:
        self._memory.close()
