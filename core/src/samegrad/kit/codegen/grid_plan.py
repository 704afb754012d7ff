"""Schedule a program on a grid."""

from ...contract import Call, Program, View
from ..views import filled_like
from .fusion import Group, fuse
from .grid import GridTarget, Launch
from .grid_elementwise import plan_elementwise
from .grid_reductions import plan_reductions
from .grid_row_fusion import MOST_GROUPS
from .grid_rows import plan_rows
from .loops import lower


def plan_launches(program: Program, target: GridTarget, *, general: bool = False) -> list[Launch | Call]:
    """The program as launches, and the calls of `LONE_KERNELS`, which are left to the backend, in order.

    The launches use temporaries of their own. `general` kernels are slower, and fewer: one serves every layout.
    They also allow an elementwise call's input and output to be different buffers of the program in one memory.
    """
    steps: list[Launch | Call] = []
    fused, at = fuse(program), 0
    while at < len(fused):
        step = fused[at]
        if not general and (joined := plan_rows(fused[at : at + MOST_GROUPS], target)):
            steps.append(joined[0])
            at += joined[1]
            continue
        at += 1
        if not isinstance(step, Group):
            steps.append(step)
            continue
        loop = lower(step)
        if loop.kernel.reductions:
            steps += plan_reductions(loop, target, general=general)
        elif loop.kernel.stores:
            steps.append(plan_elementwise(loop, target, general=general))
    return steps


def plan_copy(x: View, out: View, target: GridTarget, *, general: bool = False) -> Launch:
    """The launch of a copy that a backend adds to a plan."""
    (group,) = fuse(Program((), (Call("copy", (x,), out),)))
    assert isinstance(group, Group)
    group.dead.clear()  # what reads `out` is not in this program
    return plan_elementwise(lower(group), target, general=general)


def plan_zeros(out: View, target: GridTarget) -> Launch:
    """The launch that sets `out` to 0."""
    return plan_copy(filled_like(out, 0), out, target, general=True)
