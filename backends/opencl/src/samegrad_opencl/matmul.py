"""Plan a matrix product, with a kernel of its own for CPUs."""

import functools
from importlib import resources
from string import Template

from samegrad.contract import Call, DType
from samegrad.kit.codegen.grid import GridTarget, Launch
from samegrad.kit.gpu.matmul import ProductKernel, plan_matmul, tiled_kernel

_UNSIGNED = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong"}
_FLOATS = {4: "float", 8: "double"}
_BAND = 192
# A panel is 64 bytes wide, so this much of it stays in a CPU's first cache.
_PANEL_DEPTH = 256


def plan_product(call: Call, target: GridTarget) -> list[Launch]:
    """The launches that compute a `matmul` call."""
    kernel = _serial_kernel(call.out.buffer.dtype) if target.group_size == 1 else tiled_kernel(call.out, target)
    return plan_matmul(call, target, kernel)


@functools.cache
def _serial_kernel(dtype: DType) -> ProductKernel:
    # These are the names from which OpenCL C forms those of vectors.
    names, number_bytes = _FLOATS if dtype.kind == "f" else _UNSIGNED, max(dtype.itemsize, 4)
    width = 64 // number_bytes
    text = Template((resources.files(__package__) / "matmul_serial.cl").read_text(encoding="utf-8")).safe_substitute(
        stored=names[dtype.itemsize], number=names[number_bytes], width=width, depth=_PANEL_DEPTH
    )
    return ProductKernel(text, 1, _BAND, width)
