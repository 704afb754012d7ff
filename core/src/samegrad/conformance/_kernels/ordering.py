"""Make a call in the midst of others that nobody has waited for, as on a device with a queue."""

import numpy as np

from ..._devices.accuracy import Host
from ..._devices.device import Device
from ..._devices.hook_arguments import mapped
from ...contract import Array
from .._outcomes import BlockedError, Failure, FailureError
from .invocation import Invocation, Strided
from .judging import Finding, wrong_values
from .memory import Bench
from .table import KERNELS

_CARRIERS = ("copy", "maximum", "add")
_BACKLOG = 1 << 19
_TRIES = 3


def check_order(device: Device, call: Invocation) -> None:
    """The call, which is right by itself, must follow the one that writes its inputs and precede the next."""
    carriers = [name for name in _CARRIERS if name != call.kernel][:2]
    for carrier in carriers:  # if only one of them disagrees with the call, the fault is its own
        try:
            finding = next(filter(None, (_among_others(device, call, carrier) for _ in range(_TRIES))), None)
        except (Exception, BlockedError):  # that is for the carrier's own check
            return
        if finding is None:
            return
    assert finding
    details = (
        f"It is right alone, and wrong between calls of {' or of '.join(carriers)} that write its inputs and read its "
        f"output. Does it run on another stream or queue?\n{finding.particulars}"
    )
    raise FailureError(Failure(call.kernel, "does not keep its place in the order of the calls", details))


def _among_others(device: Device, call: Invocation, carrier: str) -> Finding | None:
    def upload(host: Host) -> Array:
        return Bench(device, host.dtype).upload(host)

    def carry(x: Array, zeros: Array, out: Array) -> None:
        device._hooks[carrier](*{"copy": [x], "maximum": [x, x], "add": [x, zeros]}[carrier], out)

    # Zeros are harmless even as indices. Each upload may wait, so they all come first.
    given = {x: upload(x.values) for x in call.arrays}
    zeros, live, kept = ({x: upload(np.zeros_like(x.values)) for x in given} for _ in range(3))
    ballast = upload(np.zeros(_BACKLOG, np.float32))
    spare = Bench(device, np.dtype(np.float32)).allocate((_BACKLOG,))
    for _ in range(4):
        carry(ballast, ballast, spare)
    for x in filter(call.reads, given):
        carry(given[x], zeros[x], live[x])
    if device._hooks[call.kernel](*mapped(call.arguments, Strided, live.__getitem__)) is NotImplemented:
        return None
    for x in call.outputs:
        carry(live[x], zeros[x], kept[x])
    for x in call.inputs:
        carry(zeros[x], zeros[x], live[x])
    device._hooks["synchronize"](device.index)
    got = [Bench(device, x.values.dtype).download(kept[x], x.values.shape) for x in call.outputs]
    return wrong_values(call, got, KERNELS[call.kernel].expected(call))
