"""Each allocation and each kernel of a training step fails in turn, also while its programs are being made."""

import importlib
import math

import numpy as np
import pytest

import samegrad as sg
from samegrad_cpu.compiled import executable
from samegrad_cpu.compiled.toolchain import ToolchainError
from samegrad_cpu.eager import launching
from tests.environment import by_length

from .training import Training, hasten, some_of

NO_KERNELS = ("allocate", "view", "can_compile")
SCRATCH = {"cpu": ["eager.blocks Blocks.scratch", "compiled.table Table.new_arena"], "opencl": ["pool Pool.take"]}
PROGRAMS = {
    "cpu": ["eager.launching Linked.__call__", "compiled.executable CompiledProgram.__call__"],
    "opencl": ["schedule QueueSchedule.run"],
}


class Trap:
    """Counts the calls of some hooks and of some methods of the backend, and raises in place of one."""

    def __init__(self, monkeypatch, device, hooks, methods, error):
        self._error, self._left, self.calls = error, -1, 0
        for name in hooks:
            monkeypatch.setitem(device._kernels, name, self._before(device._kernels[name]))
        for module, owner, name in (each.replace(" ", ".").rsplit(".", 2) for each in methods.get(device.backend, ())):
            kind = getattr(importlib.import_module(f"samegrad_{device.backend}.{module}"), owner)
            monkeypatch.setattr(kind, name, self._before(getattr(kind, name)))

    def _before(self, function):
        def trapped(*arguments):
            self.calls += 1
            self._left -= 1
            if self._left == 0:
                raise self._error("planted")
            return function(*arguments)

        return trapped

    def attempts(self, training, first_step, wanted):
        """Take a step for each chosen call, and yield the error that its failure led to, or None."""
        for _ in range(1 if first_step else 3):
            assert self._attempt(training, first_step, -1) is None
        for number in some_of(self.calls, wanted):
            yield self._attempt(training, first_step, number)

    def _attempt(self, training, first_step, number):
        training.rewind()
        if first_step:
            training.forget()
        self._left, self.calls = number + 1, 0
        try:
            training.step()
        except Exception as error:
            return error
        finally:
            self._left = -1
        return None


STEPS = pytest.mark.parametrize(
    ("first_step", "wanted"),
    [(False, by_length(16, 300, math.inf)), (True, by_length(2, 10, math.inf))],
    ids=["repeated", "first"],
)


@STEPS
def test_running_out_of_memory_changes_all_or_nothing(training, monkeypatch, first_step, wanted, record_property):
    trap = Trap(monkeypatch, training.device, ["allocate"], SCRATCH, MemoryError)
    for error in trap.attempts(training, first_step, wanted):
        record_property("allocations failed", 1)
        assert isinstance(error, MemoryError), error
        assert isinstance(error, sg.Error), error
        assert training.outcome() in ("none", "gradients")
        training.finish()


@STEPS
def test_a_failing_kernel_changes_all_or_nothing_or_says_so(training, monkeypatch, first_step, wanted, record_property):
    hooks = [name for name in training.device._kernels if name not in NO_KERNELS]
    trap = Trap(monkeypatch, training.device, hooks, PROGRAMS, OSError)
    for error in trap.attempts(training, first_step, wanted):
        record_property("kernels and programs failed", 1)
        if isinstance(error, sg.DeviceError) and "some are new and some old" in str(error):
            record_property("kernels and programs failed among the writes", 1)
        else:
            assert str(error) == "planted"
            assert training.outcome() in ("none", "gradients")
            training.finish()
    training.rewind()
    training.finish()


def test_a_replayed_kernel_that_runs_out_of_memory_among_the_writes_says_so(monkeypatch):
    cpu = sg.device("cpu")
    monkeypatch.delitem(cpu._kernels, "compile")
    training, outcomes = Training(cpu, "small", "compiled"), set()
    for error in Trap(monkeypatch, cpu, ["sqrt"], {}, MemoryError).attempts(training, False, 8):
        outcomes.add(training.outcome())
        assert "some are new and some old" in str(error)
    assert outcomes == {"some"}


@pytest.mark.filterwarnings("ignore:samegrad.jit will run its kernels one by one")
@pytest.mark.parametrize("mode", ["eager", pytest.param("compiled", marks=pytest.mark.full)])
def test_a_step_goes_on_without_the_code_that_failed_to_compile(mode, monkeypatch, record_property):
    hasten(monkeypatch)
    monkeypatch.setattr(executable, "_warned", False)
    monkeypatch.setattr(launching, "_failures", 0)
    training = Training(sg.device("cpu"), "large", mode)
    wanted = [x.grad.numpy() for x in training.params]
    trap = Trap(monkeypatch, training.device, [], {"cpu": ["compiled.libraries Libraries.resolve"]}, ToolchainError)
    try:
        for error in trap.attempts(training, True, by_length(2, 12, math.inf)):
            record_property("compiles failed", 1)
            assert error is None
            launching._failures = 0
            for x, grad in zip(training.params, wanted, strict=True):
                np.testing.assert_allclose(x.grad.numpy(), grad, atol=1e-4 * abs(grad).max())
    finally:
        training.forget()


def test_a_bad_number_of_threads_stops_no_write(monkeypatch):
    hasten(monkeypatch)
    monkeypatch.setenv("SAMEGRAD_NUM_THREADS", "many")
    leaves = [sg.zeros(size, device="cpu") for size in (2, 54_321)]
    for x in leaves:
        x.attach_grad("add")
    for _ in range(3):
        with sg.record():
            heads = [-x for x in leaves]
        sg.backward(heads)
    assert [set(x.grad.tolist()) for x in leaves] == [{-3}, {-3}]
