"""Share the checks of a run among several sessions."""

import contextlib
import itertools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

from ._kernels.table import KERNELS
from ._outcomes import Signature
from ._report import Result
from ._session import Session
from ._settings import Check, Settings
from ._worker import Subject


def run_checks(
    settings: Settings, checks: list[Check], jobs: int, tell: Callable[[Result], None]
) -> tuple[Subject, list[Result]]:
    """`tell` gets each result as it comes. The list is in the order of the checks."""
    blocked: set[Signature] = set()
    results: dict[str, Result] = {}
    stopped = threading.Event()

    def work(session: Session, groups: SimpleQueue[list[Check] | None]) -> None:
        if session is not sessions[0] and not session.start():  # some devices take only one process
            return
        while (group := groups.get()) is not None:
            for check in group:
                outcome = session.run(check)
                if stopped.is_set():
                    return
                results[check.name] = Result(check, outcome)
                tell(results[check.name])

    with contextlib.ExitStack() as stack:
        sessions = [stack.enter_context(Session(settings, blocked)) for _ in range(jobs)]
        pool = stack.enter_context(ThreadPoolExecutor(jobs))
        try:
            for stage, members in itertools.groupby(checks, _stage):
                groups: SimpleQueue[list[Check] | None] = SimpleQueue()
                for _, group in itertools.groupby(members, _subject):
                    groups.put(list(group))
                count = groups.qsize() if stage != "foundations" and sessions[0].start() else 1
                for _ in range(jobs):
                    groups.put(None)
                for future in [pool.submit(work, session, groups) for session in sessions[:count]]:
                    future.result()
        except BaseException:
            stopped.set()
            for session in sessions:
                session.abort()
            raise
    return sessions[0].subject, [results[check.name] for check in checks]


def _subject(check: Check) -> object:
    """The dtypes of a kernel stay together, since they may share compiled code and a hang ends them all."""
    return check.name if check.kernel == "compile" else check.subject


def _stage(check: Check) -> str:
    """A stage starts when the one before has ended, so that it knows which hooks have failed."""
    if check.level in ("gradients", "programs"):
        return "programs"
    if check.kernel in KERNELS or check.kernel == "compile":
        return "compile" if check.kernel == "compile" else "kernels"
    return "foundations"
