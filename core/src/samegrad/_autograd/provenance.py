"""Which line of the user's code a kernel call comes from, and in a backward pass, which line it differentiates.

A node has no field for its line, which would cost every eager operation. Tracing and shadow mode note instead at which
serial each line began.
"""

import bisect
from collections.abc import Callable
from contextvars import ContextVar

from .._compiler.origins import users_line
from .tape import Node, next_serial

_MAX_NOTES = 100_000

_notes: list[tuple[int, str]] = [(0, "")]
_differentiated: ContextVar[str] = ContextVar("samegrad_differentiated", default="")


def locate() -> str:
    """The origin of the kernel call that is being made. The next nodes count as made there."""
    line, forward = users_line(), _differentiated.get()
    note(forward or line)
    return f"{line}, for the gradient of {forward}" if forward and forward != line else line


def note(line: str) -> None:
    """The nodes from now on are made at that line. An empty one means that nobody is following."""
    if line != _notes[-1][1]:
        _notes.append((next_serial(), line))
        if len(_notes) > _MAX_NOTES:
            _notes[: _MAX_NOTES // 2] = [(0, "")]


def line_of(node: Node) -> str:
    """Where a node was made, or nothing if that is not known."""
    return _notes[bisect.bisect(_notes, (node.serial,)) - 1][1]


def announcer() -> Callable[[list[Node]], Node]:
    """`list.pop` for a backward pass that has a context of its own: the next kernels are that node's."""
    outer = _differentiated.get()

    def pop(nodes: list[Node]) -> Node:
        _differentiated.set(line_of(nodes[-1]) or outer)
        return nodes.pop()

    return pop
