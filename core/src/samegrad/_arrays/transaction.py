"""Write several arrays so that other threads and Ctrl-C see all of the writes or none."""

import _signal  # type: ignore[import-not-found]
import itertools
import os
import signal
import threading
from collections.abc import Callable, Mapping, Sequence
from types import FrameType
from typing import Any

from ..contract.errors import DeviceError
from .array import Array
from .interception import interceptor
from .monitors import active_checker
from .writes import after_write, before_write

write_lock = threading.RLock()
"""Held from the first read of what a transaction will change until its last write."""

if hasattr(os, "register_at_fork"):  # a child would wait for ever for a writer that it lacks, and see half its writes
    os.register_at_fork(
        before=write_lock.acquire, after_in_parent=write_lock.release, after_in_child=write_lock.release
    )

# The signals whose Python handlers commonly raise. `_signal` is `signal` without its slow conversions to enums.
_NAMES = ("SIGINT", "SIGTERM", "SIGBREAK", "SIGHUP", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGVTALRM", "SIGPROF")
_INTERRUPTS = [int(getattr(signal, name)) for name in _NAMES if hasattr(signal, name)]


def uninterrupted(action: Callable[..., None], *arguments: Any) -> None:
    """Run `action`, and only then the Python handlers of the signals that arrived meanwhile."""
    if threading.get_ident() != threading.main_thread().ident:
        action(*arguments)
        return
    handlers: dict[int, Callable[[int, FrameType | None], Any]] = {}
    arrived: list[tuple[int, FrameType | None]] = []
    holding = True

    def hold(number: int, frame: FrameType | None) -> None:
        if holding:
            arrived.append((number, frame))
        else:  # another handler raised before this one was put back
            handlers[number](number, frame)

    try:
        for number in itertools.compress(_INTERRUPTS, map(callable, map(_signal.getsignal, _INTERRUPTS))):
            handlers[number] = _signal.getsignal(number)
            _signal.signal(number, hold)
        action(*arguments)
    finally:
        try:
            _restore(handlers)
        except BaseException:  # one that was back in place has raised already
            _restore(handlers)
            raise
        finally:
            holding = False
        for number, frame in arrived:
            handlers[number](number, frame)


def _restore(handlers: Mapping[int, object]) -> None:
    for number, handler in handlers.items():
        _signal.signal(number, handler)


def write_together(targets: Sequence[Array], write: Callable[[], None], what: str) -> None:
    """Run `write`, which changes `targets` and calls `written`, and for which all is allocated and checked."""

    def write_or_explain() -> None:
        try:
            write()
        except Exception as error:
            raise partly_written(what, error) from error

    with write_lock:
        for target in targets:
            before_write(target.storage)
        checker = active_checker()
        if checker is None or interceptor.get() is not None:
            uninterrupted(write_or_explain)
        else:
            uninterrupted(checker.atomically, targets, write)


def partly_written(what: str, cause: Exception) -> DeviceError:
    return DeviceError(f"a device failed while {what} were being written, so some are new and some old: {cause!r}")


def written(target: Array) -> None:
    after_write(target.storage, target.layout.extent)
