"""Recording and differentiation. samegrad's tape does the work, and its commit applies each `grad_req`."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import samegrad as sg
from samegrad import Tensor

from .._autograd.backward import pull, seed
from .._autograd.requests import leaf_of
from .._autograd.tape import recording
from . import _modes
from ._array import NDArray, fresh, head_gradient, unwrap
from ._custom_function import Function
from ._errors import MXNetValueError, translating
from ._requests import Request, check_apart
from ._unsupported import module_getattr

__all__ = [
    "Function",
    "backward",
    "grad",
    "is_recording",
    "is_training",
    "mark_variables",
    "pause",
    "predict_mode",
    "record",
    "set_recording",
    "set_training",
    "train_mode",
]
__getattr__ = module_getattr(__name__)


class _Scope(contextlib.AbstractContextManager[None]):
    """Unlike one made from a generator, it can be entered again, as MXNet's can."""

    def __init__(self, records: bool | None, trains: bool) -> None:
        self._records, self._trains = records, trains
        self._before: list[tuple[int | None, bool]] = []

    def __enter__(self) -> None:
        self._before.append((recording.get(), set_training(self._trains)))
        if self._records is not None:
            set_recording(self._records)

    def __exit__(self, *error: object) -> None:
        floor, trained = self._before.pop()
        set_training(trained)
        if self._records is not None:
            recording.set(floor)


def record(train_mode: bool = True) -> contextlib.AbstractContextManager[None]:
    """Record operations inside a `with` block, by default in training mode.

    >>> x = mx.nd.array([3])
    >>> x.attach_grad()
    >>> with mx.autograd.record():
    ...     y = x * x
    >>> y.backward()
    >>> x.grad.asnumpy()
    array([6.], dtype=float32)
    """
    return _Scope(True, train_mode)


def pause(train_mode: bool = False) -> contextlib.AbstractContextManager[None]:
    """Suspend recording inside a `with` block, and by default training mode too.

    >>> with mx.autograd.record(), mx.autograd.pause():
    ...     mx.autograd.is_recording()
    False
    """
    return _Scope(False, train_mode)


def train_mode() -> contextlib.AbstractContextManager[None]:
    """Let Dropout, BatchNorm and their like train inside a `with` block, whether or not it is recorded.

    >>> with mx.autograd.train_mode():
    ...     mx.autograd.is_training()
    True
    """
    return _Scope(None, True)


def predict_mode() -> contextlib.AbstractContextManager[None]:
    """The opposite of `train_mode`.

    >>> with mx.autograd.record(), mx.autograd.predict_mode():
    ...     mx.autograd.is_training()
    False
    """
    return _Scope(None, False)


def is_recording() -> bool:
    """Whether operations are being recorded.

    >>> mx.autograd.is_recording()
    False
    """
    return recording.get() is not None


def is_training() -> bool:
    """Whether operators are in training mode.

    >>> mx.autograd.is_training()
    False
    """
    return _modes.training.get()


def set_recording(is_recording: bool) -> bool:
    """Start or stop recording, and return the state before.

    >>> mx.autograd.set_recording(False)
    False
    """
    before = recording.get() is not None
    recording.set(0 if is_recording else None)
    return before


def set_training(train_mode: bool) -> bool:
    """Start or stop training mode, and return the state before.

    >>> mx.autograd.set_training(False)
    False
    """
    before = is_training()
    _modes.training.set(bool(train_mode))
    return before


@translating
def mark_variables(variables: Any, gradients: Any, grad_reqs: Any = "write") -> None:
    """Ask for the gradients of arrays, in the caller's own buffers.

    >>> x, buffer = mx.nd.array([3]), mx.nd.array([10])
    >>> mx.autograd.mark_variables([x], [buffer], "add")
    >>> with mx.autograd.record():
    ...     y = x * x
    >>> y.backward()
    >>> buffer.asnumpy()
    array([16.], dtype=float32)
    """
    arrays, buffers = _listed(variables), _listed(gradients)
    reqs: Sequence[Any] = [grad_reqs] * len(arrays) if isinstance(grad_reqs, str) else _listed(grad_reqs)
    if not len(arrays) == len(buffers) == len(reqs):
        raise MXNetValueError(f"there are {len(arrays)} variables, {len(buffers)} gradients and {len(reqs)} requests")
    tensors = [unwrap(x, "a variable") for x in arrays]
    requests = {at: Request(req, unwrap(buffers[at], "a gradient")) for at, req in enumerate(reqs) if req != "null"}
    check_apart([(f"variable {at}", tensors[at], request) for at, request in requests.items()])
    for at, x in enumerate(tensors):
        x.attach_grad(reqs[at], buffer=requests[at].buffer if at in requests else None)


