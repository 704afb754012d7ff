"""Stochastic gradient descent."""

from collections.abc import Iterable, Mapping
from typing import Any

from .._arrays import operations
from .._arrays.array import Array
from .._arrays.operations import elementwise as apply
from .._arrays.operations import widened
from .._autograd.tensor import Tensor, wrap
from .._functions.operands import number
from ..contract.errors import InvalidValueError
from ._optimizer import Optimizer, Step
from ._settings import Settings, is_nonzero


class SGD(Optimizer):
    """Gradient descent, with momentum and weight decay as PyTorch defines them.

    >>> w = sg.asarray([1.0, 2.0])
    >>> w.attach_grad()
    >>> optimizer = sg.optim.SGD([w], lr=0.25)
    >>> with sg.record():
    ...     loss = (w * w).sum()
    >>> loss.backward()
    >>> optimizer.step()
    >>> w.tolist()
    [0.5, 1.0]
    """

    def __init__(
        self,
        params: Iterable[Tensor] | Iterable[Mapping[str, Any]],
        lr: float | Tensor = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float | Tensor = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
    ) -> None:
        numbers = {"lr": lr, "momentum": momentum, "dampening": dampening, "weight_decay": weight_decay}
        super().__init__(params, {**numbers, "nesterov": nesterov, "maximize": maximize})

    def _prepare(self, group: Settings, states: dict[Tensor, Settings]) -> None:
        for key in ("lr", "momentum", "dampening", "weight_decay"):
            if not isinstance(group[key], Tensor) and not number(group[key], key) >= 0:
                raise InvalidValueError(f"{key} cannot be {group[key]}")
        if group["nesterov"] and (not is_nonzero(group, "momentum") or is_nonzero(group, "dampening")):
            raise InvalidValueError("nesterov needs a momentum and no dampening")
        # Without dampening, a first step from zeros is like any other, so one compiled program serves them all.
        if is_nonzero(group, "momentum") and not is_nonzero(group, "dampening"):
            for x, state in states.items():
                if x.grad is not None:
                    state["momentum_buffer"] = wrap(operations.full(0, x._array.spec))

    def _plan(self, step: Step, group: Settings, parameter: Tensor, grad: Tensor) -> None:
        x, direction = widened(parameter._array), widened(grad._array)

        def times(key: str, values: Array) -> Array:
            return apply("multiply", step.coefficient(group, key, x), values)

        if group["maximize"]:
            direction = apply("negative", direction)
        if is_nonzero(group, "weight_decay"):
            direction = apply("add", direction, times("weight_decay", x))
        if is_nonzero(group, "momentum"):
            state = self.state.setdefault(parameter, Settings({}))
            buffer = state.get("momentum_buffer")
            if buffer is None:
                velocity = direction
                step.entries.append((state, "momentum_buffer", wrap(operations.cast(velocity, parameter.dtype))))
            else:
                push = (
                    apply("subtract", direction, times("dampening", direction))
                    if is_nonzero(group, "dampening")
                    else direction
                )
                velocity = apply("add", times("momentum", widened(buffer._array)), push)
                step.store(buffer, velocity)
            direction = apply("add", direction, times("momentum", velocity)) if group["nesterov"] else velocity
        step.store(parameter, apply("subtract", x, times("lr", direction)))
