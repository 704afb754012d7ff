"""Asking for a gradient, and what a leaf keeps between passes."""

from typing import get_args

from .._arrays import operations
from .._arrays.interception import interceptor, read_state, write_state
from .._arrays.transaction import write_together
from .._arrays.writes import WriteFlag
from ..contract.errors import AutogradError, DeviceError, InvalidTypeError, InvalidValueError
from . import views
from .tape import GradReq, Leaf, observer
from .tensor import Tensor, checked_tensor, wrap


def leaf_of(x: Tensor) -> Leaf | None:
    if observer.get() is not None:  # a view has no node, so only a trace needs to hear where it lies
        views.locate(x, strict=False)
    return x._node if isinstance(x._node, Leaf) else None


def attach_grad(x: Tensor, grad_req: GradReq = "write", *, buffer: Tensor | None = None) -> None:
    """Ask for this tensor's gradient: `.grad` becomes zeros, or is `buffer` with the values that it has.

    Each backward pass replaces it under `"write"` and adds to it under `"add"`; `"null"` withdraws the request.
    On a view or a computed tensor this starts a leaf of its own.
    """
    _check_request(x, grad_req, buffer)
    if buffer is not None:
        views.guard_root(buffer)  # a commit does not tell the tape that computed it
    leaf = leaf_of(x)
    if grad_req == "null":
        if leaf is not None:
            write_state(leaf, "req", "null")  # for the tapes that still lead to it
        if x._window is not None or x._node is not None:
            _make_root(x, None)
    elif leaf is None:
        _make_root(x, Leaf(grad_req, wrap(operations.full(0, x._array.spec)) if buffer is None else buffer))
    else:
        if buffer is None:
            zero_grads([x])
        elif buffer is not read_state(leaf, "grad"):
            write_state(leaf, "grad", buffer)
            write_state(leaf, "flag", WriteFlag(buffer._array))
        write_state(leaf, "req", grad_req)


def _make_root(x: Tensor, leaf: Leaf | None) -> None:
    if x._window is not None:
        views.guard_root(x)
    x._node, x._window = leaf, None


def get_grad_req(x: Tensor) -> GradReq:
    """`"write"`, `"add"` or `"null"`. Setting it is `attach_grad`, but between the first two `.grad` is kept."""
    leaf = leaf_of(x)
    req: GradReq = "null" if leaf is None else read_state(leaf, "req")
    return req


def set_grad_req(x: Tensor, grad_req: GradReq) -> None:
    _check_request(x, grad_req, None)
    leaf = leaf_of(x)
    if leaf is None or grad_req == "null":
        attach_grad(x, grad_req)
    else:
        write_state(leaf, "req", grad_req)


def get_grad(x: Tensor) -> Tensor | None:
    """The gradient's one buffer, or None without a request. Assigning copies into it, and None zeroes it."""
    node = x._node
    if type(node) is Leaf and interceptor.get() is None and observer.get() is None:  # read at every step: no calls
        return node.grad
    leaf = leaf_of(x)
    grad: Tensor | None = None if leaf is None else read_state(leaf, "grad")
    return grad


def set_grad(x: Tensor, values: Tensor | None) -> None:
    grad = get_grad(x)
    if values is None:
        zero_grads([x])
    elif grad is None:
        raise AutogradError("this tensor has no gradient to assign to; call attach_grad() first")
    elif checked_tensor(values, "a gradient").shape != grad.shape:
        raise InvalidValueError(f"cannot assign a gradient of shape {values.shape} to a tensor of shape {x.shape}")
    elif values is not grad:
        grad[...] = values.detach()


def zero_grads(tensors: list[Tensor]) -> None:
    """Zero the gradients of those tensors that have one, and mark them stale."""
    grads = [grad._array for grad in map(get_grad, tensors) if grad is not None]
    zeros = [operations.literal(0, grad.spec) for grad in grads]

    def write() -> None:
        for grad, zero in zip(grads, zeros, strict=True):
            operations.scatter("scatter", zero, (), grad)
        for x in tensors:
            mark_stale(x)

    write_together(grads, write, "gradients")


def fresh_grad(x: Tensor) -> Tensor | None:
    """The gradient, unless there is none or nothing has written to it since it was marked stale."""
    leaf = leaf_of(x)
    if leaf is None or not read_state(read_state(leaf, "flag"), "raised"):
        return None
    grad: Tensor = read_state(leaf, "grad")
    return grad


def mark_stale(x: Tensor) -> None:
    leaf = leaf_of(x)
    if leaf is not None:
        write_state(read_state(leaf, "flag"), "raised", False)


def _check_request(x: Tensor, grad_req: object, buffer: Tensor | None) -> None:
    if not isinstance(grad_req, str) or grad_req not in get_args(GradReq):
        raise InvalidValueError(f"grad_req must be 'write', 'add' or 'null', not {grad_req!r}")
    if grad_req != "null" and x.dtype.kind != "f":
        raise InvalidTypeError(f"only a float tensor can ask for a gradient, and this is {x.dtype}; use .astype()")
    if buffer is None:
        return
    checked_tensor(buffer, "buffer")
    if grad_req == "null":
        raise InvalidValueError("grad_req 'null' has no gradient, so it cannot take a buffer")
    if buffer.device is not x.device:
        raise DeviceError(f"the buffer is on {buffer.device}, but the tensor is on {x.device}")
    if buffer.dtype != x.dtype:
        raise InvalidTypeError(f"the buffer is {buffer.dtype}, but the tensor is {x.dtype}")
    if buffer.shape != x.shape:
        raise InvalidValueError(f"the buffer has shape {buffer.shape}, but the tensor has shape {x.shape}")
    if buffer._array.layout.repeats or buffer._array.is_same_view(x._array):
        raise InvalidValueError("the buffer cannot be a broadcast tensor, or the tensor itself")
