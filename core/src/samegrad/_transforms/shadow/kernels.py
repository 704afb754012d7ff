"""Check eager kernel calls."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._arrays import dispatch
from ..._arrays.array import Array
from ..._arrays.monitors import Launch
from ..._autograd import provenance
from ..._devices.accuracy import Host, kernel_misses, misses
from ..._devices.device import Device
from ..._devices.hook_arguments import hook_arguments
from ...contract.errors import IndexingError
from ...contract.tolerances import KERNEL_TOLERANCES
from .mirrors import Backup, download, unwatched
from .reference import READ_OUT, expected
from .report import Case


class Shadow:
    """A `Checker`. With an `origin`, the kernels come from there and not from the line that is running."""

    def __init__(self, reference: Device, origin: str = "") -> None:
        self._reference = reference
        self.origin = origin

    @property
    def reference(self) -> Device:
        return self._reference

    def run(self, launch: Launch) -> bool:
        kernel, inputs, parameters, outs = launch
        device, reference, origin = outs[0].spec.device, self.reference, self.origin or provenance.locate()
        if device is reference or kernel not in device._kernels:
            return dispatch.execute(launch)
        with unwatched():
            before = list(map(download, inputs))
            priors = [download(out) if kernel in READ_OUT else _like(out) for out in outs]
            case = Case.of_kernel(kernel, device, reference, origin, before, parameters, priors)
            try:  # first, so that nothing is written if the reference cannot follow
                wanted = expected(reference, kernel, before, parameters, priors)
            except IndexingError as error:
                dispatch.execute(launch)
                raise case.failure(f"only {reference} raised an error: {error}") from None
            try:
                if not dispatch.execute(launch):
                    return False
            except IndexingError as error:
                raise case.failure(f"only {device} raised an error: {error}") from None
            got = list(map(download, outs))
            arguments = hook_arguments(kernel, before, parameters, priors)
            for at, wrong in enumerate(_disagreements(kernel, arguments, got, wanted)):
                if wrong.any():
                    raise case.mismatch(case.outputs[at], got[at], wanted[at], wrong)
            for name, x, old in zip(case.inputs, inputs, before, strict=False):
                if not any(map(x.overlaps, outs)) and (wrong := misses(new := download(x), old, 0)).any():
                    raise case.mismatch(name, new, old, wrong, " The kernel must leave this input unchanged.")
        return True

    def uploaded(self, host: NDArray[Any], out: Array) -> None:
        device, reference = out.spec.device, self.reference
        if device is not reference:
            with unwatched():
                got = download(out)
            if (wrong := misses(got, host, 0)).any():
                case = Case.of_kernel("from_host", device, reference, provenance.locate(), [host], (), [got])
                raise case.mismatch("out", got, host, wrong, " It was read back with to_host, which may be at fault.")

    def atomically(self, targets: Sequence[Array], write: Callable[[], None]) -> None:
        with unwatched():
            backups = list(map(Backup, targets))
        try:
            write()
        except Exception:
            with unwatched():
                for backup in backups:
                    backup.restore()
            raise


def slack(kernel: str, arguments: Sequence[Any]) -> float:
    """How many times its tolerance a sound kernel may be off. A product may keep one running total, and `sum` not."""
    first, out = arguments[0], arguments[-1]
    if kernel == "convolution_backward_weight":
        terms = first.size // out.shape[0]
    elif kernel in ("convolution", "convolution_backward_input"):
        terms = arguments[1].size // out.shape[1]
    else:
        terms = first.shape[-1] if kernel == "matmul" else 0
    return max(1.0, float(terms) / 512)


def _disagreements(
    kernel: str, arguments: Sequence[Any], got: list[Host], wanted: list[Host]
) -> list[NDArray[np.bool_]]:
    both = 2 * slack(kernel, arguments)  # the reference rounds too
    wrong = kernel_misses(kernel, arguments, got, wanted, both)
    if kernel in KERNEL_TOLERANCES and any(each.any() for each in wrong):
        # Of two results that are close, one may just have overflowed.
        bounded = kernel_misses(kernel, arguments, list(map(_bounded, got)), list(map(_bounded, wanted)), both)
        wrong = list(map(np.logical_and, wrong, bounded))
    return wrong


def _bounded(x: Host) -> Host:
    return np.nan_to_num(x, nan=np.nan)


def _like(x: Array) -> Host:
    return np.broadcast_to(np.zeros((), x.spec.dtype), x.spec.shape)
