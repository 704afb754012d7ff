"""Find the OpenCL devices that work, and put them in order."""

import atexit
import os
from typing import Any

import numpy as np

from samegrad.contract import BackendUnavailableError, DeviceError, DeviceInfo, dtypes
from samegrad.kit.codegen.fusion import MAX_OPERANDS
from samegrad.kit.codegen.grid import GridTarget
from samegrad.kit.codegen.grid_syntax import OPENCL_CPU_SYNTAX, OPENCL_SYNTAX
from samegrad.kit.gpu.device import DeviceArray
from samegrad.kit.gpu.eager import run_eagerly
from samegrad.kit.gpu.settings import is_switched_on

from .device import Device, finish_all
from .driver import cl, devices_of, driver_fix, installed_platforms

_KINDS = ("discrete GPU", "integrated GPU", "accelerator", "CPU")
_GROUP_SIZE = 256
# The work-items that one compute unit needs: a GPU's to hide the latency of memory, a CPU's to even out the load.
_ITEMS_PER_GPU_UNIT = 2048
_ITEMS_PER_CPU_UNIT = 8


def usable_devices() -> list[Device]:
    """The devices that have built and run a kernel, best first."""
    limit = _work_group_limit()
    platforms = installed_platforms()
    if not platforms:
        raise BackendUnavailableError("no OpenCL driver is installed", driver_fix())
    found = [hardware for platform in platforms for hardware in devices_of(platform)]
    if not found:
        names = ", ".join(platform.name.strip() for platform in platforms)
        raise BackendUnavailableError(f"no OpenCL driver lists a device (installed: {names})", driver_fix())
    atexit.register(finish_all)  # after the drivers have started, so that it runs before they are cleaned up
    usable, failures = [], []
    for hardware in in_order(found):
        try:
            device = Device(hardware, describe(hardware), target_of(hardware, limit))
            _try_out(device)
        except BackendUnavailableError:  # a bad setting, which is no fault of the device
            raise
        except (cl.Error, DeviceError, MemoryError) as error:
            failures.append(f"{hardware.name.strip()} cannot run a kernel ({str(error).partition(chr(10))[0]})")
        else:
            usable.append(device)
    if not usable:
        raise BackendUnavailableError("; ".join(failures), driver_fix())
    return usable


def in_order(found: list[Any]) -> list[Any]:
    """Discrete GPUs, then integrated ones, other accelerators and CPUs. Each kind stays in the drivers' order."""
    return sorted(found, key=lambda hardware: _KINDS.index(_kind(hardware)))


def describe(hardware: Any) -> DeviceInfo:
    masked = is_switched_on("SAMEGRAD_OPENCL_NO_FLOAT64")
    lacking = {dtypes.float64} if masked or "cl_khr_fp64" not in hardware.extensions.split() else set()
    return DeviceInfo(
        description=f"{hardware.name.strip()} ({_kind(hardware)}, {hardware.platform.name.strip()})",
        dtypes=frozenset(dtypes.BASIC_DTYPES) - lacking,
        memory=hardware.global_mem_size,
        fuses_eagerly=True,
    )


def target_of(hardware: Any, limit: int | None) -> GridTarget:
    """A CPU runs work-groups of one, unless there is a limit: then it runs the kernels of a GPU."""
    wanted = limit or (1 if _kind(hardware) == "CPU" else _GROUP_SIZE)
    allowed = min(wanted, _GROUP_SIZE, hardware.max_work_group_size, hardware.max_work_item_sizes[0])
    allowed = min(allowed, hardware.local_mem_size // (8 * MAX_OPERANDS))  # a word for each item and reduction
    size = 1 << (allowed.bit_length() - 1)
    parallelism = hardware.max_compute_units * (_ITEMS_PER_CPU_UNIT if size == 1 else _ITEMS_PER_GPU_UNIT)
    syntax = OPENCL_CPU_SYNTAX if size == 1 else OPENCL_SYNTAX
    return GridTarget(syntax, size, parallelism, hardware.local_mem_size, hardware.max_parameter_size)


def _kind(hardware: Any) -> str:
    if not hardware.type & cl.device_type.GPU:
        return "CPU" if hardware.type & cl.device_type.CPU else "accelerator"
    try:
        return "integrated GPU" if hardware.host_unified_memory else "discrete GPU"
    except cl.Error:  # the query is deprecated
        return "discrete GPU"


def _work_group_limit() -> int | None:
    text = os.environ.get("SAMEGRAD_OPENCL_MAX_WORK_GROUP", "")
    if text and not (text.isdecimal() and int(text) > 0):
        raise BackendUnavailableError(
            f"SAMEGRAD_OPENCL_MAX_WORK_GROUP is {text!r}, which is not a positive whole number",
            "unset SAMEGRAD_OPENCL_MAX_WORK_GROUP",
        )
    return int(text) if text else None


def _try_out(device: Device) -> None:
    """Some drivers list a device for which they cannot compile. Nearly every process needs this kernel anyway."""
    host = np.array([1.5, -2, 8], dtypes.float32)
    x, out = (DeviceArray.allocate(device, host.shape, host.dtype) for _ in range(2))
    device.write(x.block, 0, host)
    run_eagerly("add", (x, x), out)
    result = np.empty_like(host)
    device.read(out.block, 0, result)
    if not np.array_equal(result, host + host):
        raise DeviceError(f"it doubled {host.tolist()} to {result.tolist()}")
