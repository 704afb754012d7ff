"""Find the hook that made a check fail."""

import contextlib
import dataclasses
from typing import Any

import numpy as np

import samegrad as sg

from .._devices.accuracy import Host
from .._devices.hook_arguments import mapped
from ..contract import Layout, Program, Shape
from ..contract.errors import IndexingError
from ._kernels.checking import check_call, failure_of
from ._kernels.invocation import Invocation, Strided, window
from ._kernels.judging import raising, wrong_values
from ._kernels.memory import check_foundations
from ._kernels.table import KERNELS
from ._outcomes import Failure, FailureError, HaltError, LackingError
from ._settings import Check
from ._watching import Tracked, Watch


def blame(watch: Watch, check: Check, error: BaseException) -> Failure:
    """Explain the error that a check has just raised."""
    raised = watch.raised if watch.raised and _caused(error, watch.raised.error) else None
    found = error.failure if isinstance(error, FailureError) else Failure(None, "", _text(error))
    if raised:
        (hook, dtypes), finding = raised.signature, raising(raised.error)
        # A hook that waits may only be reporting the error of a kernel that was queued.
        waits = hook in ("to_host", "synchronize") and check.level in ("gradients", "programs")
        audited = _audit(watch, check) if hook in KERNELS or waits else None
        if audited and audited.kernel and (waits or audited.kernel == hook):
            return audited
        return Failure(hook, finding.summary, finding.particulars, dtypes=dtypes)
    if found.kernel and found.kernel not in KERNELS and found.kernel != "compile":
        return found
    if found.kernel and found.summary.startswith("raises"):  # the device may now fail whatever it is asked
        return found
    compiled = watch.compiled
    if deeper := _foundations(watch, found.dtypes or ("float32",)):
        return deeper
    if found.kernel:
        return found
    audited = _audit(watch, check)
    if audited and audited.kernel:
        return audited
    if audited is None and compiled:
        return dataclasses.replace(found, kernel="compile", summary="makes a program that differs from its calls")
    summary = (
        f"{check.name} fails, although each kernel is within its tolerance. This may be a fault of samegrad"
        if audited
        else f"{check.name} fails, but not if each call is waited for. Calls may not take effect in order"
    )
    return dataclasses.replace(found, summary=summary)


def _foundations(watch: Watch, dtypes: tuple[str, ...]) -> Failure | None:
    """A filter may have left out the checks of the hooks for memory."""
    try:
        for name in dict.fromkeys(dtypes):
            check_foundations(watch.device, np.dtype(name))
    except FailureError as error:
        return error.failure
    except BaseException:
        pass  # that is another fault than the one at hand
    return None


def _audit(watch: Watch, check: Check) -> Failure | None:
    """Run the check again, uncompiled and with every call held to its reference."""
    audit = _Audit(watch)
    try:
        with sg.default_device(audit.device):
            check.run(audit.device)
    except _FoundError as found:
        return found.failure
    except LackingError:
        return None
    except BaseException as error:
        return Failure(None, "", _text(error))
    return None


class _FoundError(HaltError):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class _Audit(Watch):
    def __init__(self, plain: Watch) -> None:
        super().__init__(plain.real, plain.blocked, plain.announce)
        self._plain = plain.device
        self._tried: set[Any] = set()

    def _compile(self, device: int, program: Program) -> Any:
        return NotImplemented

    def _view(self, base: Tracked, shape: Shape, strides: tuple[int, ...], offset: int) -> Tracked:
        view = super()._view(base, shape, strides, offset)
        view.root = base.root or base
        return view

    def _call(self, name: str, *arguments: Any) -> Any:
        if name not in KERNELS:
            return super()._call(name, *arguments)
        seen: dict[Any, Strided] = {}
        call = Invocation(name, mapped(arguments, Tracked, lambda x: seen.setdefault(_identity(x), self._now(x))))
        # First among guards, since a stray write may harm only a later call.
        form = (name, call.dtypes, *[x.layout for x in call.arrays])
        if form not in self._tried:
            self._tried.add(form)
            self._isolate(call.replacing({x: Strided(x.values, x.layout.strides, x.offset) for x in call.arrays}))
        try:
            result = super()._call(name, *arguments)
        except Exception:
            self._isolate(call)
            raise
        if result is not NotImplemented:
            got = [self._now(x).values for x in arguments[-len(call.outputs) :]]
            with contextlib.suppress(IndexingError):
                if finding := wrong_values(call, got, KERNELS[name].expected(call)):
                    self._isolate(call)
                    summary = f"{finding.summary} after other calls, though not alone"
                    raise _FoundError(failure_of(self._plain, call, finding._replace(summary=summary)))
        return result

    def _isolate(self, call: Invocation) -> None:
        try:
            check_call(self._plain, call)
        except FailureError as error:
            raise _FoundError(error.failure) from None
        except LackingError:
            pass

    def _now(self, x: Tracked) -> Strided:
        root = x.root or x
        memory: Host = np.empty(root.layout.shape, x.dtype)
        self.real._hooks["to_host"](root.array, memory)
        if x is root:
            return Strided(memory)
        layout: Layout = x.layout
        return Strided(window(memory.ravel(), layout).copy(), layout.strides, layout.offset)


def _identity(x: Tracked) -> tuple[int, Layout]:
    return id(x.root or x), x.layout


def _caused(error: BaseException | None, cause: BaseException) -> bool:
    while error is not None and error is not cause:
        error = error.__cause__ or error.__context__
    return error is cause


def _text(error: BaseException) -> str:
    return str(error) if isinstance(error, AssertionError) else raising(error).particulars
