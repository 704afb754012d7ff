"""Run commands so that none can outlast a deadline or take the others down."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parents[1]
PASSED = "passed"

_running: set[subprocess.Popen[bytes]] = set()


class Outcome(NamedTuple):
    """`verdict` is `PASSED`, or says what happened instead. `output` has both streams."""

    verdict: str
    seconds: float = 0.0
    output: str = ""


def run(command: Sequence[str], deadline: float, environment: Mapping[str, str] = os.environ) -> Outcome:
    """Run it in the checkout until it ends, or until `time.monotonic()` reaches the deadline."""
    start = time.monotonic()
    if start >= deadline:
        return Outcome("not run: no time was left")
    with tempfile.TemporaryFile() as output:  # a pipe would stay open for as long as a grandchild lives
        try:
            process = subprocess.Popen(
                command,
                cwd=CHECKOUT,
                env={**environment, "PYTHONUNBUFFERED": "1"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        except OSError as error:
            return Outcome(f"not run: {error}")
        _running.add(process)
        try:
            status = process.wait(deadline - start)
            verdict = f"failed with status {status}" if status else PASSED
        except subprocess.TimeoutExpired:
            verdict = "stopped: it ran out of time"
            with contextlib.suppress(subprocess.TimeoutExpired, ValueError):
                process.send_signal(signal.SIGINT)  # so that it can say how far it got
                process.wait(3)
        finally:
            _kill(process)
        output.seek(0)
        return Outcome(verdict, time.monotonic() - start, output.read().decode(errors="replace"))


def stop_all() -> None:
    """Commands have sessions of their own, so an interrupt does not reach them."""
    for process in list(_running):
        _kill(process)


def _kill(process: subprocess.Popen[bytes]) -> None:
    _running.discard(process)
    with contextlib.suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)  # with its own children
        else:
            process.kill()
    with contextlib.suppress(subprocess.TimeoutExpired):  # one that is stuck in a driver may never end
        process.wait(2)
