"""The plugin."""

import os
import platform
from pathlib import Path
from types import NotImplementedType

import numpy as np

from samegrad.contract import Array, DeviceInfo, Executable, Program, hookimpl
from samegrad.kit import NumPyKernels


class CpuBackend(NumPyKernels):
    """One device, `cpu:0`, whose arrays are NumPy's."""

    @hookimpl
    def devices(self) -> list[DeviceInfo]:
        return [DeviceInfo(description=f"{_processor()}, NumPy {np.__version__}", memory=_memory())]

    @hookimpl
    def borrow_host(self, device: int, host: Array) -> Array:
        return host

    @hookimpl
    def layer_norm(
        self, x: Array, weight: Array, bias: Array, eps: float, out: Array, mean: Array, scale: Array
    ) -> None:
        with np.errstate(all="ignore"):
            self._row_mean(x, mean)
            np.subtract(x, mean, out)
            self._row_mean(np.square(out), scale)
            np.reciprocal(np.sqrt(scale + eps), scale)
            out *= scale
            out *= weight
            out += bias

    @hookimpl
    def layer_norm_backward(
        self,
        grad: Array,
        x: Array,
        weight: Array,
        mean: Array,
        scale: Array,
        grad_x: Array,
        grad_weight: Array,
        grad_bias: Array,
    ) -> None:
        with np.errstate(all="ignore"):
            normal = x - mean
            normal *= scale
            product = grad * normal
            self.sum(product, (0,), grad_weight[None])
            self.sum(grad, (0,), grad_bias[None])
            product *= weight
            normal *= self._row_mean(product, np.empty_like(mean))
            np.multiply(grad, weight, grad_x)
            grad_x -= self._row_mean(grad_x, np.empty_like(mean))
            grad_x -= normal
            grad_x *= scale

    @hookimpl
    def compile(self, device: int, program: Program) -> Executable | NotImplementedType:
        from .compiled import compile_program  # eager users never pay for the generator

        return compile_program(program)

    def _row_mean(self, x: Array, out: Array) -> Array:
        self.sum(x, (1,), out)
        out /= x.shape[1]
        return out


def _memory() -> int | None:
    try:
        return max(0, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")) or None
    except (AttributeError, ValueError, OSError):  # not every system can tell
        return None


def _processor() -> str:
    try:
        with Path("/proc/cpuinfo").open(encoding="utf-8") as lines:
            return next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    except (OSError, StopIteration):
        return platform.machine() or "CPU"
