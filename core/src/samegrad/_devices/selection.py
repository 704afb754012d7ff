"""Find a device by argument, context, call or environment variable, in that order."""

import contextlib
import re
from collections.abc import Iterator
from contextvars import ContextVar
from typing import TypeAlias

from ..contract.errors import BackendUnavailableError, DeviceError, InvalidTypeError
from . import plugins, variables
from .device import Device

DeviceLike: TypeAlias = Device | str | None

_by_name: dict[str, Device] = {}
_of_context: ContextVar[Device | None] = ContextVar("samegrad_default_device", default=None)
_of_process: Device | None = None
_of_environment = variables.reader("SAMEGRAD_DEVICE")


def devices() -> list[Device]:
    """Every usable device. This loads all the installed backends.

    >>> "cpu:0" in [str(d) for d in sg.devices()]
    True
    """
    outcomes = (plugins.load(backend) for backend in plugins.installed())
    return [found for outcome in outcomes if isinstance(outcome, tuple) for found in outcome]


def device(name: DeviceLike = None, /) -> Device:
    """The device of that name, where `"opencl"` means `"opencl:0"`. Without a name, the default device.

    >>> sg.device("cpu")
    device('cpu:0')
    """
    if name is None:
        return chosen_default() or _from_environment()
    if isinstance(name, Device):
        return name
    if not isinstance(name, str):
        raise InvalidTypeError(f"a device is a Device or a name such as 'cpu:0', not {name!r}")
    found = _by_name.get(name)
    if found is None:
        found = _by_name[name] = _look_up(name)
    return found


_find = device  # for the functions whose argument has that name


def set_default_device(device: DeviceLike) -> None:
    """Set the device of new tensors for the whole process. `None` goes back to `SAMEGRAD_DEVICE`, or else cpu.

    >>> sg.set_default_device("cpu")
    >>> sg.set_default_device(None)
    """
    global _of_process
    _of_process = None if device is None else _find(device)


@contextlib.contextmanager
def default_device(device: DeviceLike) -> Iterator[Device]:
    """Set the device of new tensors inside a `with` block, for this thread or task alone.

    >>> with sg.default_device("cpu"):
    ...     sg.zeros(2).device
    device('cpu:0')
    """
    chosen = _find(device)
    token = _of_context.set(chosen)
    try:
        yield chosen
    finally:
        _of_context.reset(token)


def synchronize(device: DeviceLike = None) -> None:
    """Wait until the device, or else the default device, has finished all that it was given.

    >>> sg.synchronize("cpu")
    """
    place = _find(device)
    place._kernels["synchronize"](place.index)


def chosen_default() -> Device | None:
    """The default device that the program has set, if any."""
    return _of_context.get() or _of_process


def environment_default() -> str:
    """The name of the default device where the program has set none."""
    return _of_environment() or "cpu"


def _from_environment() -> Device:
    try:
        return device(environment_default())
    except DeviceError as error:
        if _of_environment():
            raise DeviceError(f"SAMEGRAD_DEVICE is {environment_default()!r}, but {error}") from None
        raise


def _look_up(name: str) -> Device:
    match = re.fullmatch(r"([^:]+)(?::(0|[1-9][0-9]*))?", name)
    if match is None or (match[1] not in plugins.installed() and match[1] not in plugins.offered()):
        backends = ", ".join(plugins.installed()) or "none"
        raise DeviceError(f"there is no device {name!r}; a name is BACKEND or BACKEND:N (installed: {backends})")
    outcome = plugins.load(match[1])
    if isinstance(outcome, BackendUnavailableError):
        reason = f"the {match[1]} backend cannot be used: {outcome.reason}"
        raise BackendUnavailableError(reason, outcome.fix) from outcome.__cause__
    index = int(match[2] or 0)
    if index >= len(outcome):
        raise DeviceError(f"there is no device {name!r}; that backend has {', '.join(map(str, outcome))}")
    return outcome[index]
