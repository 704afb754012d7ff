"""This process among the ranks: joining them on first use, and leaving so that none waits for it."""

import atexit
import contextlib
import json
import math
import os
import signal
import sys
import threading
import traceback
from typing import Any, NamedTuple

from .._arrays.transaction import write_lock
from . import _launcher
from ._errors import DistributedError
from ._transport import Transport

EXIT = "exit"
"""What a rank that is leaving answers to the others, in place of the name of a collective."""

_INHERITED = "_SAMEGRAD_RANK"  # a child has the launcher's variables too, but must not take its parent's place
_SECONDS_TO_FAIL_TOGETHER = 2.0


class _World(NamedTuple):
    rank: int
    size: int
    process: int | None
    transport: Transport | None = None
    finalizes: bool = False


_world: _World | None = None
_left = False


def rank() -> int:
    """The number of this process, from 0 to `world_size() - 1`.

    >>> sg.distributed.rank()
    0
    """
    return _joined().rank


def world_size() -> int:
    """How many processes the launcher started, or 1 without a launcher.

    >>> sg.distributed.world_size()
    1
    """
    return _joined().size


def transport() -> Transport:
    """The way to the other ranks, given that there are any."""
    world = _joined()
    if world.transport is None or world.process != os.getpid():
        raise DistributedError(
            f"this is a child process of rank {world.rank}, and only the rank itself can communicate with the others"
        )
    if _left or world.transport.mpi.Is_finalized():
        raise DistributedError(f"rank {world.rank} has left the job, since Python is exiting or MPI was finalized")
    return world.transport


def _joined() -> _World:
    global _world
    if _world is None:
        with write_lock:
            _world = _world or _inherited() or _join()
    return _world


def _inherited() -> _World | None:
    # Under another launcher, or with the variables of its own removed, a child is a job of its own.
    *place, sign = os.environ.get(_INHERITED, "").split(" ", 2)
    return _World(int(place[0]), int(place[1]), None) if sign == repr(_launcher.launched()) else None


def _join() -> _World:
    started = _launcher.started_mpi()
    if started is None:
        return _World(0, 1, None)
    link = Transport(started[0])
    os.environ[_INHERITED] = f"{link.rank} {link.size} {_launcher.launched()!r}"
    atexit.register(_leave)
    # MPI deletes this as `Finalize` begins, which would otherwise wait in silence for ranks that wait for this one.
    key = link.mpi.Comm.Create_keyval(delete_fn=lambda *_: _leave(finalizing=True))
    link.mpi.COMM_SELF.Set_attr(key, True)
    _watch_for_failure()
    return _World(link.rank, link.size, os.getpid(), link, finalizes=started[1])


def _leave(finalizing: bool = False) -> None:
    """Wait for the others to exit too. If they call a collective instead, it raises, and a second one ends the job."""
    global _left
    if _left or _world is None or _world.transport is None or _world.process != os.getpid():
        return
    link, _left = _world.transport, True
    if link.mpi.Is_finalized():
        return
    _flush()
    error = _uncaught()
    fault = None if error is None else traceback.format_exception_only(error)[0].strip()
    message = json.dumps({"call": EXIT, "fault": fault}).encode()
    with contextlib.suppress(TimeoutError, KeyboardInterrupt):
        for _ in range(2):
            messages = link.gather(message, math.inf if error is None else _SECONDS_TO_FAIL_TOGETHER)
            if all(json.loads(each)["call"] == EXIT for each in messages or ()):
                if _world.finalizes and not finalizing:
                    link.mpi.Finalize()
                return
    os.write(2, f"samegrad: ending the job, because rank {link.rank} has {'failed' if fault else 'exited'}\n".encode())
    link.mpi.COMM_WORLD.Abort(1)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):  # it may be closed or absent
            stream.flush()


def _abandon_threads() -> None:
    """The launcher waits for a rank that has failed, and Python for threads that nothing will now tell to stop."""
    if any(not thread.daemon and thread is not threading.main_thread() for thread in threading.enumerate()):
        _flush()
        os._exit(1)


def _uncaught() -> BaseException | None:
    """The exception that is ending the program. One that a debugger or a test runner noted did not reach the top."""
    trace = getattr(sys, "last_traceback", None)
    return None if trace is None or trace.tb_frame.f_back or sys.flags.inspect else getattr(sys, "last_value", None)


def _watch_for_failure() -> None:
    """Act when an exception ends the program: `atexit` would first wait for its threads, perhaps for ever."""
    report, process = sys.excepthook, os.getpid()

    def hook(kind: type[BaseException], error: BaseException, trace: Any) -> None:
        report(kind, error, trace)
        if error is not _uncaught() or os.getpid() != process:
            return  # the program goes on, or is no rank
        if _world is not None and _world.transport is not None:
            _leave()
            timer = threading.Timer(_SECONDS_TO_FAIL_TOGETHER, _abandon_threads)
            timer.daemon = True
            timer.start()
        elif _world is None and _launcher.misses_exits() and _INHERITED not in os.environ:
            atexit._run_exitfuncs()
            sys.stdout.flush()
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)

    sys.excepthook = hook


if _launcher.launched() is not None:
    _watch_for_failure()
