"""The process in which a backend is loaded and checked, so that its crash or hang ends nothing else."""

import dataclasses
import faulthandler
import os
import pickle
import queue
import signal
import sys
import threading
import warnings
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import samegrad as sg

from .._devices import plugins
from ..contract import BackendUnavailableError, DeviceError
from ._blame import blame
from ._kernels import running
from ._kernels.judging import raising
from ._levels import select
from ._outcomes import BlockedError, Failure, LackingError, Outcome, Signature
from ._pulse import Pulse
from ._settings import Check, Settings
from ._watching import Watch


class Subject(NamedTuple):
    """What the backend says of the device, as plain text."""

    name: str
    description: str = ""
    distribution: str = ""
    dtypes: tuple[str, ...] = ()
    strided: bool = True


class Request(NamedTuple):
    check: str
    blocked: set[Signature]


def serve() -> None:
    """Answer the settings with a `Subject`, a `Failure` or a `DeviceError`, and then each request with an `Outcome`."""
    requests, answers = _take_streams()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's, and no fault of a kernel
    faulthandler.enable()
    if hasattr(faulthandler, "register"):  # so that a hang shows where it is
        faulthandler.register(signal.SIGTERM, chain=True)
    warnings.filterwarnings("error", r"(overflow|invalid value|divide by zero) encountered", RuntimeWarning)

    def answer(value: object) -> None:
        pickle.dump(value, answers)
        answers.flush()

    settings, path = requests.get()
    pulse = Pulse(Path(path))
    running.observers.append(pulse.note_call)
    pulse.beat("devices")
    try:
        device = sg.device(settings.device)
    except BackendUnavailableError as error:
        cause = raising(error.__cause__).particulars if error.__cause__ else ""
        answer(Failure(None, f"{settings.device} does not load", f"{error}\n\n{cause}".strip()))
        return
    except DeviceError as error:
        answer(error)
        return
    answer(_subject(device))

    checks = {check.name: check for check in select(settings)}
    watch = Watch(device, set(), pulse.beat)
    while True:
        request = requests.get()
        watch.blocked.update(request.blocked)
        pulse.begin()
        answer(run(watch, checks[request.check], settings))


def run(watch: Watch, check: Check, settings: Settings) -> Outcome:
    watch.raised, watch.compiled = None, False
    try:
        with sg.default_device(watch.device):
            support = check.run(watch.device)
    except LackingError as lack:
        return Outcome("skipped", lack.support, str(lack))
    except BlockedError as blocked:
        return Outcome("blocked", reason=f"it needs {blocked}, which has failed")
    except BaseException as error:
        failure = blame(watch, check, error)
        snippet = failure.snippet or settings.command_for(check.name)
        return Outcome("failed", failure=dataclasses.replace(failure, snippet=snippet))
    declined = check.kernel == "compile" and support and not watch.compiled
    return Outcome("passed", "decomposed" if declined else support)


def _subject(device: sg.Device) -> Subject:
    package, info = plugins.installed()[device.backend][0].dist, device.info
    distribution = f"{package.name} {package.version}" if package else ""
    dtypes = tuple(sorted(map(str, info.dtypes)))
    return Subject(str(device), str(info.description), distribution, dtypes, bool(info.strided))


def _take_streams() -> tuple["queue.SimpleQueue[Any]", BinaryIO]:
    """Keep the standard streams for the parent, whatever the backend prints or reads. End when the parent does."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(incoming))
        finally:
            sys.stdout.flush()
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    return requests, outgoing
