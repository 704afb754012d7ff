"""Compile programs that a rewrite gets wrong if it overlooks a write, a view or a digit of a literal."""

import ast
from typing import Any

import numpy as np

from ..._devices.accuracy import Host
from ..._devices.device import Device
from ...contract import Buffer, Call, DType, Layout, Program, Role, View, dtypes
from .._outcomes import Failure, FailureError, Support
from .invocation import Invocation, Strided, window
from .memory import Bench
from .running import executable_of, garbage
from .table import DTYPES, KERNELS

# Only `copy` gets views that are not dense, so that every device can be given these.
PROGRAMS = {
    "a repeated call": "add(x, y, t); multiply(x, y, x); add(x, y, u); subtract(t, u, out)",
    "a swap": "copy(x, t); copy(y, x); copy(t, y); subtract(x, y, out)",
    "a write to a part": "copy(x, t); add(x[1], y[0], x[1]); subtract(x, t, out); copy(t.T, x)",
    "a reused temporary": "add(x, y, t); copy(t.T, u); multiply(x, y, t); subtract(t, u, u); copy(u[::-1], out)",
    "a temporary in parts": "add(x[:2], y[:2], t[2:]); multiply(x[:2], y[2:], t[:2]); add(t, x, out)",
    "a shift": "copy(x[:3], t[:3]); add(t[:3], y[1:], x[1:]); copy(x, out)",
}

_ROLES = {"x": Role.ARGUMENT, "y": Role.ARGUMENT, "out": Role.RESULT, "t": Role.TEMPORARY, "u": Role.TEMPORARY}
_LEGEND = "x and y are arguments, t and u are temporaries, and out is a result. Each has 4 by 4 elements of float32."


def check_hazard(source: str, device: Device) -> Support:
    buffers = {name: Buffer(dtypes.float32, 16, role) for name, role in _ROLES.items()}
    calls = []
    for line in source.split("; "):
        call: Any = ast.parse(line, mode="eval").body
        *inputs, out = [_view(ast.unparse(argument), buffers) for argument in call.args]
        calls.append(Call(call.func.id, tuple(inputs), out))
    names = {buffers[name]: name for name in ("x", "y", "out")}
    _check(device, calls, names, "gives wrong values", f"{source}\n{_LEGEND}")
    return "native"


def check_literals(device: Device) -> Support:
    """One program copies them all, since compiling is slow."""
    calls, names = [], {}
    for dtype in [dtype for dtype in DTYPES if dtype in device.info.dtypes]:
        values = _hard_to_write(dtype).tolist()
        result = Buffer(dtype, len(values), Role.RESULT)
        names[result] = f"the copies of the {dtype} literals"
        for at, value in enumerate(values):
            literal = View(Buffer(dtype, 1, Role.LITERAL, value), Layout.dense((1,)))
            calls.append(Call("copy", (literal,), View(result, Layout.dense((1,), at))))
    _check(device, calls, names, "changes the value of a literal", "Each call copies one literal to a result.")
    return "native"


def _check(device: Device, calls: list[Call], names: dict[Buffer, str], fault: str, setting: str) -> None:
    """`names` has the buffers that are passed. All the arithmetic is exact."""
    executable = executable_of(device, Program(tuple(names), tuple(calls)))
    buffers = dict.fromkeys([*names, *[view.buffer for call in calls for view in (*call.inputs, call.out)]])
    memory = {buffer: _initial(buffer, at) for at, buffer in enumerate(buffers)}
    arrays = [Bench(device, buffer.dtype).upload(memory[buffer]) for buffer in names]
    executable(arrays)
    for call in calls:
        operands = [window(memory[view.buffer], view.layout) for view in (*call.inputs, call.out)]
        (operands[-1][...],) = KERNELS[call.kernel].expected(Invocation(call.kernel, tuple(map(Strided, operands))))
    for (buffer, name), array in zip(names.items(), arrays, strict=True):
        got, expected = Bench(device, buffer.dtype).download(array, (buffer.size,)), memory[buffer]
        if str(got.tolist()) != str(expected.tolist()):  # as text a NaN equals any other, and the two zeros differ
            details = f"{setting}\nIn {name}:\ngot:      {got.tolist()}\nexpected: {expected.tolist()}"
            raise FailureError(Failure("compile", f"makes a program that {fault}", details))


def _initial(buffer: Buffer, number: int) -> Host:
    if buffer.role is Role.ARGUMENT:
        return (np.arange(2, buffer.size + 2) ** (number + 1)).astype(buffer.dtype)
    return np.full(buffer.size, buffer.value if buffer.role is Role.LITERAL else garbage(buffer.dtype, 1), buffer.dtype)


def _view(source: str, buffers: dict[str, Buffer]) -> View:
    """The view that NumPy's notation names."""
    name = source.partition("[")[0].partition(".")[0]
    places = eval(source, {name: np.arange(16, dtype=np.int8).reshape(4, 4)})
    return View(buffers[name], Layout(places.shape, places.strides, int(places.flat[0])))


def _hard_to_write(dtype: DType) -> Host:
    """Numbers that generated source loses unless it has all their digits, or a special spelling."""
    if dtype.kind == "f":
        info = np.finfo(dtype)
        return np.array([1 / 3, 1 + info.eps, info.max, info.smallest_normal, -0.0, np.inf, -np.inf, np.nan], dtype)
    if dtype.kind in "iu":
        return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max - 1], dtype)
    return np.array([0, 1 / 3 - 2j / 3 if dtype.kind == "c" else 1], dtype)
