"""Run one kernel call as a program of its own."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from ...contract import Buffer, Call, Declined, DType, Program, Role, View
from ...contract.optional import WINDOW_KERNELS
from ..codegen.fusion import LONE_KERNELS, REDUCTIONS
from .device import DeviceArray, Form, QueuedDevice, layout_of
from .planning import can_plan
from .schedule import Schedule

# A build costs as much as thousands of small launches, so below this size one kernel serves every layout.
_SPECIALIZED_SIZE = 1 << 16
# These give the same bits for signed and for unsigned integers.
_SIGN_BLIND = frozenset(
    {"add", "subtract", "multiply", "negative", "equal", "not_equal", "shift_left", "sum"}
    | {"bitwise_and", "bitwise_or", "bitwise_xor"}
)

_Forms: TypeAlias = tuple[Form, ...]


def run_eagerly(
    kernel: str, inputs: tuple[DeviceArray, ...], out: DeviceArray, parameters: tuple[Any, ...] = ()
) -> Declined | None:
    """Queue the call, with the indices of a gather or a scatter among the inputs. Only windows are declined."""
    schedule = _schedule_of(kernel, inputs, out, parameters)
    if schedule is None:
        return NotImplemented  # type: ignore[no-any-return]
    schedule.run((*inputs, out), schedule.workspace())
    return None


def prepare(kernel: str, inputs: tuple[DeviceArray, ...], out: DeviceArray) -> Callable[[], None]:
    """Build the kernels and take the workspace of a call that is never declined, and return what queues it."""
    schedule = _schedule_of(kernel, inputs, out, ())
    assert schedule is not None
    return functools.partial(schedule.run, (*inputs, out), schedule.workspace())


def _schedule_of(
    kernel: str, inputs: tuple[DeviceArray, ...], out: DeviceArray, parameters: tuple[Any, ...]
) -> Schedule | None:
    forms = (*[x.form for x in inputs], out.form)
    in_place = tuple([x.block is out.block and x.offset == out.offset for x in inputs])
    return _schedule(out.device, kernel, forms, in_place, parameters)


@functools.lru_cache(maxsize=4096)
def _schedule(
    device: QueuedDevice, kernel: str, forms: _Forms, in_place: tuple[bool, ...], parameters: tuple[Any, ...]
) -> Schedule | None:
    views = [
        View(Buffer(dtype, math.prod(form[1]), Role.RESULT), layout_of(form))
        for dtype, form in zip(_shared_dtypes(kernel, forms), forms, strict=True)
    ]
    *inputs, out = views
    general = inputs[0].layout.size < _SPECIALIZED_SIZE
    if not general and kernel not in LONE_KERNELS | REDUCTIONS:
        # A specialized kernel takes its pointers not to alias, so it must be told which operands are one view.
        general = any(same and x.buffer.dtype != out.buffer.dtype for x, same in zip(inputs, in_place, strict=True))
        inputs = [out if same and not general else x for x, same in zip(inputs, in_place, strict=True)]
    call = Call(kernel, tuple(inputs), out, parameters)
    if kernel in WINDOW_KERNELS and not can_plan(call):
        return None
    return device.schedule(Program(tuple(view.buffer for view in views), (call,)), general=general)


def _shared_dtypes(kernel: str, forms: _Forms) -> list[DType]:
    """The dtypes, made unsigned where that changes no bit of the result, so that several calls share a kernel."""
    given = [dtype for dtype, _, _ in forms]
    unsigned = [np.dtype(f"u{dtype.itemsize}") for dtype in given]
    if kernel == "bitcast" or (kernel == "copy" and given[0] == given[1]):
        return unsigned
    if kernel == "where":
        return [given[0], *unsigned[1:]]
    if kernel == "copy" and given[0].kind != "f" and given[1].kind == "i":
        return [given[0], unsigned[1]]
    if kernel in _SIGN_BLIND:
        return [plain if dtype.kind == "i" else dtype for dtype, plain in zip(given, unsigned, strict=True)]
    return given
