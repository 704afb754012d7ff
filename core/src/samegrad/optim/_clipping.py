"""Limit gradients before a step. `samegrad.nn.utils` exports these, as PyTorch does."""

import math
import warnings
from collections.abc import Iterable, Iterator

from .._arrays import operations
from .._arrays.array import Array
from .._arrays.operations import elementwise as apply
from .._arrays.transaction import write_lock
from .._autograd import requests
from .._autograd.tensor import Tensor, wrap
from .._compiler.eager_fusion import fused
from .._functions.creation import zeros
from .._functions.operands import number
from ..contract.errors import AutogradError, InvalidTypeError, InvalidValueError
from ._optimizer import checked_parameter
from ._recipe import Operands, recipe
from ._settings import conformed, range_faults, scalar, unsupported_faults
from ._update import Update, computed_spec


def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float | Tensor,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scale the gradients so that their joint norm is at most `max_norm`, and return the norm that they had.

    Stale gradients neither count nor change.

    >>> w = sg.zeros(2)
    >>> w.attach_grad()
    >>> w.grad = sg.asarray([30.0, 40.0])
    >>> sg.nn.utils.clip_grad_norm_([w], 5).item(), [round(value, 4) for value in w.grad.tolist()]
    (50.0, [3.0, 4.0])
    """
    _check("max_norm", max_norm, foreach)
    order = float(norm_type if norm_type in ("inf", "-inf") else number(norm_type, "norm_type"))
    with write_lock:
        params = _listed(parameters)
        grads = _fresh_grads(params)
        if not grads:
            return zeros((), device=params[0].device if params else None)
        norms = [_norm(operations.widened(grad), order) for grad in grads]
        like = max(norms, key=lambda norm: norm.spec.dtype.itemsize).spec
        total = _norm(
            operations.concatenate([operations.reshape(conformed(norm, like), (1,)) for norm in norms]), order
        )
        if error_if_nonfinite and not math.isfinite(wrap(total).item()):
            raise AutogradError(f"cannot clip gradients whose norm of order {order} is {wrap(total).item()}")
        factor = apply("minimum", apply("divide", scalar(max_norm, "max_norm", like), apply("add", total, 1e-6)), 1)
        factors = {spec: conformed(factor, spec) for spec in dict.fromkeys(norm.spec for norm in norms)}
        update = Update()
        for grad, norm in zip(grads, norms, strict=True):
            update.apply(_scale(), grad=grad, factor=factors[norm.spec])
        update.commit("gradients")
    return wrap(total)


def clip_grad_value_(
    parameters: Tensor | Iterable[Tensor], clip_value: float | Tensor, foreach: bool | None = None
) -> None:
    """Limit each element of the gradients to the range from `-clip_value` to `clip_value`. Stale ones do not change.

    >>> w = sg.zeros(3)
    >>> w.attach_grad()
    >>> w.grad = sg.asarray([-3.0, 0.5, 4.0])
    >>> sg.nn.utils.clip_grad_value_([w], 1)
    >>> w.grad.tolist()
    [-1.0, 0.5, 1.0]
    """
    _check("clip_value", clip_value, foreach)
    with write_lock:
        update = Update()
        for grad in _fresh_grads(_listed(parameters)):
            limit = scalar(clip_value, "clip_value", computed_spec(grad.spec.reshaped(())))
            update.apply(_clamp(), grad=grad, least=apply("negative", limit))
        update.commit("gradients")


@recipe
def _scale(v: Operands) -> None:
    v.grad *= v.factor


@recipe
def _clamp(v: Operands) -> None:
    v.grad = -(-v.grad.maximum(v.least)).maximum(v.least)


def _check(name: str, limit: float | Tensor, foreach: bool | None) -> None:
    if faults := [*range_faults({name: limit}, name, tensors=True), *unsupported_faults({"foreach": foreach})]:
        raise InvalidValueError("; ".join(faults))


def _listed(parameters: Tensor | Iterable[Tensor]) -> list[Tensor]:
    if not isinstance(parameters, Tensor | Iterable):
        raise InvalidTypeError(f"expected tensors, such as model.parameters(), not {type(parameters).__name__}")
    listed = [parameters] if isinstance(parameters, Tensor) else list(map(checked_parameter, parameters))
    if not listed and isinstance(parameters, Iterator):
        message = "nothing is clipped, as this iterator is empty; if it was used up, call model.parameters() again"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    return listed


def _fresh_grads(parameters: list[Tensor]) -> list[Array]:
    """Each buffer once, even if a tied parameter is listed twice."""
    grads = [grad._array for grad in map(requests.fresh_grad, parameters) if grad is not None and grad.size]
    return list({(grad.storage, grad.layout): grad for grad in grads}.values())


@fused
def _norm(x: Array, order: float) -> Array:
    def reduced(kernel: str, values: Array) -> Array:
        return operations.reduce(kernel, values, tuple(range(len(x.spec.shape))), keepdims=False)

    if order == 2:
        return apply("sqrt", reduced("sum", apply("multiply", x, x)))
    if order == 0:
        return reduced("sum", operations.cast(apply("not_equal", x, 0), x.spec.dtype))
    size = apply("abs", x)
    if order == math.inf:
        return reduced("max", size)
    if order == -math.inf:
        return apply("negative", reduced("max", apply("negative", size)))
    return reduced("sum", size) if order == 1 else apply("pow", reduced("sum", apply("pow", size, order)), 1 / order)
