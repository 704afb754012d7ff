"""Word a disagreement, and save what reproduces it."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..._devices.accuracy import Host, widened
from ..._devices.device import Device
from ..._devices.hook_arguments import INDEXED_KERNELS
from ..._devices.validation import HOOKS
from ...contract import Error
from .reference import READ_OUT

if TYPE_CHECKING:
    from pathlib import Path

_MAX_LISTED = 8


class ShadowError(Error, RuntimeError):
    """Two devices disagree. `kernel` is the hook at fault, and `path` the `.npz` file with its inputs, if any."""

    kernel: str
    path: Path | None


ShadowError.__module__ = "samegrad"


@dataclass
class Case:
    """One call of a hook on `device`. `inputs` and `outputs` go by the names of its arguments."""

    kernel: str
    device: Device
    reference: Device
    origin: str
    inputs: dict[str, Any]
    outputs: list[str]

    @staticmethod
    def of_kernel(
        kernel: str,
        device: Device,
        reference: Device,
        origin: str,
        inputs: Sequence[Host],
        parameters: Sequence[Any],
        priors: Sequence[Host],
    ) -> Case:
        names = list(inspect.signature(HOOKS[kernel]).parameters)
        if kernel in INDEXED_KERNELS:
            names[1:2] = [f"{names[1]}{at}" for at in range(len(inputs) - 1)]
        given = [*inputs, *parameters, *(priors if kernel in READ_OUT else ())]
        return Case(kernel, device, reference, origin, dict(zip(names, given, strict=False)), names[-len(priors) :])

    def mismatch(self, name: str, got: Host, expected: Host, wrong: NDArray[np.bool_], remark: str = "") -> ShadowError:
        """The error for an array with wrong values, which shows the worst."""
        with np.errstate(all="ignore"):
            errors = np.abs(widened(got) - widened(expected)) if got.dtype.kind in "fc" else wrong
        worst = np.unravel_index(np.argmax(np.where(wrong, errors, -1)), wrong.shape)
        place = f"{name}[{', '.join(map(str, worst))}]" if worst else name
        return self.failure(
            f"{place} is {got[worst]!s} on {self.device} but {expected[worst]!s} on {self.reference}; "
            f"{np.count_nonzero(wrong)} of {wrong.size} values differ by more than the tolerance.{remark}",
            got=got,
            expected=expected,
        )

    def failure(self, finding: str, **results: Host) -> ShadowError:
        what = "compile" if self.kernel == "compile" else f"the kernel {self.kernel}"
        lines = [f"{what} of {self.device} disagrees with {self.reference}, at {self.origin}", finding]
        lines += [f"{name}: {_described(value)}" for name, value in list(self.inputs.items())[:_MAX_LISTED]]
        try:
            path = _saved(self.kernel, self.inputs | results)
            lines.append(f"The inputs are saved in {path}")
        except OSError as cause:
            path = None
            lines.append(f"The inputs could not be saved: {cause}")
        error = ShadowError("\n  ".join(lines))
        error.kernel, error.path = self.kernel, path
        return error


def _described(value: Any) -> str:
    if isinstance(value, str):
        return f"{len(value.splitlines())} lines"
    if not isinstance(value, np.ndarray):
        return repr(value)
    strides = tuple([stride // value.itemsize for stride in value.strides])
    return f"{value.dtype} of shape {value.shape}" + ("" if value.flags.c_contiguous else f" and strides {strides}")


def _saved(kernel: str, arrays: dict[str, Any]) -> Path:
    import tempfile  # here, to keep `import samegrad` light
    from pathlib import Path

    descriptor, name = tempfile.mkstemp(prefix=f"samegrad-shadow-{kernel}-", suffix=".npz")
    try:
        with open(descriptor, "wb") as file:  # noqa: PTH123 - it is no path
            np.savez(file, **arrays)
    except BaseException:
        Path(name).unlink()
        raise
    return Path(name)
