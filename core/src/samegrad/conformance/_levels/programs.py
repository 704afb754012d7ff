"""Level 4: whole programs, eager and compiled."""

import functools
from collections.abc import Callable, Iterator

import numpy as np

import samegrad as sg

from ..._devices.device import Device
from ...contract.tolerances import EXACT
from .._operations.description import Operation
from .._operations.samples import assert_close, draw_smooth, supported
from .._operations.trial import Trial, mixes
from .._outcomes import LackingError
from .._programs.exercise import Mode, exercise
from .._programs.reports import REPORTS, Wrap
from .._settings import Check, Settings
from .gradients import DIFFERENTIABLE

_BATCH = 10


def checks(settings: Settings) -> Iterator[Check]:
    for report in REPORTS:
        name = report.__name__.replace("_", " ")
        yield Check("programs", f"eager/{name}", functools.partial(_report, report, lambda step: step))
        yield Check("programs", f"compiled/{name}", functools.partial(_report, report, sg.jit), "compile")
    counts: dict[Mode, int] = {
        "eager": settings.by_effort(2, 40, 400),
        "compiled": settings.by_effort(1, 3, 20),
        "compiled inside record": settings.by_effort(0, 2, 20),
    }
    start = settings.seed * 1000
    for mode, count in counts.items():
        for seed in range(start, start + count):
            run = functools.partial(_random, mode, seed)
            yield Check("programs", f"{mode}/random {seed:03}", run, None if mode == "eager" else "compile")
        start += count
    yield Check("programs", "compiled/index out of range", _index_out_of_range, "compile")
    rows = [row for row in DIFFERENTIABLE if row.traceable and sg.float32 in row.dtypes]
    rows = [rows[at] for at in settings.rng("rows").permutation(len(rows))[: settings.by_effort(2, 30, None)]]
    for start in range(0, len(rows), _BATCH):
        run = functools.partial(_rows, settings, rows[start : start + _BATCH])
        yield Check("programs", f"compiled/operations {start // _BATCH:02}", run, "compile")


def _report(report: Callable[[Wrap], None], wrap: Wrap, device: Device) -> None:
    report(wrap)


def _random(mode: Mode, seed: int, device: Device) -> None:
    exercise(seed).check(mode, sg.float64 if seed % 4 == 3 and sg.float64 in device.info.dtypes else sg.float32)


def _rows(settings: Settings, rows: list[Operation], device: Device) -> None:
    trials = []
    for row in [row for row in rows if supported(row, [sg.float32])]:
        sample = draw_smooth(row, sg.float32, 0, settings.seed)
        rng, every = settings.rng(row), mixes(len(sample.floats))
        trials.append(Trial(sample, every[rng.integers(len(every))], uses=int(rng.integers(1, 4))))
    if not trials:
        raise LackingError("the device lacks a dtype that it needs")
    step = sg.jit(lambda: [trial.run() for trial in trials])
    step()
    for trial, result in zip(trials, step(), strict=True):
        trial.sample.check(result)
        trial.check(passes=2)


def _index_out_of_range(device: Device) -> None:
    """What comes before the look-up is done, nothing after it is, and the next call works."""
    table, calls = sg.zeros(3), sg.zeros(())
    table.attach_grad("add")

    @sg.jit
    def step(index: sg.Tensor) -> None:
        calls[...] += 1
        with sg.record():
            loss = table[index].sum()
        loss.backward()

    step(sg.asarray([0, 2]))
    try:
        step(sg.asarray([1, 3]))
        sg.synchronize()
    except IndexError:
        step(sg.asarray([-1, 2]))
    else:
        raise AssertionError("a compiled look-up at 3 in an axis of 3 raised nothing")
    assert_close(calls, np.array(3, np.float32), EXACT, "the count of calls, which comes before the look-up,")
    assert_close(table.grad, np.array([1, 0, 3], np.float32), EXACT, "the gradient, after a refused call between two,")
