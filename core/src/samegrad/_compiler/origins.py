"""Find the line of the user's code that is running."""

import linecache
import sys
from types import FrameType

from ..contract.errors import TraceError

_NOT_THE_USERS = ("samegrad", "numpy", "collections", "_collections_abc")  # the last two lend methods to its dicts


class Origin(str):
    """Where a kernel call came from, as a message says it.

    `line` is the line that it counts for: if it is part of a `backward` pass, the one that is being differentiated.
    """

    line: str
    backward: bool

    @staticmethod
    def of(text: str, line: str, backward: bool) -> "Origin":
        origin = Origin(text)
        origin.line, origin.backward = line, backward
        return origin

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)  # it may be a note on an error, whose pickle must name only what is public


def running_line() -> Origin:
    line = users_line()
    return Origin.of(line, line, False)


def users_line() -> str:
    """The innermost line on the stack that is the user's own, as `file:line (code)`."""
    frame: FrameType = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _NOT_THE_USERS:
        frame = frame.f_back
    file, line = frame.f_code.co_filename, frame.f_lineno
    code = linecache.getline(file, line).strip()
    return f"{file}:{line}" + (f" ({code})" if code else "")


def untraceable(what: str, advice: str) -> TraceError:
    return TraceError(f"cannot compile {users_line()}, which {what}; {advice}")
