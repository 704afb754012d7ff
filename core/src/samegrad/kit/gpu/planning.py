"""Turn a program into launches."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, Protocol, TypeAlias

from ...contract import Buffer, Call, Program, Role
from ..codegen.grid import GridKernel, GridTarget, Launch
from ..codegen.grid_plan import plan_launches
from ..views import temporary
from .convolution import can_convolve, plan_convolution
from .indexing import FAULT, plan_check, plan_gather, plan_scatter
from .matmul import has_long_vector
from .nonzero import plan_nonzero
from .pooling import can_pool, plan_pooling

_CONVOLUTIONS = ("convolution", "convolution_backward_input", "convolution_backward_weight")
_POOLINGS = ("max_pool", "max_pool_backward")
_PLANNERS = {"gather": plan_gather, "scatter": plan_scatter, "scatter_add": plan_scatter}
_PLANNERS |= dict.fromkeys(_CONVOLUTIONS, plan_convolution) | dict.fromkeys(_POOLINGS, plan_pooling)


class Step(Protocol):
    """A `Launch`, or a call of a library that a backend has planned."""

    @property
    def buffers(self) -> tuple[Buffer, ...]:
        """All that it reads or writes."""

    @property
    def written(self) -> list[Buffer]:
        """What it may change."""


ProductPlanner: TypeAlias = Callable[[Call, GridTarget], Sequence[Step]]


class Plan(NamedTuple):
    """The host must look at `FAULT` after each stage that has a check, before it starts the next.

    That makes it wait for the device, so checks share a stage unless an argument is written between them.
    """

    stages: list[list[Step]]
    checks: list[Call]

    @property
    def kernels(self) -> list[GridKernel]:
        """Each kernel that is launched, once."""
        launches = [step for stage in self.stages for step in stage if isinstance(step, Launch)]
        return list({launch.kernel.name: launch.kernel for launch in launches}.values())


def has_check(stage: Sequence[Step]) -> bool:
    """Whether the stage may report to `FAULT`."""
    return any(FAULT in step.buffers for step in stage)


def can_plan(call: Call) -> bool:
    """Whether a program may hold this call of a kernel that slides a window."""
    return can_convolve(call) if call.kernel in _CONVOLUTIONS else call.kernel in _POOLINGS and can_pool(call)


def plan(program: Program, target: GridTarget, plan_product: ProductPlanner, *, general: bool) -> Plan:
    """The steps that have the effect of the program. `general` is as for `plan_launches`."""
    if [call.kernel for call in program.calls] == ["nonzero"]:  # it comes only from an eager call
        return Plan([[*plan_nonzero(program.calls[0], target)]], [])
    result = Plan([[]], [])
    unseen = False
    products: dict[Hashable, Launch] = {}
    for planned in plan_launches(Program(program.passed, _with_private_checks(program.calls)), target, general=general):
        steps: Sequence[Step]
        if isinstance(planned, Launch):
            steps = [planned]
        elif planned.kernel == "check_index":
            steps = [plan_check(planned, len(result.checks), target)]
            result.checks.append(planned)
        elif planned.kernel == "matmul":
            steps = _plan_alike(planned, target, plan_product, products)
        else:
            steps = _PLANNERS[planned.kernel](planned, target)
        for step in steps:
            if unseen and _writes_argument(step):
                result.stages[-1:] = _split_at_checks(result.stages[-1])
                unseen = False
            result.stages[-1].append(step)
            unseen |= FAULT in step.buffers
    if unseen:
        result.stages[-1:] = filter(None, _split_at_checks(result.stages[-1]))
    return result


def _plan_alike(
    call: Call, target: GridTarget, planner: ProductPlanner, known: dict[Hashable, Launch]
) -> Sequence[Step]:
    """An unrolled loop repeats its products in other places, so a plan of one plain launch is kept in `known`."""
    views = (*call.inputs, call.out)
    key = (call.out.buffer.dtype, *[view.layout[:2] for view in views])
    buffers, offsets = tuple([view.buffer for view in views]), tuple([view.layout.offset for view in views])
    if key in known:
        return [known[key]._replace(buffers=buffers, offsets=offsets)]
    first, *others = planner(call, target)
    # A product with a vector is a fused loop, whose operands depend on which views are equal.
    if not others and isinstance(first, Launch) and not has_long_vector(call):
        known[key] = first
    return [first, *others]


def _writes_argument(step: Step) -> bool:
    return any(buffer.role is Role.ARGUMENT for buffer in step.written)


def _split_at_checks(stage: list[Step]) -> tuple[list[Step], list[Step]]:
    """What must be done when a check fails, and the rest, for which the host then need not wait."""
    first: list[Step] = []
    rest: list[Step] = []
    touched, written = set[Buffer](), set[Buffer]()
    for step in reversed(stage):
        needed = not (touched.isdisjoint(step.written) and written.isdisjoint(step.buffers))
        if needed or FAULT in step.buffers or _writes_argument(step):
            first.append(step)
            touched.update(step.buffers)
            written.update(step.written)
        else:
            rest.append(step)
    return first[::-1], rest[::-1]


def _with_private_checks(calls: tuple[Call, ...]) -> tuple[Call, ...]:
    """A check writes its output even when it fails, so that must not be an argument."""
    result = []
    for call in calls:
        if call.kernel == "check_index" and call.out.buffer.role is Role.ARGUMENT:
            private = temporary(call.out.buffer.dtype, call.out.layout.shape)
            result += [call._replace(out=private), Call("copy", (private,), call.out)]
        else:
            result.append(call)
    return tuple(result)
