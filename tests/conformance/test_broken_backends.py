"""The suite can fail: it catches each broken backend, and blames the one hook that is at fault."""

import contextlib
import re
import zlib

import pytest

import samegrad as sg
from samegrad.conformance import _worker
from samegrad.conformance._levels import select
from samegrad.conformance._report import Report, Result
from samegrad.conformance._session import Session
from samegrad.conformance._settings import Settings
from samegrad.conformance._watching import Watch
from tests.environment import FULL

from .broken import BROKEN

BYSTANDERS = re.compile(
    r"plugin/.*|kernels/(synchronize|view/float32|add/int32)|programs/eager/(pad|sign.*|random 00[01])"
)
NEVER_RETURN = ("segmentation_fault", "exits", "deadlock")
NEED_WORKERS = (*NEVER_RETURN, "stride_ignored", "output_taken_as_dense", "write_past_the_end")  # they stray in memory


class InThisProcess(contextlib.AbstractContextManager):
    """A session without workers, which take far longer to start than most faults take to find."""

    def __init__(self, settings):
        self.settings = settings
        self.subject = _worker.Subject(settings.device)
        self.watch = Watch(sg.device(settings.device), set(), lambda hook: None)

    def __exit__(self, *ignored):
        pass

    def run(self, check):
        outcome = _worker.run(self.watch, check, self.settings)
        self.watch.blocked |= outcome.failure.blocks if outcome.failure else set()
        return outcome


def run(settings, keep=lambda check: True):
    with (Session if FULL or settings.device in NEED_WORKERS else InThisProcess)(settings) as session:
        results = [Result(check, session.run(check)) for check in select(settings) if keep(check)]
    return Report(settings, session.subject, results, 0)


def assert_blamed(report, name):
    assert not report.passed
    assert [fault.failure.kernel for fault in report.faults] == [BROKEN[name].kernel], report.faults
    failure = report.faults[0].failure
    assert re.search(BROKEN[name].symptom, failure.summary), str(failure)
    return failure


def test_there_are_enough():
    assert len(BROKEN) >= 25


@pytest.mark.parametrize("name", BROKEN)
def test_caught_and_blamed(broken, name):
    """It runs the checks of the guilty hook and a few that depend on it; the full form adds a twelfth of the rest."""
    kernel = BROKEN[name].kernel

    def keep(check):
        own = check.kernel == kernel and check.level == "kernels"
        if FULL and zlib.crc32(f"{name} {check.name}".encode()) % 12 == 0:
            return True
        return own or BYSTANDERS.fullmatch(check.name) or ("thread" in name and check.subject == "threads")

    report = run(Settings(broken(name), timeout=5 if name == "deadlock" else 60), keep)
    failure = assert_blamed(report, name)
    assert "failed" in report.matrix[kernel].values()
    assert report.counts()["passed"] > 0
    if "check_kernel" in failure.snippet:
        exec(failure.snippet.replace(f'"{name}:0"', '"cpu"'), {})
        if name not in NEVER_RETURN:
            with pytest.raises(AssertionError):
                exec(failure.snippet, {})
        assert len(failure.snippet) < 1500, "the input is not small, or not simple"


@pytest.mark.parametrize(
    ("name", "match"),
    [
        ("scatter_add_overwrites", "gradients/take/float32"),
        ("sign_flipped_when_broadcast", "gradients/Tensor.__sub__/reflected"),
        ("transposed_operand_misread", "gradients/nn.functional.linear/float32"),
        ("input_clobbered", "gradients/log/float32"),
        ("only_one_axis", "gradients/mean/float32"),
        ("segmentation_fault", "gradients/cos/float32"),
        ("to_host_ignores_the_offset", "gradients/Tensor.__getitem__/integer/float32"),
        ("missing_synchronization", "kernels/copy/float32"),
        ("allocate_returns_nothing", "gradients/exp/float32"),
        ("graph_keeps_its_first_inputs", "programs/compiled/index out of range"),
    ],
)
def test_blamed_when_a_filter_leaves_out_its_own_checks(broken, name, match):
    report = run(Settings(broken(name), match=match))
    assert [fault.failure.kernel for fault in report.faults] == [BROKEN[name].kernel], report.faults


@pytest.mark.parametrize("plugin", ["Queued", "Compiling"])
def test_the_backends_that_the_faults_are_planted_in_pass(install_from, plugin):
    def keep(check):
        kernels = check.level == "kernels" and check.kernel in ("copy", "matmul", "check_index", "compile")
        return FULL or BYSTANDERS.fullmatch(check.name) or (kernels and check.dtype in (None, sg.int32))

    report = run(Settings(install_from("sound", "tests.conformance.broken", plugin), seed=1), keep)
    assert report.passed, report.faults


def test_the_smallest_failing_input_is_found(broken):
    report = run(Settings(broken("last_block_dropped"), match="kernels/add/float32"))
    assert "x: float32, shape (65,), strides (1,), offset 0" in assert_blamed(report, "last_block_dropped").details


def test_what_depends_on_a_failed_kernel_is_blocked_and_the_rest_runs(broken):
    names = ["kernels/exp/float32", "kernels/log/float32", "gradients/add/float32", "gradients/exp/float32"]
    report = run(Settings(broken("stride_ignored")), lambda check: check.name in names)
    assert [outcome.status for _, outcome in report.results] == ["failed", "passed", "passed", "blocked"]
