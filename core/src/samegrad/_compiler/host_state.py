"""The library's state on the host during a trace: a read becomes a guard, and a write is kept for replay."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .._arrays.interception import intercepted_by
from ..contract import Buffer
from .origins import untraceable

_BY_VALUE = (bool, int, float, str, tuple)


class Guard(NamedTuple):
    """The trace holds only while this attribute has this value."""

    owner: object
    name: str
    value: Any


class Assignment(NamedTuple):
    owner: object
    name: str
    value: Any


class Touch(NamedTuple):
    """A part of a buffer counts as written, for the flags that watch it."""

    buffer: Buffer
    extent: tuple[int, int]


def equal_values(now: Any, then: Any) -> bool:
    """Whether a guard holds although its value is another object."""
    return type(now) is type(then) and type(now) in _BY_VALUE and now == then


def answer_to(ask: Callable[[], Any], number: int, answers: list[Any]) -> Any:
    """The answer to a call's question of that number, which is asked only if it has not been."""
    if number == len(answers):
        with intercepted_by(None):
            answers.append(ask())
    return answers[number]


class HostState:
    """Nothing that existed before the trace is changed: its new values lie in an overlay."""

    def __init__(self) -> None:
        self.guards: list[Guard] = []
        self.journal: list[Assignment | Touch] = []
        self.questions: list[tuple[Callable[[], Any], Any]] = []  # each with the answer that the trace holds for
        self.answers: list[Any] = []  # those that this call has had, perhaps while it was looking for a trace
        # All hold the owners, so that no id is used again.
        self._known: dict[tuple[int, str], tuple[object, Any]] = {}
        self._unsettled: dict[tuple[int, str], object] = {}
        self._adopted: dict[int, object] = {}

    def adopt(self, owner: object) -> None:
        self._adopted[id(owner)] = owner

    def is_new(self, owner: object) -> bool:
        return id(owner) in self._adopted

    def unsettle(self, owner: object, name: str) -> None:
        """From here on, only a run knows this attribute."""
        self._known.pop((id(owner), name), None)
        self._unsettled[id(owner), name] = owner

    def peek_state(self, owner: object, name: str) -> tuple[bool, Any]:
        known = self._known.get((id(owner), name))
        return (self.is_new(owner), getattr(owner, name)) if known is None else (True, known[1])

    def read_state(self, owner: object, name: str) -> Any:
        settled, value = self.peek_state(owner, name)
        if not settled:
            if (id(owner), name) in self._unsettled:
                raise untraceable(
                    f"depends on the {name} that a schedule has just set", "step the schedule outside the jit function"
                )
            self._known[id(owner), name] = owner, value
            self.guards.append(Guard(owner, name, value))
        return value

    def write_state(self, owner: object, name: str, value: Any, implied: bool) -> None:
        if self.is_new(owner):
            setattr(owner, name, value)
            return
        self._known[id(owner), name] = owner, value
        if not implied:
            self.journal.append(Assignment(owner, name, value))

    def consult(self, ask: Callable[[], Any]) -> Any:
        answer = answer_to(ask, len(self.questions), self.answers)
        self.questions.append((ask, answer))
        return answer

    def release(self) -> None:
        """Let go of all that the traced function made. Whether an object is new can still be asked."""
        self.guards.clear()
        self.journal.clear()
        self._known.clear()
        self._unsettled.clear()
        self._adopted = dict.fromkeys(self._adopted)
