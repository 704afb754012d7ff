"""Turn shadow mode on, for a block or for the process."""

import contextlib
from collections.abc import Iterator

from ..._arrays import monitors
from ..._autograd import provenance
from ..._devices import selection
from ..._devices.device import Device
from ..._devices.selection import DeviceLike
from ...contract.errors import DeviceError
from .kernels import Shadow


@contextlib.contextmanager
def shadow(device: DeviceLike) -> Iterator[None]:
    """Check every kernel inside a `with` block against a second device, in this thread or task alone.

    The first disagreement raises `ShadowError`. `SAMEGRAD_SHADOW` does the same for a whole process, and
    `shadow(None)` suspends either.

    >>> with sg.shadow("cpu"):
    ...     sg.jit(lambda x: x * x)(sg.asarray(3.0)).item()
    9.0
    """
    try:
        with monitors.checked_by(None if device is None else Shadow(selection.device(device))):
            yield
    finally:
        provenance.note("")


class _OfProcess(Shadow):
    """It finds its device at the first kernel, since importing samegrad loads no backend."""

    def __init__(self) -> None:
        self.origin = ""

    @property
    def reference(self) -> Device:
        try:
            return selection.device(monitors.SHADOW_OF_PROCESS)
        except DeviceError as error:
            raise DeviceError(f"SAMEGRAD_SHADOW is {monitors.SHADOW_OF_PROCESS!r}, but {error}") from None


if monitors.SHADOW_OF_PROCESS:
    monitors.checker_of_process = _OfProcess()
