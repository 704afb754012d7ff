"""A backward pass changes every gradient or none, whatever fails and whenever it is interrupted."""

import contextlib
import itertools
import signal
import sys
from contextvars import ContextVar

import pytest

import samegrad as sg

from .leaves import leaf, noise, refused, run, tensor


def prepared():
    """A head, and a function that reads gradients which are committed in each of the ways there are."""
    leaves = [leaf(noise(6, 2, seed=at), request, at + 1) for at, request in enumerate(["write", "add"] * 2)]
    a, b, c, d = leaves
    with sg.record():
        y = (a * b * b.grad)[:2] * c[[1, 1]] + d[1:3] * d[2:4]
    return y, lambda: [x.grad.tolist() for x in leaves]


def outcomes(probe, action):
    """For each hook call of the pass in turn: take the action there, and yield the hook, the error and the effect."""
    for _ in range(2):  # the first pass also makes constants, which later ones reuse
        y, gradients = prepared()
        before = gradients()
        probe.reset()
        y.backward()
    calls, after = list(probe.calls), gradients()
    for number, name in enumerate(calls):
        y, gradients = prepared()
        probe.on_call(number, action)
        with pytest.raises((Exception, KeyboardInterrupt)) as caught:
            y.backward()
        probe.reset()
        yield name, caught.value, "none" if gradients() == before else "all" if gradients() == after else "some"


def throw(error):
    raise error


def test_every_allocation_comes_before_the_first_write(probe):
    found = [each for each in outcomes(probe, lambda: throw(MemoryError)) if each[0] == "allocate"]
    assert len(found) > 5
    for _, error, effect in found:
        assert (isinstance(error, MemoryError), isinstance(error, sg.Error), effect) == (True, True, "none")


def test_a_device_that_fails_among_the_writes_says_so(probe):
    found = list(outcomes(probe, lambda: throw(OSError("lost"))))
    assert {effect for _, _, effect in found} == {"none", "some"}
    for _, error, effect in found:
        assert effect == "none" or (isinstance(error, sg.DeviceError) and "some are new and some old" in str(error))


@pytest.mark.parametrize("name", [name for name in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, name)])
def test_an_interrupt_waits_for_the_last_write(probe, name):
    number = getattr(signal, name)
    previous = signal.signal(number, signal.default_int_handler)
    try:
        found = list(outcomes(probe, lambda: signal.raise_signal(number)))
        assert signal.getsignal(number) is signal.default_int_handler
    finally:
        signal.signal(number, previous)
    assert {(type(error), effect) for _, error, effect in found} == {
        (KeyboardInterrupt, "none"),
        (KeyboardInterrupt, "all"),
    }


@pytest.mark.parametrize("recorded", [False, True])
def test_an_interrupt_at_any_switch_leaves_the_recording_as_it_was(recorded):
    """Python runs signal handlers as built-in calls return. A profiler raises in their place."""
    x, interrupted = leaf([3]), []

    def interrupt(frame, event, function):
        if event == "c_return" and isinstance(getattr(function, "__self__", None), ContextVar) and not next(countdown):
            interrupted.append(number)
            raise KeyboardInterrupt

    previous = sys.getprofile()
    for number in range(100):
        countdown = itertools.count(number, -1)
        with sg.record() if recorded else sg.pause():
            with contextlib.suppress(KeyboardInterrupt):
                sys.setprofile(interrupt)
                run(lambda: x * x)
            sys.setprofile(previous)
            y = x * x
        with contextlib.nullcontext() if recorded else refused(RuntimeError, "no head reaches"):
            y.backward()
    assert 0 < len(interrupted) < 100


def test_an_error_leaves_the_recording_as_it_was():
    x = leaf([3])
    with sg.record():
        with refused(RuntimeError):
            tensor([1]).backward()
        with refused(ValueError), sg.pause():
            x.reshape(2)
        y = x * x
    y.backward()
    assert x.grad.item() == 6
