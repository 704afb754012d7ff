"""Which line of the user's code a kernel call comes from, and in a backward pass, which line it differentiates.

A node has no field for its line, which would cost every eager operation. Tracing, shadow mode and the profiler note
instead at which serial each line began.
"""

import bisect
import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from .._arrays.monitors import setting
from .._compiler.origins import Origin, users_line
from .tape import Node, next_serial

_MAX_NOTES = 100_000

_books: ContextVar[tuple[list[tuple[int, str]], ...]] = ContextVar("samegrad_notes", default=([(0, "")],))
"""Where notes are kept. The last is the whole process's, in which the lines of several threads can get mixed."""

_differentiated: ContextVar[str | None] = ContextVar("samegrad_differentiated", default=None)


def locate() -> Origin:
    """The origin of the kernel call that is being made. The next nodes count as made there."""
    line, forward = users_line(), _differentiated.get()
    note(forward or line)
    text = f"{line}, for the gradient of {forward}" if forward and forward != line else line
    return Origin.of(text, forward or line, forward is not None)


@contextlib.contextmanager
def noted_apart() -> Iterator[None]:
    """Inside this block, what other threads do cannot blur where a node was made."""
    try:
        with setting(_books, ([(0, "")], *_books.get())):
            yield
    finally:
        note("")


def note(line: str) -> None:
    """The nodes from now on are made at that line. An empty one means that nobody is following."""
    for notes in _books.get():
        if line != notes[-1][1]:
            notes.append((next_serial(), line))
            if len(notes) > _MAX_NOTES:
                notes[: _MAX_NOTES // 2] = [(0, "")]


def line_of(node: Node) -> str:
    """Where a node was made, or nothing if that is not known."""
    for notes in _books.get():
        if line := notes[bisect.bisect(notes, (node.serial,)) - 1][1]:
            return line
    return ""


def announcer() -> Callable[[list[Node]], Node]:
    """`list.pop` for a backward pass that has a context of its own: the next kernels are that node's."""
    outer = _differentiated.get() or ""

    def pop(nodes: list[Node]) -> Node:
        _differentiated.set(line_of(nodes[-1]) or outer)
        return nodes.pop()

    return pop
