"""Ctrl-C at any moment of a training step is raised, changes all or nothing, and leaves no mode switched on."""

import contextvars
import gc
import inspect
import itertools
import os
import random
import signal
import sys
import time

import pytest

import samegrad as sg
from samegrad._arrays.interception import interceptor
from samegrad._arrays.monitors import detoured
from samegrad._autograd.tape import recording
from tests.backends.cpu.running import output_of, start_python
from tests.environment import LONG, by_length

from .training import some_of


def interrupted(action, moment):
    """Send SIGINT at the check of that number, if any. Returns how many checks there were, and the exception.

    Python checks for signals as a function starts and as a built-in one returns, which a profiler gets to see.
    """
    checks = itertools.count()

    def follow(frame, event, _):
        starts = event == "call" and not frame.f_code.co_flags & inspect.CO_GENERATOR
        if (starts or event == "c_return") and next(checks) == moment:
            sys.setprofile(None)
            signal.raise_signal(signal.SIGINT)

    gc.collect(0)
    try:
        sys.setprofile(follow)
        action()
        sys.setprofile(None)
    except KeyboardInterrupt as error:
        return next(checks), error
    return next(checks), None


def assert_nothing_is_left_on():
    assert (recording.get(), interceptor.get(), detoured.get(), gc.isenabled()) == (None, None, False, True)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize(
    ("first_step", "wanted"),
    [(False, by_length(12, 100, 1000)), (True, by_length(2, 10, 60))],
    ids=["repeated", "first"],
)
def test_at_a_chosen_moment_of_a_step(training, first_step, wanted, record_property):
    def attempt(moment):
        training.rewind()
        if first_step:
            training.forget()
        checks, error = interrupted(training.step, moment)
        assert interceptor.get() is None  # a handler that saves the model runs while the traceback lives
        raised = error is not None
        del error  # its traceback leads back to this frame, and would live on
        return checks, raised

    for _ in range(1 if first_step else 3):
        count, _ = attempt(None)
    for moment in some_of(count, wanted):
        checks, raised = attempt(moment)
        record_property("interrupts at chosen moments", raised)
        assert raised == (checks > moment), f"Ctrl-C at check {moment} was swallowed"
        assert_nothing_is_left_on()
        training.finish()


@pytest.mark.full
@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="this system has no interval timers")
def test_from_a_timer(training, record_property):
    rng, start = random.Random(0), time.perf_counter()
    training.step()
    duration = time.perf_counter() - start
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for _ in range(500 if LONG else 50):
            training.rewind()
            try:
                signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-5, min(duration, 0.02)))
                training.step()
                signal.setitimer(signal.ITIMER_REAL, 0)
            except KeyboardInterrupt:
                record_property("interrupts from a timer", 1)
            assert_nothing_is_left_on()
            training.finish()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def nested_blocks():
    with sg.record(), sg.pause():
        pass


def fresh_literal(values=itertools.count(12345)):  # noqa: B008 - it is meant to go on counting
    with sg.record():
        sg.zeros(()) + next(values)


@pytest.mark.parametrize("action", [nested_blocks, fresh_literal])
def test_at_every_moment_of_a_block(action, device):
    def attempt(moment):
        checks, error = interrupted(action, moment)
        assert (error is not None) == (moment is not None and checks > moment)
        del error
        assert_nothing_is_left_on()
        return checks

    action()
    for moment in range(attempt(None)):
        contextvars.Context().run(attempt, moment)


COMPILING = """
import os, pathlib, shlex, signal, sys, samegrad as sg
os.setpgid(0, 0)
signal.signal(signal.SIGINT, HANDLER)
once = pathlib.Path(os.environ["SAMEGRAD_CACHE_DIR"], "once")
once.touch()
script = f'case $* in *-shared*) rm {once} 2>&- && kill -INT -{os.getpid()} && THEN;; esac; exec cc "$@"'
os.environ["CC"] = shlex.join(["sh", "-c", script, "cc"])
double = sg.jit(lambda x: x + x)
try:
    double(sg.ones(2))
except KeyboardInterrupt:
    print("interrupted")
print(double(sg.ones(2)).tolist(), "sweep_" in double.source(), os.listdir(os.environ["TMPDIR"]))
"""


@pytest.mark.skipif(os.name != "posix", reason="a terminal signals a POSIX process group")
@pytest.mark.parametrize(
    ("handler", "then", "first"),
    [("signal.default_int_handler", "sleep 600", "interrupted\n"), ("lambda *_: None", "true", "")],
    ids=["raised", "handled"],
)
def test_from_the_terminal_while_the_compiler_runs(handler, then, first, tmp_path):
    """The compiler ends at once if the program is interrupted, and goes on if the program does."""
    (tmp_path / "tmp").mkdir()
    code = COMPILING.replace("HANDLER", handler).replace("THEN", then)
    process = start_python(code, SAMEGRAD_CACHE_DIR=str(tmp_path), TMPDIR=str(tmp_path / "tmp"))
    assert output_of(process) == first + "[2.0, 2.0] True []"
