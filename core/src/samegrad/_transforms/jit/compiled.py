"""`jit`: trace a function once, and from then on run its kernels as one compiled program."""

from __future__ import annotations

import functools
import gc
import inspect
import os
import time
import warnings
import weakref
from collections.abc import Callable, Hashable
from typing import Any, Generic, NoReturn, ParamSpec, TypeVar

from ..._arrays.array import Array
from ..._arrays.interception import interceptor
from ..._arrays.monitors import timer
from ..._autograd.tape import Leaf
from ..._devices import variables
from ...contract.errors import InvalidTypeError, TraceError
from ..wrappers import Wrapper
from .arguments import Arguments
from .bindings import Reach
from .causes import why_traced
from .stand_ins import Pin
from .trace import Trace

P = ParamSpec("P")
R = TypeVar("R")

# Each trace holds its temporaries and the tensors that it captured, so the oldest are dropped.
_MAX_KEYS, _MAX_PER_KEY = 64, 8
_MISSES_TO_WARN, _SINGLE_USES_TO_GIVE_UP = 64, 16

_collector_paused = False
_jit_setting = variables.reader("SAMEGRAD_JIT")


def jit(fun: Callable[P, R]) -> Compiled[P, R]:
    """Compile a function of tensors, which may hold `record`, `backward` and an optimizer's step.

    Its Python code runs only when it is traced: on the first call, and again when a shape, a dtype, a device, a
    request or an argument that is no tensor differs. Python values that it reads from elsewhere are constants.

    >>> w = sg.asarray([1.0, 2.0])
    >>> w.attach_grad("add")
    >>> @sg.jit
    ... def step(x):
    ...     with sg.record():
    ...         loss = (w * x).sum()
    ...     loss.backward()
    ...     return loss
    >>> step(sg.asarray([3.0, 4.0])).item(), step(sg.asarray([1.0, 1.0])).item()
    (11.0, 3.0)
    >>> w.grad.tolist()
    [4.0, 5.0]
    """
    if inspect.isgeneratorfunction(fun) or inspect.iscoroutinefunction(fun) or inspect.isasyncgenfunction(fun):
        raise InvalidTypeError("a generator or a coroutine cannot be compiled; compile the function that it calls")
    return (Compiled if inspect.isroutine(fun) else _CompiledObject)(fun, of_user=True)


jit.__module__ = "samegrad"  # a pickle must name only what is public


class Compiled(Wrapper, Generic[P, R]):
    """What `jit` returns. A copy or a pickle of it starts without traces."""

    _function: Callable[P, R]

    def __init__(self, function: Callable[P, R], of_user: bool = False, name: str = "") -> None:
        super().__init__(function, jit)
        self._of_user = of_user
        self._name: str = name or getattr(function, "__name__", type(function).__name__)
        self._traces: dict[Hashable, tuple[Trace, ...]] = {}
        self._pinned: weakref.WeakSet[Array] | None = None
        self._latest: Trace | None = None
        self._misses = self._single_uses = 0

    def __call__(self, /, *arguments: P.args, **keywords: P.kwargs) -> R:
        if interceptor.get() is not None or self._single_uses >= _SINGLE_USES_TO_GIVE_UP or _jit_setting() == "0":
            return self._function(*arguments, **keywords)
        call = Arguments(arguments, keywords, self._pinned)
        trace = self._find(call)
        if trace is None:
            call, trace = self._trace(call, arguments, keywords)
        else:
            self._misses = self._single_uses = 0
        self._latest = trace
        result: R = trace.run(call)
        return result

    def kernels(self) -> str:
        """The kernel calls that the latest call ran, one a line with where it came from, before they were fused."""
        return self._ran().routine.listing()

    def source(self) -> str:
        """The code that the backend generated for the latest call, or without any, the same as `kernels`."""
        return self._ran().routine.source()

    def _ran(self) -> Trace:
        if self._latest is None:
            raise TraceError("this function has not been traced yet; call it first")
        return self._latest

    def _find(self, call: Arguments) -> Trace | None:
        for trace in self._traces.get(call.key, ()):
            if trace.conditions.hold(call) and (not trace.questions or trace.is_answered_by(call)):
                return trace
        return None

    def _trace(self, call: Arguments, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Arguments, Trace]:
        watch = timer.get()
        causes = [] if watch is None else why_traced(self._function, call, self._traces.copy(), self._latest)
        start = time.perf_counter()
        compiler = functools.partial(Compiled, name=f"gradient of {self._name}")
        reach = Reach(self._function, call.leaves) if self._of_user else None
        # Pinning ahead what would surely clash spares a second run of the Python code.
        leaves = {id(x) for x in reach.tensors if isinstance(x._node, Leaf)} if reach else set()
        pins = [x._array.storage for x in call.tensors if id(x) in leaves]
        pins += [storage for old in self._traces.get(call.key, ()) for storage in old.conditions.clashes(call)]
        while True:
            if pins:
                self._pinned = weakref.WeakSet([*(self._pinned or ()), *pins])
            answers, call = call.answers, Arguments(arguments, keywords, self._pinned)
            call.answers = answers
            trace = self._find(call)
            if trace is not None:
                return call, trace
            try:
                trace = _uncollected(Trace, self._function, self._name, call, bool(keywords), reach, compiler)
                break
            except Pin as pin:
                pins = list(pin.storages)
        if trace.reusable:
            self._traces[call.key] = (trace, *self._traces.pop(call.key, ()))[:_MAX_PER_KEY]
            for key in list(self._traces)[:-_MAX_KEYS]:
                self._traces.pop(key, None)
        if watch is not None:
            watch.compiled(self._name, causes, start)
        self._count_miss(trace)
        return call, trace

    def _count_miss(self, trace: Trace) -> None:
        self._misses += 1
        self._single_uses = 0 if trace.reusable else self._single_uses + 1
        if self._single_uses == _SINGLE_USES_TO_GIVE_UP:
            advice = (
                "runs uncompiled from now on, because each call stores a new tensor outside it or changes a setting; "
                "return that tensor or write into an existing one with x[...] = value, and change settings outside"
            )
        elif self._misses == _MISSES_TO_WARN and self._of_user:
            advice = (
                f"was traced {_MISSES_TO_WARN} times in a row, which is slow; "
                "pass numbers and arrays that change from call to call as tensors, and keep their shapes"
            )
        else:
            return
        warnings.warn(f"{getattr(self, '__qualname__', 'a jit function')} {advice}", RuntimeWarning, stacklevel=4)


class _CompiledObject(Compiled[P, R]):
    """For a module, which `torch.compile` would stand in for. A class of its own, as `__getattr__` slows each read."""

    def __getattr__(self, name: str) -> NoReturn:
        hint = "; keep what was compiled under its own name, as in `forward = samegrad.jit(model)`, and use that"
        is_theirs = hasattr(vars(self).get("_function"), name)
        raise AttributeError(f"a compiled function has no attribute {name!r}{hint * is_theirs}", name=name, obj=self)


def _uncollected(make: Callable[..., Trace], *arguments: Any) -> Trace:
    """A long trace makes millions of objects and no garbage. Searching them for some would take a quarter of it."""
    global _collector_paused
    if not gc.isenabled():
        return make(*arguments)
    try:
        _collector_paused = True
        gc.disable()
        return make(*arguments)
    finally:
        _collector_paused = False
        gc.enable()


if hasattr(os, "register_at_fork"):  # the thread that is tracing will not finish in the child
    os.register_at_fork(after_in_child=lambda: gc.enable() if _collector_paused else None)
