"""What can stand between the array operations and the kernel tables, for one thread or task."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from numpy.typing import NDArray

from .array import Array, Spec
from .monitors import detoured, setting

if TYPE_CHECKING:
    from .writes import Notes

_Answer = TypeVar("_Answer", bound=Hashable)


class Interceptor(Protocol):
    """Takes over from the devices, as tracing does. No operation knows whether one is active."""

    def allocate(self, spec: Spec) -> Array:
        """Return a new storage."""

    def viewed(self, source: Array, view: Array) -> None:
        """Learn that `view` was made from `source`."""

    def call(self, kernel: str, inputs: tuple[Array, ...], parameters: tuple[Any, ...], out: Array) -> bool:
        """Take a kernel call, or return False to have its decomposition run."""

    def from_host(self, host: NDArray[Any], spec: Spec) -> Array:
        """Return a new storage with these values."""

    def feed(self, supply: Callable[[], Array], spec: Spec) -> Array:
        """Return an array that stands for whatever `supply` returns when the time comes."""

    def effect(self, action: Callable[[], None], changes: Iterable[tuple[object, str]]) -> None:
        """Take an action on the host that must keep its order among the feeds."""

    def to_host(self, x: Array) -> NDArray[Any]:
        """Return the values of `x`."""

    def transfer(self, x: Array, out: Array) -> None:
        """Take a copy between dense arrays on different devices."""

    def host_call(self, function: Callable[[Array, Array], None], x: Array, out: Array) -> None:
        """Take a call of a function on the host, which reads one dense array and fills another."""

    def consult(self, ask: Callable[[], _Answer]) -> _Answer:
        """Return what `ask` answers for the call that is being made."""

    def fence(self) -> None:
        """Learn that what follows is computed again on purpose, and must not be taken from earlier calls."""

    def notes(self, storage: Array) -> Notes:
        """Return where to register the watchers of a storage."""

    def wrote(self, storage: Array, extent: tuple[int, int]) -> None:
        """Learn that a part of a storage counts as written, for its flags."""

    def read_state(self, owner: object, name: str) -> Any:
        """Return an attribute that is part of the library's state on the host."""

    def peek_state(self, owner: object, name: str) -> tuple[bool, Any]:
        """Return whether such an attribute will be the same on every run, and its value now."""

    def adopt(self, owner: object) -> None:
        """Learn that an owner of such state is new."""

    def write_state(self, owner: object, name: str, value: Any, implied: bool) -> None:
        """Take a write to such an attribute. It is `implied` if a write to an array is its cause."""


interceptor: ContextVar[Interceptor | None] = ContextVar("samegrad_interceptor", default=None)


@contextlib.contextmanager
def intercepted_by(new: Interceptor | None) -> Iterator[None]:
    with setting(detoured, new is not None or detoured.get()), setting(interceptor, new):
        yield


def read_state(owner: object, name: str) -> Any:
    """Read the library's own state on the host. In a trace this becomes a guard."""
    active = interceptor.get()
    return getattr(owner, name) if active is None else active.read_state(owner, name)


def peek_state(owner: object, name: str) -> tuple[bool, Any]:
    """Whether `read_state` would need no guard, and the value. Where it would, a `feed` can stand in for it."""
    active = interceptor.get()
    return (True, getattr(owner, name)) if active is None else active.peek_state(owner, name)


def adopt(owner: object) -> None:
    """Call this on each new owner of such state: a trace neither guards nor replays what it made itself."""
    active = interceptor.get()
    if active is not None:
        active.adopt(owner)


def is_current(owner: object) -> bool:
    """Whether plain Python may read and change an owner of such state: in a trace, only one that was made there."""
    return peek_state(owner, "__class__")[0]


def write_state(owner: object, name: str, value: Any) -> None:
    """Write the library's own state on the host. In a trace this is replayed after each run."""
    active = interceptor.get()
    if active is None:
        setattr(owner, name, value)
    else:
        active.write_state(owner, name, value, implied=False)


def feed(supply: Callable[[], Array], spec: Spec) -> Array:
    """A read-only array that the host supplies: a compiled function asks again on every call."""
    active = interceptor.get()
    return supply() if active is None else active.feed(supply, spec)


def host_call(function: Callable[[Array, Array], None], x: Array, out: Array) -> None:
    """`function(x, out)`, for dense arrays. A compiled function is cut in two here, and calls it every time."""
    active = interceptor.get()
    if active is None:
        function(x, out)
    else:
        active.host_call(function, x, out)


def consult(ask: Callable[[], _Answer]) -> _Answer:
    """`ask()`. A compiled function asks exactly once in each call, before it runs, and has a trace for each answer."""
    active = interceptor.get()
    return ask() if active is None else active.consult(ask)


def fence() -> None:
    """Keep a compiled function from holding earlier results until now, in place of computing them again."""
    active = interceptor.get()
    if active is not None:
        active.fence()


def effect(action: Callable[[], None], changes: Iterable[tuple[object, str]] = ()) -> None:
    """Change what later feeds supply: a compiled function does it again on every call.

    A trace cannot then `read_state` the attributes that it `changes`, since guards are checked before any effect.
    """
    active = interceptor.get()
    if active is None:
        action()
    else:
        active.effect(action, changes)
