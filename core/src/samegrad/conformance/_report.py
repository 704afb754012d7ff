"""Sum up the outcomes of a run."""

import dataclasses
import platform
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import samegrad as sg

from .._devices.validation import REQUIRED_HOOKS
from ..contract import CONTRACT_VERSION
from ._outcomes import Failure, Outcome
from ._settings import LEVELS, Check, Settings
from ._worker import Subject

REPORT_VERSION = 1
STATUSES = ("passed", "failed", "blocked", "skipped")
ANY_DTYPE = "any"


class Result(NamedTuple):
    check: Check
    outcome: Outcome


class Fault(NamedTuple):
    """All the failures of one kernel, of which the first stands for the rest."""

    failure: Failure
    checks: list[str]


@dataclass(frozen=True)
class Report:
    settings: Settings
    subject: Subject
    results: list[Result]
    seconds: float

    def counts(self, level: str | None = None) -> dict[str, int]:
        found = Counter(outcome.status for check, outcome in self.results if level in (None, check.level))
        return {status: found[status] for status in STATUSES}  # type: ignore[index]

    @property
    def levels(self) -> list[str]:
        return [level for level in LEVELS if any(self.counts(level).values())]

    @property
    def passed(self) -> bool:
        counts = self.counts()
        return counts["passed"] > 0 and not counts["failed"] and not counts["blocked"]

    @property
    def conforms(self) -> bool:
        return self.passed and self.settings.complete

    @property
    def verdict(self) -> str:
        name = self.subject.name
        if self.conforms:
            return f"{name} conforms."
        if self.passed:
            return f"{name} passes the chosen checks. Only a run without filters or --small shows that it conforms."
        if not self.faults:
            return f"Nothing was checked: {name} lacks all that the chosen checks are about."
        kernels = [fault.failure.kernel for fault in self.faults if fault.failure.kernel]
        return f"{name} does not conform." + (f" At fault: {', '.join(kernels)}." if kernels else "")

    @property
    def faults(self) -> list[Fault]:
        faults: dict[str | None, Fault] = {}
        for check, outcome in self.results:
            if outcome.failure:
                faults.setdefault(outcome.failure.kernel, Fault(outcome.failure, [])).checks.append(check.name)
        return list(faults.values())

    @property
    def matrix(self) -> dict[str, dict[str, str]]:
        """For each hook and dtype: native, decomposed, unsupported, failed or blocked."""
        cells: dict[str, dict[str, str]] = {}
        for check, outcome in self.results:
            if check.level == "kernels" and check.kernel and check.subject == check.kernel:
                state = outcome.support or outcome.status
                cells.setdefault(check.kernel, {})[ANY_DTYPE if check.dtype is None else check.dtype.name] = state
        for check, outcome in self.results:  # a fault may also show in another kernel's check, or on a higher level
            if outcome.failure and outcome.failure.kernel:
                row = cells.setdefault(outcome.failure.kernel, {})
                dtypes = outcome.failure.dtypes[outcome.failure.kernel == "where" :] or (str(check.dtype),)
                for dtype in dtypes[:1] if dtypes[0] in row else list(row) or [ANY_DTYPE]:
                    row[dtype] = "failed"
        return dict(sorted(cells.items(), key=lambda item: item[0] not in REQUIRED_HOOKS))

    @property
    def left_to_core(self) -> list[str]:
        """The optional hooks that passed only as their decompositions, since the backend lacks or declines them."""
        states = {hook: set(row.values()) - {"unsupported"} for hook, row in self.matrix.items()}
        return [hook for hook, found in states.items() if found == {"decomposed"}]

    def as_json(self) -> dict[str, Any]:
        settings = self.settings
        return {
            "version": REPORT_VERSION,
            "samegrad": sg.__version__,
            "contract_version": CONTRACT_VERSION,
            "python": platform.python_version(),
            "platform": platform.platform(),
            "device": self.subject._asdict(),
            "settings": {name: value for name, value in dataclasses.asdict(settings).items() if name != "device"},
            "conforms": self.conforms,
            "passed": self.passed,
            "seconds": round(self.seconds, 1),
            "counts": self.counts(),
            "failures": [{**dataclasses.asdict(fault.failure), "checks": fault.checks} for fault in self.faults],
            "matrix": self.matrix,
            "checks": [_entry(*result) for result in self.results],
        }


def _entry(check: Check, outcome: Outcome) -> dict[str, Any]:
    entry = {"name": check.name, "level": check.level, "status": outcome.status}
    reason = outcome.failure.heading if outcome.failure else outcome.reason
    return entry | ({"reason": reason} if reason else {})
