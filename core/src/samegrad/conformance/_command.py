"""`samegrad conformance`: run the checks with a progress bar, and report."""

import json
import re
import time
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

from ..contract.errors import InvalidValueError
from ..kit.processors import usable_processors
from ._levels import select
from ._page import as_html
from ._report import STATUSES, Report, Result
from ._scheduling import run_checks
from ._session import require_backend
from ._settings import Settings

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def conformance(settings: Settings, jobs: int | None, json_path: Path | None, html_path: Path | None) -> int:
    """Return the exit status."""
    require_backend(settings.device)
    if jobs is not None and jobs < 1:
        raise InvalidValueError(f"--jobs must be at least 1, not {jobs}")
    for path in filter(None, (json_path, html_path)):
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise InvalidValueError(
                f"cannot write {path}: " + ("it is a folder" if path.is_dir() else "no such folder")
            )
    report = _run(settings, jobs or min(usable_processors(), 4))
    _show(report)
    if json_path:
        json_path.write_text(json.dumps(report.as_json(), indent=1) + "\n", "utf-8")
    if html_path:
        html_path.write_text(as_html(report), "utf-8", "backslashreplace")
    return 0 if report.passed else 1


def _run(settings: Settings, jobs: int) -> Report:
    checks, start = select(settings), time.monotonic()
    console = Console(stderr=True, highlight=False, markup=False, emoji=False)
    label = TextColumn("{task.description}", markup=False, table_column=Column(ratio=1, no_wrap=True))
    progress = Progress(BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), label, console=console, expand=True)
    task, blamed = progress.add_task("", total=len(checks)), set()

    def tell(result: Result) -> None:
        failure = result.outcome.failure
        if failure and failure.kernel not in blamed:
            blamed.add(failure.kernel)
            console.print(_plain(f"{result.check.name}: {failure.heading}"), style="red", soft_wrap=True)
        progress.update(task, advance=1, description=result.check.name)

    with progress:
        subject, results = run_checks(settings, checks, jobs, tell)
        progress.update(task, description="")
    return Report(settings, subject, results, time.monotonic() - start)


def _show(report: Report) -> None:
    console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
    for failure, checks in report.faults:
        console.print(_plain(f"\nFAILED: {failure.heading}"), style="bold red")
        console.print(f"in {', '.join(checks[:4])}" + (f" and {len(checks) - 4} more" if len(checks) > 4 else ""))
        if failure.details:
            console.print(_plain(f"\n{failure.details}"))
        if failure.snippet:
            console.print(_plain(f"\nTo see it again:\n\n{failure.snippet}"))
    table = Table("level", *[Column(status, justify="right") for status in STATUSES], box=box.SIMPLE_HEAD)
    for level in report.levels:
        table.add_row(level, *map(str, report.counts(level).values()))
    if report.subject.description:
        console.print(_plain(f"\n{report.subject.name} is {report.subject.description}"))
    console.print(table)
    if report.counts()["blocked"]:
        console.print("A blocked check needs a hook that has failed. It runs once that is mended.")
    if report.counts()["skipped"]:
        console.print("A skipped check is about a dtype or an optional hook that the device lacks.")
    if hooks := report.left_to_core:
        console.print(f"The backend does not run these itself, so samegrad stands in: {', '.join(hooks)}.")
    console.print(_plain(report.verdict), style="bold green" if report.passed else "bold red")


def _plain(text: str) -> str:
    """A backend's text must not steer the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)
