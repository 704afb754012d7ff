"""Turn a program into launches."""

import math
from typing import NamedTuple

from samegrad.contract import Buffer, Call, Layout, Program, Role, View, dtypes
from samegrad.kit.codegen.grid import GridTarget, Launch, make_launch, merge_axes, tile
from samegrad.kit.codegen.grid_plan import plan_launches

from .indexing import plan_gather, plan_scatter
from .matmul import plan_matmul
from .nonzero import plan_nonzero
from .templates import template

FAULT = Buffer(dtypes.int64, 3, Role.RESULT, 0)
"""Stands for the memory in which a `check_index` kernel reports: a flag, the number of the check, and the index."""

_PLANNERS = {"matmul": plan_matmul, "gather": plan_gather, "scatter": plan_scatter, "scatter_add": plan_scatter}


class Plan(NamedTuple):
    """The host must look at `FAULT` after each stage that has a check, before it starts the next.

    That makes it wait for the device, so a stage runs on after a check for as long as it writes no argument.
    """

    stages: list[list[Launch]]
    checks: list[Call]


def plan(program: Program, target: GridTarget, *, general: bool) -> Plan:
    """The launches that have the effect of the program. `general` is as for `plan_launches`."""
    if [call.kernel for call in program.calls] == ["nonzero"]:  # it comes only from an eager call
        return Plan([plan_nonzero(program.calls[0], target)], [])
    result = Plan([[]], [])
    unseen = False
    for step in plan_launches(Program(program.passed, _with_private_checks(program.calls)), target, general=general):
        if isinstance(step, Launch):
            launches = [step]
        elif step.kernel == "check_index":
            launches = [_plan_check(step, len(result.checks), target)]
            result.checks.append(step)
        else:
            launches = _PLANNERS[step.kernel](step, target)
        for launch in launches:
            if unseen and any(buffer.role is Role.ARGUMENT for buffer in launch.written):
                result.stages.append([])
                unseen = False
            result.stages[-1].append(launch)
            unseen |= FAULT in launch.buffers
    return result


def _with_private_checks(calls: tuple[Call, ...]) -> tuple[Call, ...]:
    """A check writes its output even when it fails, so that must not be an argument."""
    result = []
    for call in calls:
        if call.kernel == "check_index" and call.out.buffer.role is Role.ARGUMENT:
            buffer, layout = call.out
            private = View(Buffer(buffer.dtype, layout.size), Layout.dense(layout.shape))
            result += [call._replace(out=private), Call("copy", (private,), call.out)]
        else:
            result.append(call)
    return tuple(result)


def _plan_check(call: Call, number: int, target: GridTarget) -> Launch:
    (index,), (size, wrap) = call.inputs, call.parameters
    shape, (in_index, in_out) = merge_axes(index.layout.shape, [index.layout.strides, call.out.layout.strides])
    if not shape:
        shape, in_index, in_out = (1,), (0,), (0,)
    tiling, groups = tile(target, math.prod(shape[:-1]), shape[-1])
    geometry: dict[str, int | tuple[int, ...]] = {
        **tiling,
        "number": number,
        "size": int(size),
        "lowest": -int(size) if wrap else 0,
        "index_column": in_index[-1],
        "out_column": in_out[-1],
        "rank": len(shape) - 1,
        "shape": shape[:-1],
        "index_strides": in_index[:-1],
        "out_strides": in_out[:-1],
    }
    return make_launch(target, "check_index", template("check_index"), (index, call.out, FAULT), geometry, groups)
