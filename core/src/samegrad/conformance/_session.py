"""Run checks in a worker process, and start another whenever one has failed, hung or crashed."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

from .._devices import plugins
from ..contract import DeviceError
from ._kernels import wording
from ._outcomes import Failure, Outcome, Signature
from ._pulse import Pulse
from ._settings import Check, Settings
from ._worker import Request, Subject

_OWN_SETTINGS = ("SAMEGRAD_DEVICE", "SAMEGRAD_JIT", "SAMEGRAD_SHADOW")
_SLOW_HOOKS = ("", "devices", "compile")  # starting, loading and compiling get four times as long
_POLL = 0.1


def require_backend(device: str) -> None:
    """Unlike `samegrad.device`, this loads none."""
    if device.partition(":")[0] not in plugins.known():
        installed = ", ".join(plugins.installed()) or "none"
        raise DeviceError(f"there is no device {device!r}; the installed backends are: {installed}")


class _LostError(Exception):
    """The worker will not answer."""

    def __init__(self, summary: str, hung: bool) -> None:
        self.summary = summary
        self.hung = hung


class Session:
    """The backend is never loaded in this process. Close the session, or use it as a context manager."""

    def __init__(self, settings: Settings, blocked: set[Signature] | None = None) -> None:
        require_backend(settings.device)
        self.settings = settings
        self.subject = Subject(settings.device)
        self._blocked = set() if blocked is None else blocked
        self._told = False
        self._unloadable: Failure | None = None
        self._folder = tempfile.TemporaryDirectory(prefix="samegrad-conformance-", ignore_cleanup_errors=True)
        self._worker: _Worker | None = None

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *ignored: object) -> None:
        self.close()

    def close(self) -> None:
        self._dismiss()
        self._folder.cleanup()

    def abort(self) -> None:
        """End the check that another thread is running."""
        self._unloadable = Failure(None, "the run was interrupted")
        if worker := self._worker:
            worker.kill()

    def start(self) -> bool:
        """Whether the device loads."""
        if self._worker is None and not self._unloadable:
            self._unloadable = self._start()
        return not self._unloadable

    def run(self, check: Check) -> Outcome:
        if not self.start() or self._worker is None:
            if self._told:
                return Outcome("blocked", reason="the device does not load")
            self._told = True
            return Outcome("failed", failure=self._unloadable)
        try:
            outcome: Outcome = self._worker.ask(Request(check.name, self._blocked.copy()))
        except _LostError as lost:
            outcome = Outcome("failed", failure=self._loss(self._worker, check, lost))
        if outcome.failure:
            self._dismiss()  # a stray write or a device's error may have harmed it
            self._blocked |= outcome.failure.blocks
        return outcome

    def _start(self) -> Failure | None:
        worker = self._worker = _Worker(Path(tempfile.mkdtemp(dir=self._folder.name)), self.settings.timeout)
        try:
            answer = worker.ask((self.settings, str(worker.folder / "pulse")))
        except _LostError as lost:
            answer = Failure(None, f"loading {self.settings.device} {lost.summary}", worker.last_words())
        if isinstance(answer, Subject):
            self.subject = answer
            return None
        self._dismiss()
        if isinstance(answer, DeviceError):
            raise answer
        return answer  # type: ignore[no-any-return]

    def _loss(self, worker: "_Worker", check: Check, lost: _LostError) -> Failure:
        reading, call = worker.pulse.read(), worker.pulse.last_call()
        about_memory = check.level == "plugin" or check.kernel == reading.hook
        hook = (reading.hook if about_memory else reading.kernel or reading.hook) or None
        summary = lost.summary if hook else f"{check.name} {lost.summary}"
        if call is None or hook not in (call.kernel, "compile"):
            return Failure(hook, summary, worker.last_words(), self.settings.command_for(check.name))
        details = f"{wording.description(call)}\n\n{worker.last_words()}".strip()
        snippet = wording.snippet(self.subject.name, call, hook == "compile") or self.settings.command_for(check.name)
        # Each further hang would cost the whole time limit.
        return Failure(hook, summary, details, snippet, () if lost.hung or hook == "compile" else call.dtypes)

    def _dismiss(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None


class _Worker:
    def __init__(self, folder: Path, timeout: float) -> None:
        self.folder = folder
        self.pulse = Pulse(folder / "pulse")
        self._timeout = timeout
        self._answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        environment = {name: value for name, value in os.environ.items() if name not in _OWN_SETTINGS}
        start = f"import sys; sys.path[:] = sys.argv[1:]; from {__package__}._worker import serve; serve()"
        command = [sys.executable, "-u", "-c", start, *map(str, sys.path)]
        with (folder / "output").open("wb") as output:
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=output, env=environment
            )
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def ask(self, message: object) -> Any:
        assert self._process.stdin
        with contextlib.suppress(OSError):  # it has ended, which the listener reports
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()
        beats, since = -1, 0.0
        while True:
            with contextlib.suppress(queue.Empty):
                if (answer := self._answers.get(timeout=_POLL)) is None:
                    raise _LostError(f"crashes the process ({self._ending()})", hung=False)
                return answer
            reading = self.pulse.read()
            limit = self._timeout * (4 if reading.hook in _SLOW_HOOKS else 1)
            if reading.beats != beats:
                beats, since = reading.beats, time.monotonic()
            elif self._process.poll() is not None:  # a child of its own may keep the pipe open
                self._answers.put(None)
            elif time.monotonic() - since > max(limit, 0 if reading.beats else 120):
                self._process.terminate()
                self._ending()
                raise _LostError(f"hangs (it has not returned after {limit:g} s)", hung=True)

    def last_words(self) -> str:
        """The end of what the process printed, less the suite's own part of a stack."""
        with (self.folder / "output").open("rb") as output:
            output.seek(max(0, output.seek(0, os.SEEK_END) - 20_000))
            lines = output.read().decode(errors="replace").splitlines()
        ours = (
            str(Path(__file__).parents[1]),
            threading.__file__,
            'File "<string>"',
            "Extension modules:",
            "Thread 0x",
        )
        kept = [line for line in lines if line.strip() and not any(text in line for text in ours)]
        return "\n".join(["The process printed:", *kept[-30:]]) if kept else ""

    def close(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        self._ending()
        self._listener.join(1)
        self.pulse.close()

    def kill(self) -> None:
        self._process.kill()

    def _ending(self) -> str:
        try:
            status = self._process.wait(2)
        except subprocess.TimeoutExpired:
            self._process.kill()
            status = self._process.wait()
        known = {each.value: each.name for each in signal.Signals}
        return known.get(-status, f"exit status {status}")

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as answers, contextlib.suppress(Exception):
            while True:
                self._answers.put(pickle.load(answers))
        self._answers.put(None)
