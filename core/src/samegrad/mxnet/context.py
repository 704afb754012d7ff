"""Contexts, which are MXNet's names for devices."""

from __future__ import annotations

import functools
import logging
import operator
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, ClassVar

import samegrad as sg
from samegrad import Device, DeviceError

from ._errors import MXNetTypeError, MXNetValueError, as_mxnet_error
from ._unsupported import NamesWhatItLacks, module_getattr

__all__ = ["Context", "cpu", "cpu_pinned", "current_context", "gpu", "num_gpus"]
__getattr__ = module_getattr(__name__)

_GPU_BACKENDS = ("cuda", "opencl")
_entered: ContextVar[tuple[Context, ...]] = ContextVar("samegrad_mxnet_contexts", default=())

devices_in_use: set[Device] = set()
"""The GPUs that a context has named. The cpu finishes each operation before it returns."""


class Context(NamesWhatItLacks):
    """A device. In a `with` block it is the default of new arrays.

    >>> with mx.Context("cpu", 1):
    ...     mx.current_context()
    cpu(1)
    """

    devtype2str: ClassVar = {1: "cpu", 2: "gpu", 3: "cpu_pinned", 5: "cpu_shared"}
    devstr2type: ClassVar = {name: number for number, name in devtype2str.items()}

    def __init__(self, device_type: str | Context, device_id: int = 0) -> None:
        if isinstance(device_type, Context):
            device_id, device_type = device_type.device_id, device_type.device_type
        if not isinstance(device_type, str) or device_type not in self.devstr2type:
            raise MXNetValueError(f"a context's type is one of {', '.join(self.devstr2type)}, not {device_type!r}")
        if not hasattr(device_id, "__index__"):
            raise MXNetTypeError(f"a context's device_id is an integer, not {device_id!r}")
        self.device_type: str = device_type
        self.device_id: int = operator.index(device_id)

    @property
    def device_typeid(self) -> int:
        return self.devstr2type[self.device_type]

    def empty_cache(self) -> None:
        """Does nothing: a device gives up its spare memory by itself when it runs short."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Context) and (self.device_type, self.device_id) == (other.device_type, other.device_id)

    def __hash__(self) -> int:
        return hash((self.device_type, self.device_id))

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"

    def __setstate__(self, state: dict[str, Any]) -> None:
        """MXNet's pickles have the number of the type."""
        self.device_type = state.get("device_type") or self.devtype2str[state["device_typeid"]]
        self.device_id = state["device_id"]

    def __enter__(self) -> Context:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *error: object) -> None:
        _entered.set(_entered.get()[:-1])


def cpu(device_id: int = 0) -> Context:
    """The cpu. Every `device_id` is the same device.

    >>> mx.cpu()
    cpu(0)
    """
    return Context("cpu", device_id)


def cpu_pinned(device_id: int = 0) -> Context:
    """The cpu under another name.

    >>> mx.cpu_pinned()
    cpu_pinned(0)
    """
    return Context("cpu_pinned", device_id)


def gpu(device_id: int = 0) -> Context:
    """That cuda device or, on a machine without any, that opencl device. It raises if there is no such device.

    >>> context = mx.gpu() if mx.context.num_gpus() else mx.cpu()
    """
    context = Context("gpu", device_id)
    device_of(context)
    return context


def num_gpus() -> int:
    """How many devices `gpu` can name.

    >>> contexts = [mx.gpu(i) for i in range(mx.context.num_gpus())]
    """
    return len(_gpus()[0])


def current_context() -> Context:
    """The context of the innermost `with` block, or else `cpu()`.

    >>> mx.current_context()
    cpu(0)
    """
    entered = _entered.get()
    return entered[-1] if entered else _CPU


def checked_context(context: object) -> Context:
    """A `ctx` argument, where None is the current context."""
    if context is None:
        return current_context()
    if not isinstance(context, Context):
        raise MXNetTypeError(f"a context is mx.cpu() or mx.gpu(i), not {context!r}")
    return context


def one_context(context: Context | Sequence[Context] | None, logger: Any = logging) -> Context:
    """The first of a list, which computes the whole batch."""
    first, *others = map(checked_context, (context or [None]) if isinstance(context, list | tuple) else [context])
    if any(device_of(other) is not device_of(first) for other in others):
        logger.warning("samegrad.mxnet does not split a batch: all of it runs on %s, and none on %s", first, others)
    return first


def device_of(context: Context | None) -> Device:
    """The samegrad device behind a `ctx` argument."""
    context = checked_context(context)
    if context.device_type != "gpu":
        return sg.device("cpu")
    found, reasons = _gpus()
    if not 0 <= context.device_id < len(found):
        cause = f"the GPUs are {', '.join(map(str, found))}" if found else "; ".join(reasons)
        raise as_mxnet_error(DeviceError(f"there is no device for {context}: {cause}"))
    devices_in_use.add(found[context.device_id])
    return found[context.device_id]


def context_of(device: Device) -> Context:
    """The context that names a samegrad device."""
    return _CPU if device.backend == "cpu" else Context("gpu", device.index)


@functools.cache
def _gpus() -> tuple[list[Device], list[str]]:
    """The devices of the first backend that has any, and why those before it have none."""
    reasons: list[str] = []
    for backend in _GPU_BACKENDS:
        found: list[Device] = []
        try:
            while True:
                found.append(sg.device(f"{backend}:{len(found)}"))
        except DeviceError as error:
            if found:
                return found, reasons
            reasons.append(str(error))
    return [], reasons


_CPU = Context("cpu")
