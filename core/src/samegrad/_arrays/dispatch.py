"""The one place where kernels are called."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._devices.hook_arguments import INDEXED_KERNELS, hook_arguments
from .._devices.validation import REQUIRED_HOOKS
from ..contract import Error, Layout
from ..contract.errors import DeviceError, OutOfMemoryError, TraceError
from .array import Array, Spec, spec_of
from .interception import interceptor
from .monitors import PROGRAM, TRANSFER, Launch, Log, active_checker, checked_by, detoured, logged_by, logs, timer

decompositions: dict[str, Callable[..., None]] = {}
"""For each optional kernel, a function of its inputs and `out` that needs only the required ones."""

_new = object.__new__
_handle = operator.attrgetter("handle")


def allocate(spec: Spec) -> Array:
    if not detoured.get():
        return Array(spec, spec.dense, allocate_handle(spec), None)
    active = interceptor.get()
    storage = Array(spec, spec.dense, allocate_handle(spec), None) if active is None else active.allocate(spec)
    for log in logs.get():
        log.allocated(storage)
    return storage


def allocate_handle(spec: Spec) -> Any:
    device = spec.device
    try:
        if spec.size >> 56:
            raise MemoryError
        return device._kernels["allocate"](device.index, spec.shape, spec.dtype)
    except MemoryError as error:
        raise _no_room(spec, error) from None


def check_fits(spec: Spec) -> None:
    """Raise if the device could not hold such an array even if it held nothing else."""
    if spec.size * spec.dtype.itemsize > (spec.device.info.memory or 1 << 46):
        raise _no_room(spec, MemoryError())


def view(x: Array, layout: Layout) -> Array:
    """A view of the storage of `x`."""
    storage, spec = x.base or x, x.spec
    if layout.shape != spec.shape:
        spec = spec_of(spec.device, spec.dtype, layout.shape)
    result = Array(spec, layout, None if storage.handle is None else view_handle(storage, layout), storage)
    active = interceptor.get()
    if active is not None:
        active.viewed(x, result)
    return result


def view_handle(storage: Array, layout: Layout) -> Any:
    shape, strides, offset = layout
    return storage.spec.device._kernels["view"](storage.handle, shape, strides, 0 if 0 in shape else offset)


def call(kernel: str, inputs: tuple[Array, ...], out: Array, parameters: tuple[Any, ...] = ()) -> None:
    """Run a kernel with one output, or its decomposition."""
    if not out.spec.size:
        return
    if detoured.get():
        done = detour(Launch(kernel, inputs, parameters, (out,)))
    elif kernel in INDEXED_KERNELS:
        done = _run(kernel, inputs, out, (inputs[0].handle, tuple(map(_handle, inputs[1:])), out.handle))
    else:
        done = _run(kernel, inputs, out, (*map(_handle, inputs), *parameters, out.handle))
    if not done:
        _decompose(kernel, inputs, parameters, out)


def has_fused(kernel: str, x: Array) -> bool:
    """Whether to try that kernel on `x`. A trace takes the decomposition, which a compiler can fuse with more."""
    return interceptor.get() is None and x.spec.size > 0 and kernel in x.spec.device._kernels


def call_fused(kernel: str, inputs: tuple[Array, ...], parameters: tuple[Any, ...], outs: tuple[Array, ...]) -> bool:
    """Run an optional kernel whose caller holds the decomposition, and say whether it ran."""
    launch = Launch(kernel, inputs, parameters, outs)
    return detour(launch) if detoured.get() else _execute(launch)


def repeat(launch: Launch) -> None:
    """Make a call again that a log has noted."""
    if launch.kernel in REQUIRED_HOOKS or launch.kernel in decompositions:
        call(launch.kernel, launch.inputs, launch.outs[0], launch.parameters)
        return
    # Only the first caller of a fused kernel knows what another device should run in its place.
    with checked_by(active_checker() if launch.kernel == PROGRAM else None):
        if not detour(launch):
            raise DeviceError(f"{launch.outs[0].spec.device} declined a call of {launch.kernel} that it took before")


def execute(launch: Launch) -> bool:
    """Run a kernel on its device, past all that follows the calls but a timer, and say whether the device took it."""
    watch = timer.get()
    if watch is None:
        return _execute(launch)
    return watch.kernel(launch.kernel, launch.outs[0].spec, lambda: _execute(launch))


def _execute(launch: Launch) -> bool:
    kernel, inputs, parameters, outs = launch
    arguments = hook_arguments(kernel, [x.handle for x in inputs], parameters, [out.handle for out in outs])
    return _run(kernel, inputs, outs[0], arguments)


def unary(kernel: str, x: Array) -> Array:
    """`call` into a new array like `x`. With `binary` it is the eager hot path, so it is spelt out."""
    spec = x.spec
    device = spec.device
    kernels = device._kernels
    function = kernels.get(kernel)
    if function is None or not spec.ordinary or detoured.get():
        out = allocate(spec)
        call(kernel, (x,), out)
        return out
    out = _new(Array)
    out.spec = spec
    out.layout = spec.dense
    out.base = out.notes = out.kept = None
    try:
        out.handle = handle = kernels["allocate"](device.index, spec.shape, spec.dtype)
        if function(x.handle, handle) is not NotImplemented:
            return out
    except Exception as error:
        raise _explained(error, (x,), spec) from error.__cause__
    _decompose(kernel, (x,), (), out)
    return out


def binary(kernel: str, x: Array, y: Array) -> Array:
    """`call` into a new array like `x` and `y`, which have one device, dtype and shape."""
    spec = x.spec
    device = spec.device
    kernels = device._kernels
    function = kernels.get(kernel)
    if function is None or not spec.ordinary or detoured.get():
        out = allocate(spec)
        call(kernel, (x, y), out)
        return out
    out = _new(Array)
    out.spec = spec
    out.layout = spec.dense
    out.base = out.notes = out.kept = None
    try:
        out.handle = handle = kernels["allocate"](device.index, spec.shape, spec.dtype)
        if function(x.handle, y.handle, handle) is not NotImplemented:
            return out
    except Exception as error:
        raise _explained(error, (x, y), spec) from error.__cause__
    _decompose(kernel, (x, y), (), out)
    return out


def update(kernel: str, out: Array, x: Array) -> None:
    """`out = kernel(out, x)`, for arrays with one spec that do not overlap."""
    spec = out.spec
    function = spec.device._kernels.get(kernel)
    if detoured.get() or not spec.ordinary or function is None:
        call(kernel, (out, x), out)
        return
    try:
        if function(out.handle, x.handle, out.handle) is not NotImplemented:
            return
    except Exception as error:
        raise _explained(error, (out, x), spec) from error.__cause__
    _decompose(kernel, (out, x), (), out)


def from_host(host: NDArray[Any], spec: Spec) -> Array:
    """A new storage with the values of a NumPy array of the same shape and dtype."""
    active = interceptor.get()
    if active is not None:
        return active.from_host(host, spec)
    out = Array(spec, spec.dense, allocate_handle(spec), None)
    if spec.size:
        upload(host, out)
    return out


def upload(host: NDArray[Any], out: Array) -> None:
    """Copy a NumPy array to a dense array that is not empty, outside a trace."""
    _cross("from_host", out, (np.asarray(host, order="C"), out.handle))
    checker = active_checker()
    if checker is not None:
        checker.uploaded(host, out)


def to_host(x: Array) -> NDArray[Any]:
    """The values of `x` as a new NumPy array."""
    active = interceptor.get()
    if active is not None:
        return active.to_host(x)
    for log in _logs():
        log.downloaded()
    try:
        host = np.empty(x.spec.shape, x.spec.dtype)
    except (MemoryError, ValueError) as error:
        raise OutOfMemoryError(f"cannot copy a tensor of shape {x.spec.shape} to the host: {error}") from None
    if host.size:
        x = packed(x)
        _cross("to_host", x, (x.handle, host))
    return host


def transfer(x: Array, out: Array) -> None:
    """Copy `x` to a dense array on another device."""
    if out.spec.size:
        detour(Launch(TRANSFER, (packed(x),), (), (out,)))


def packed(x: Array) -> Array:
    """`x` if it is dense, or else a dense copy."""
    return x if x.layout.is_dense else unary("copy", x)


def detour(launch: Launch) -> bool:
    """Make a call by way of whatever follows the calls, and say whether the device took it."""
    kernel, inputs, parameters, outs = launch
    notes, active = [(log, log.before(launch)) for log in _logs()], interceptor.get()
    if kernel == TRANSFER:
        with logged_by():  # the values come back from the host at once
            upload(to_host(inputs[0]), outs[0]) if active is None else active.transfer(inputs[0], outs[0])
        done = True
    elif kernel == PROGRAM:
        with logged_by():
            parameters[0](inputs, outs)
        done = True
    elif active is not None:
        done = active.call(kernel, inputs, parameters, outs[0])
    else:
        checker = active_checker()
        done = execute(launch) if checker is None else checker.run(launch)
    for log, note in notes if done else ():
        log.after(note)
    return done


def _cross(kernel: str, x: Array, arguments: tuple[Any, ...]) -> None:
    watch = timer.get() if detoured.get() else None
    if watch is None:
        _run(kernel, (), x, arguments)
    else:
        watch.transfer(kernel == "to_host", x.spec, lambda: _run(kernel, (), x, arguments))


def _logs() -> tuple[Log, ...]:
    return logs.get() if detoured.get() else ()


def _decompose(kernel: str, inputs: tuple[Array, ...], parameters: tuple[Any, ...], out: Array) -> None:
    if kernel not in decompositions:
        raise DeviceError(f"{out.spec.device} declined the kernel {kernel}, which every backend must run")
    decompositions[kernel](*inputs, *parameters, out)


def _run(kernel: str, inputs: tuple[Array, ...], out: Array, arguments: tuple[Any, ...]) -> bool:
    function = out.spec.device._kernels.get(kernel)
    try:
        return function is not None and function(*arguments) is not NotImplemented
    except Exception as error:
        raise _explained(error, (*inputs, out), out.spec) from error.__cause__


def _explained(error: Exception, arrays: tuple[Array, ...], out: Spec) -> Exception:
    if any(x.handle is None for x in arrays):
        return escaped_from_trace()
    if isinstance(error, MemoryError) and not isinstance(error, Error):
        return _no_room(out, error)
    return error


def escaped_from_trace() -> TraceError:
    return TraceError("this tensor has no values: it was made in a call of a jit function that failed or has not ended")


def _no_room(spec: Spec, cause: MemoryError) -> OutOfMemoryError:
    size = spec.size * spec.dtype.itemsize
    amount = f"{size / 2**30:,.1f} GiB" if size >> 30 else f"{size:,} bytes"
    return OutOfMemoryError(
        f"out of memory on {spec.device} for a {spec.dtype} tensor of shape {spec.shape} ({amount})"
        + (f": {cause}" if str(cause) else "")
    )
