"""Write a report as one web page that needs nothing else. Every text is escaped, since much of it is a backend's."""

import string
from collections.abc import Iterable
from html import escape
from importlib import resources

import samegrad as sg

from ._kernels.table import KERNELS
from ._report import ANY_DTYPE, STATUSES, Fault, Report


def as_html(report: Report) -> str:
    subject, settings = report.subject, report.settings
    filters = [*settings.levels, *settings.kernels, settings.match]
    facts = {
        "Hardware": subject.description,
        "Backend": subject.distribution,
        "samegrad": sg.__version__,
        "Run": f"{settings.effort}, seed {settings.seed}, {report.seconds:.0f} s",
        "Filters": ", ".join(filter(None, filters)),
    }
    counts = [_row(level, [f"<td>{n}</td>" for n in report.counts(level).values()]) for level in report.levels]
    template = string.Template((resources.files(__package__) / "page.html").read_text("utf-8"))
    return template.substitute(
        name=escape(subject.name),
        tone="native" if report.conforms else "blocked" if report.passed else "failed",
        verdict=escape(report.verdict),
        facts="".join(f"<dt>{name}</dt><dd>{escape(value)}</dd>" for name, value in facts.items() if value),
        counts="\n".join([_heading("level", STATUSES), *counts]),
        faults="\n".join(["<h2>Failures</h2>", *map(_fault, report.faults)]) if report.faults else "",
        matrix=_matrix(report),
        omitted=_omitted(report),
    )


def _heading(corner: str, names: Iterable[str]) -> str:
    return "<tr>" + "".join(f'<th scope="col">{escape(name)}</th>' for name in (corner, *names)) + "</tr>"


def _row(name: str, cells: Iterable[str]) -> str:
    return f'<tr><th scope="row">{escape(name)}</th>{"".join(cells)}</tr>'


def _fault(fault: Fault) -> str:
    failure = fault.failure
    parts = [
        f'<h3 id="fault-{escape(failure.kernel or "")}">{escape(failure.heading)}</h3>',
        f"<p>Fails {escape(', '.join(fault.checks))}.</p>",
        f"<pre>{escape(failure.details)}</pre>" if failure.details else "",
        f"<p>To see it again:</p><pre>{escape(failure.snippet)}</pre>" if failure.snippet else "",
    ]
    return "\n".join(filter(None, parts))


def _matrix(report: Report) -> str:
    matrix = report.matrix
    dtypes = [dtype.name for dtype in KERNELS["copy"].dtypes]

    def cell(hook: str, state: str | None, span: int = 1) -> str:
        text = f'<a href="#fault-{escape(hook)}">failed</a>' if state == "failed" else state
        return f'<td class="{state}" colspan="{span}">{text}</td>' if state else "<td></td>"

    rows = [
        _row(
            hook,
            [cell(hook, row[ANY_DTYPE], len(dtypes))] if ANY_DTYPE in row else [cell(hook, row.get(d)) for d in dtypes],
        )
        for hook, row in matrix.items()
    ]
    return "\n".join([_heading("hook", dtypes), *rows])


def _omitted(report: Report) -> str:
    reasons: dict[tuple[str, str], list[str]] = {}
    for check, outcome in report.results:
        if outcome.status in ("skipped", "blocked"):
            reasons.setdefault((outcome.status, outcome.reason), []).append(check.name)
    parts = [
        f"<details><summary>{len(names)} {status}: {escape(reason)}</summary>{escape(', '.join(names))}</details>"
        for (status, reason), names in reasons.items()
    ]
    return "\n".join(["<h2>Not checked</h2>", *parts]) if parts else ""
