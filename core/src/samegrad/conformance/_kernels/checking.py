"""Check calls, and turn what is found into a failure that names the kernel."""

import inspect
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..._devices import selection
from ..._devices.device import Device
from ..._devices.hook_arguments import mapped
from ..._devices.validation import HOOKS
from ...contract import Array
from ...contract.errors import InvalidTypeError, InvalidValueError
from .._outcomes import Failure, FailureError, LackingError
from . import wording
from .invocation import Invocation, Strided
from .judging import Finding, examine
from .running import Runner, names_of
from .shrinking import shrink
from .table import KERNELS

_TRIES = 10  # for a fault that does not show every time


def check_kernel(device: selection.DeviceLike, kernel: str, *arguments: Any, compiled: bool = False) -> None:
    """Call one kernel as the suite does, in this process, and raise `AssertionError` if it breaks the contract.

    The arguments are the hook's own, with a NumPy array or a `Strided` for each array. An output is made dirty first,
    unless the kernel keeps its values. With `compiled`, the call goes through the `compile` hook.

    >>> import numpy as np
    >>> from samegrad.conformance import Strided, check_kernel
    >>> x = Strided(np.array([1.0, 4.0], "float32"), strides=(-1,), offset=1)
    >>> check_kernel("cpu", "sqrt", x, np.empty(2, "float32"))
    """
    if kernel not in KERNELS:
        raise InvalidValueError(f"there is no kernel {kernel!r}; there are {', '.join(KERNELS)}")
    names = inspect.signature(HOOKS[kernel]).parameters
    if len(arguments) != len(names):
        raise InvalidTypeError(f"{kernel} takes ({', '.join(names)}), and was given {len(arguments)} arguments")
    whole: dict[int, Strided] = {}
    call = Invocation(kernel, mapped(arguments, np.ndarray, lambda x: whole.setdefault(id(x), Strided(x))))
    for parameter, argument in zip(names.values(), call.arguments, strict=True):
        _require_kind(kernel, parameter, argument)
    _require_fit(call)
    found = selection.device(device)
    try:
        runner = Runner(found, [call], compiled)
        finding = next(filter(None, (examine(runner) for _ in range(_TRIES))), None)
    except LackingError as lack:
        raise InvalidValueError(f"{found} does not run this call itself: {lack}") from None
    if finding:
        raise AssertionError(f"{kernel} {finding.summary}\n\n{_details(call, finding)}")


def check_call(device: Device, call: Invocation, compiled: bool = False) -> bool:
    """Raise for the smallest form of the call that fails. Otherwise say whether the device ran it itself."""
    runner = Runner(device, [call], compiled)
    finding = examine(runner)
    if finding is None:
        return not runner.decomposed
    if finding.steady:
        call, finding = shrink(call, finding, lambda smaller: examine(Runner(device, [smaller], compiled)))
    if runner.decomposed:  # the fault lies in one of the kernels that it is made of
        raise AssertionError(f"the decomposition of {call.kernel} {finding.summary}\n\n{_details(call, finding)}")
    raise FailureError(failure_of(device, call, finding, compiled))


def check_program(device: Device, calls: Sequence[Invocation]) -> None:
    """Compile the calls as one program, which is quicker, and only look at each alone if that fails."""
    runner = Runner(device, calls, compiled=True)
    if finding := examine(runner):
        for call in calls:
            check_call(device, call, compiled=True)
        details = f"Each call is right as a program of its own.\n{finding.particulars}\n\n{runner.program()}"
        raise FailureError(Failure("compile", f"makes a program that {finding.summary}", details))


def failure_of(device: Device, call: Invocation, finding: Finding, compiled: bool = False) -> Failure:
    details, snippet = _details(call, finding), wording.snippet(str(device), call, compiled)
    if compiled:
        return Failure("compile", f"makes a program whose {call.kernel} {finding.summary}", details, snippet)
    return Failure(call.kernel, finding.summary, details, snippet, call.dtypes)


def _require_kind(kernel: str, parameter: inspect.Parameter, argument: Any) -> None:
    if parameter.name == "indices":
        wanted = "a tuple of arrays"
        fits = type(argument) is tuple and bool(argument) and all(isinstance(x, Strided) for x in argument)
    elif parameter.annotation is Array:
        wanted, fits = "a NumPy array or a Strided", isinstance(argument, Strided)
    else:
        wanted, fits = "no array", not isinstance(argument, Strided)
    if not fits:
        raise InvalidTypeError(f"the argument {parameter.name} of {kernel} must be {wanted}")


def _require_fit(call: Invocation) -> None:
    """Core never makes a call of other dtypes or shapes, so the kernel must not be blamed for one."""
    kernel = KERNELS[call.kernel]
    if not any(x.values.dtype in kernel.dtypes for x in call.arrays):
        raise InvalidTypeError(f"{call.kernel} takes {', '.join(map(str, kernel.dtypes))}, not {call.dtypes[0]}")
    lengths: dict[Hashable, int] = {}
    for x, labels in zip(call.arrays, kernel.labels(call), strict=True):
        axes = [(label, n) for label, n in zip(labels, x.values.shape, strict=False) if label is not None]
        if len(labels) != x.values.ndim or any(lengths.setdefault(label, n) != n for label, n in axes):
            shapes = ", ".join(f"{name} {each.values.shape}" for each, name in names_of(call).items())
            raise InvalidValueError(f"{call.kernel} cannot take these shapes together: {shapes}")


def _details(call: Invocation, finding: Finding) -> str:
    return "\n\n".join(filter(None, (finding.particulars, wording.description(call, finding.got, finding.expected))))