@translating
def backward(heads: Any, head_grads: Any = None, retain_graph: bool = False, train_mode: bool = True) -> None:
    """Give each array that asks for it the gradient of the heads. Each head gradient defaults to ones.

    The gradient is that of what was computed, so `train_mode` changes nothing.

    >>> x = mx.nd.array([3])
    >>> x.attach_grad()
    >>> with mx.autograd.record():
    ...     heads = [x * x, 10 * x]
    >>> mx.autograd.backward(heads)
    >>> x.grad.asnumpy()
    array([16.], dtype=float32)
    """
    pairs = list(_with_gradients(heads, head_grads))
    sg.backward([head for head, _ in pairs], [each for _, each in pairs], bool(retain_graph))


@translating
def grad(
    heads: Any,
    variables: Any,
    head_grads: Any = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    train_mode: bool = True,
) -> Any:
    """The list of the gradients by these variables, whose `.grad` stays as it is. `create_graph` records the pass.

    >>> x = mx.nd.array([2])
    >>> x.attach_grad()
    >>> with mx.autograd.record():
    ...     (slope,) = mx.autograd.grad(x**3, [x], create_graph=True)
    >>> slope.backward()
    >>> x.grad.asnumpy()
    array([12.], dtype=float32)
    """
    # `sg.vjp` differentiates a function, and `sg.backward` commits. Neither serves for a tape that exists already.
    arrays = _listed(variables)
    leaves = [leaf_of(unwrap(x, "a variable")) for x in arrays]
    if None in leaves:
        raise sg.AutogradError(f"variable {leaves.index(None)} asks for no gradient; call its attach_grad() first")
    with sg.record() if create_graph else sg.pause():
        seeds = [seed(head, each) for head, each in _with_gradients(heads, head_grads)]
        totals = pull(seeds, {leaf for leaf in leaves if leaf}, retain=bool(create_graph or retain_graph))
        results: list[Tensor] = []
        for at, (x, leaf) in enumerate(zip(arrays, leaves, strict=True)):
            if leaf not in totals:
                raise sg.AutogradError(f"no head was computed from variable {at} inside `with autograd.record():`")
            total = totals[leaf]
            result = sg.zeros_like(x._tensor) if total is None else fresh(total.own(), results)
            # A derivative that happens to be constant still has one of its own, which is zero.
            results.append(result + _nothing_of(arrays, result) if create_graph else result)
    return [x._like(result) for x, result in zip(arrays, results, strict=True)]


def _nothing_of(arrays: Sequence[NDArray], like: Tensor) -> Tensor:
    """A zero that was computed from each of the arrays."""
    sums = [sg.stop_gradient(x._tensor.reshape(-1)[:0]).sum() for x in arrays]
    return sg.stack([sg.asarray(each, like.dtype, device=like.device) for each in sums]).sum()


def _listed(arrays: Any) -> Sequence[Any]:
    return arrays if isinstance(arrays, list | tuple) else [arrays]


def _with_gradients(heads: Any, head_grads: Any) -> Iterator[tuple[Tensor, Tensor | None]]:
    tensors = [unwrap(head, "a head") for head in _listed(heads)]
    given = [None] * len(tensors) if head_grads is None else _listed(head_grads)
    if len(given) != len(tensors):
        raise MXNetValueError(f"there are {len(tensors)} heads but {len(given)} head gradients")
    return zip(tensors, map(head_gradient, given, tensors), strict=True)
