"""RMSprop."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .._autograd.tensor import Tensor
from .._functions.operands import number
from ._optimizer import Optimizer
from ._recipe import Operands, recipe
from ._settings import Settings, is_nonzero, may_be_nonzero, range_faults, unsupported_faults
from ._step import COUNT, Step


class RMSprop(Optimizer):
    """Steps along the gradient, divided by the root of the running mean of its square, or of its variance.

    >>> w = sg.asarray([1.0, 2.0])
    >>> w.attach_grad()
    >>> optimizer = sg.optim.RMSprop([w], lr=0.25, alpha=0.75)
    >>> w.grad = sg.asarray([100.0, -0.5])
    >>> optimizer.step()
    >>> [round(value, 4) for value in w.tolist()]
    [0.5, 2.5]
    """

    _STATE = (COUNT, "square_avg", "momentum_buffer", "grad_avg")

    def __init__(
        self,
        params: Iterable[Tensor] | Iterable[Mapping[str, Any]],
        lr: float | Tensor = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        numbers = {"lr": lr, "momentum": momentum, "alpha": alpha, "eps": eps, "weight_decay": weight_decay}
        unsupported = {"capturable": capturable, "foreach": foreach, "differentiable": differentiable}
        super().__init__(params, {**numbers, "centered": centered, "maximize": maximize, **unsupported})

    def _faults(self, settings: Mapping[str, Any]) -> Iterator[str]:
        yield from range_faults(settings, "lr", "momentum", "eps", "weight_decay", tensors=True)
        yield from range_faults(settings, "alpha")
        yield from unsupported_faults(settings)

    def _initial_keys(self, settings: Mapping[str, Any]) -> tuple[str, ...]:
        return (COUNT, *_averages(may_be_nonzero(settings["momentum"]), settings["centered"]))

    def _plan(self, step: Step, group: Settings, parameter: Tensor, grad: Tensor) -> None:
        used = {key: is_nonzero(group, key) for key in ("weight_decay", "momentum")}
        step.count(parameter)
        step.apply(
            _normalize(**used, centered=bool(group["centered"]), maximize=bool(group["maximize"])),
            parameter=parameter._array,
            grad=grad._array,
            share=step.coefficient(group, "alpha", parameter, _complement),
            **step.state(parameter, _averages(used["momentum"], group["centered"])),
            **{key: step.coefficient(group, key, parameter) for key in ("lr", "alpha", "eps", *filter(used.get, used))},
        )


def _averages(momentum: bool, centered: bool) -> list[str]:
    return ["square_avg", *["momentum_buffer"] * momentum, *["grad_avg"] * bool(centered)]


def _complement(alpha: float) -> float:
    return 1 - number(alpha, "alpha")


@recipe
def _normalize(v: Operands, *, weight_decay: bool, momentum: bool, centered: bool, maximize: bool) -> None:
    grad = -v.grad if maximize else v.grad
    if weight_decay:
        grad += v.weight_decay * v.parameter
    v.square_avg = v.square_avg * v.alpha + v.share * grad * grad
    if centered:
        v.grad_avg += (grad - v.grad_avg) * v.share
    direction = grad / ((v.square_avg - v.grad_avg * v.grad_avg if centered else v.square_avg).sqrt() + v.eps)
    if momentum:
        v.momentum_buffer = v.momentum_buffer * v.momentum + direction
    v.parameter -= v.lr * (v.momentum_buffer if momentum else direction)
