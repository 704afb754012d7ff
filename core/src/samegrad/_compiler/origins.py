"""Find the line of the user's code that is running."""

import linecache
import sys
from types import FrameType

from ..contract.errors import TraceError


def users_line() -> str:
    """The innermost line on the stack that is neither samegrad's nor NumPy's, as `file:line (code)`."""
    frame: FrameType = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in ("samegrad", "numpy"):
        frame = frame.f_back
    file, line = frame.f_code.co_filename, frame.f_lineno
    code = linecache.getline(file, line).strip()
    return f"{file}:{line}" + (f" ({code})" if code else "")


def untraceable(what: str, advice: str) -> TraceError:
    return TraceError(f"cannot compile {users_line()}, which {what}; {advice}")
